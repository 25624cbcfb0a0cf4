/* Reads files that the profiled program names: its binaries, their debug files, its sources and its JIT map.
 * Any thread may call. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "symbols/user.h"

/* The one place where such a file is opened. `root` is where the program's "/" is seen from here, or "".
 * Only a regular file is opened, since a FIFO or device could block or act on it. -1 with errno set if not.
 */
int ct_file_open(const char *root, const char *path, struct stat *status);

/* Likewise, with that user's rights. */
int ct_file_open_as(const CtUser *user, const char *root, const char *path, struct stat *status);

/* Up to `size` bytes from `offset`, in writable memory. NULL with errno set on failure. */
GBytes *ct_file_read(int fd, off_t offset, size_t size);

/* A private, writable mapping that outlives the descriptor. What is later cut off the file reads as zeros. */
GBytes *ct_file_map(int fd, size_t size);

/* Whether the distribution's packages, and not the user, put it there. */
bool ct_file_is_packaged(const char *path);

/* When it was last written, in nanoseconds since 1970. */
gint64 ct_file_time(const struct stat *status);
