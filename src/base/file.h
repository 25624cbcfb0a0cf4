/* What the commands that write files must know of whatever is there already. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads a file's first bytes without waiting on a pipe. Gives how many there were, or 0 on failure. */
size_t ct_file_start(const char *path, void *bytes, size_t size);

/* The absolute name of the file that writing to `path` makes or replaces. Links are followed, even to a file
 * that does not exist yet. The caller frees it. */
char *ct_file_target(const char *path);

/* Whether `path` is the very file that the descriptor is open on. */
bool ct_file_is_open_as(const char *path, int fd);
