/* Whether a regular file is what an earlier export wrote, so that a new one may replace it. */
#pragma once

#include <stdbool.h>

bool ct_is_exported_page(const char *path);
bool ct_is_exported_folded(const char *path);
bool ct_is_exported_pprof(const char *path);
bool ct_is_exported_perfetto(const char *path);
bool ct_is_exported_callgrind(const char *path);
