/* Where each process's "/" is seen from here. Debug files and sources are read late, perhaps after the
 * process has exited, so a container's namespace is held open, which keeps its mounts. One thread at a time
 * may call. */
#pragma once

#include <stdint.h>

typedef struct CtRoots CtRoots;

CtRoots *ct_roots_new(void);
void ct_roots_free(CtRoots *roots);

/* A root for ct_file_open: "" unless the process is in a container. The caller frees it. */
char *ct_roots_find(CtRoots *roots, int32_t pid);
