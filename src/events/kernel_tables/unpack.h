/* Finds the kernel's event tables in a source tree, a tarball or a Debian package. */
#pragma once

#include <glib.h>

/* Maps each table's path under tools/perf/pmu-events/arch, such as "x86/skylake/cache.json", to its text in
 * a GString, in the order of the paths. Only x86 and arm64 are taken. NULL if there are none. */
GTree *ct_unpack_tables(const char *path, GError **error);
