/* A process that generates code, and the way to the files in which it announces that code. */
#pragma once

#include "symbols/files.h"
#include "symbols/ranges.h"

typedef struct {
    int32_t pid; /* or 0 in a recording that was made earlier */
    char *root;  /* as for ct_file_open */
    char *map_path;
    int64_t started; /* in nanoseconds since 1970, or 0. An older file is another process's */
    CtRights rights;
} CtJitOwner;

/* `name` is at `range` from `time` on, in nanoseconds since 1970. */
typedef void CtAnnounce(CtRange range, const char *name, int64_t time, void *data);

/* Make it while the process runs: in a container it has another id, which names its map. */
CtJitOwner *ct_jit_owner_new(int32_t pid, const char *root);
CtJitOwner *ct_jit_owner_new_past(int32_t pid, const char *root);
void ct_jit_owner_free(CtJitOwner *owner);

/* As ct_file_open, with the owner's rights. errno is ESTALE for a file that is older than the process. */
int ct_jit_owner_open(CtJitOwner *owner, const char *path, struct stat *status);
