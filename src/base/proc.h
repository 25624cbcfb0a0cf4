/* Reads the files of /proc. */
#pragma once

#include <glib.h>

/* A file's text, or NULL if it has gone or may not be read. The format gives its place under /proc. The
 * caller frees it. */
char *ct_proc_read(const char *format, ...) G_GNUC_PRINTF(1, 2);
