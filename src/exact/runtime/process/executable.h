/* The kernel keeps one file as a process's executable: /proc/PID/exe leads to it, and nobody can write to it.
 * That starts as the runtime's file. Where the kernel allows, the program's takes its place. Elsewhere the
 * runtime redirects the program's use of the link, and runs it from a copy that a write cannot harm. */
#pragma once

#include <sys/prctl.h>

#include "exact/runtime/process/load.h"

enum {
    CT_LINK_SIZE = 256,
};

/* `map` describes the process as it is. Gives the id of a process that helped, or 0. */
int ct_executable_adopt(int descriptor, const CtElf *elf, const CtLoaded *program, struct prctl_mm_map *map);

/* Whether calls that take a path need the next two. */
bool ct_executable_is_emulated(void);

/* If the program's string at `path` names the exe link of a process that leads to the runtime, gives a link
 * that reads as that one should. */
bool ct_executable_link(int directory, uint64_t path, char link[CT_LINK_SIZE]);

/* Likewise, but gives the file's path. */
bool ct_executable_path(int directory, uint64_t path, char target[CT_PATH_SIZE]);
