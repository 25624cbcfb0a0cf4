/* Imports the Linux kernel's event tables. They are GPL-2.0 data, so they are never part of clocktick. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    unsigned tables;
    unsigned events;
    unsigned metrics;
} CtImportCounts;

/* `path` is a kernel tarball, source tree or linux-source .deb. On failure the earlier import stays, and the
 * message names the file and the place in it. */
bool ct_import_tables(const char *path, CtImportCounts *counts, GError **error);
