/* Reads the kernel's small text files. CLOCKTICK_SYSFS in the environment stands in for /sys. */
#pragma once

#include <glib.h>

/* The whole path of a place under /sys. The caller frees this and every other result here. */
char *ct_sysfs_path(const char *relative);

/* A file's trimmed text, or NULL. The format gives its place under /sys. */
char *ct_sysfs_read(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The names in a folder, with numbers in their numeric order; empty if there is no such folder. */
GStrv ct_sysfs_list(const char *format, ...) G_GNUC_PRINTF(1, 2);
