/* Reads the files of /proc. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A file's text, or NULL if it has gone or may not be read. The format gives its place under /proc. The
 * caller frees it. */
char *ct_proc_read(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The number in a file of /proc or /sys, or `fallback`. */
int64_t ct_kernel_number(const char *path, int64_t fallback);

/* The id under which /proc shows a process's memory, root and program: its own, or another thread's once the
 * first has ended. 0 if every thread has. */
int32_t ct_proc_live_thread(int32_t pid);
