/* Finds the files that a binary's debug information was moved to. Nothing is fetched from a network, and a
 * file counts only if its build id or checksum proves that it belongs. `user` and `root` are as for
 * ct_file_open_as. */
#pragma once

#include "symbols/binary.h"

/* The debug file of `binary`, which was loaded from `path`; failing that the symbols packed inside it; or
 * NULL. `found` is set to the file's path, or else to that of one that was passed over because it belongs to
 * another build, or to NULL; the caller frees it. */
CtBinary *ct_debug_file_find(const CtBinary *binary, const CtUser *user, const char *root, const char *path,
                             char **found);

/* The file in which dwz put what `debug`, loaded from `path`, shares with other debug files, or NULL. */
CtBinary *ct_debug_file_find_shared(const CtBinary *debug, const CtUser *user, const char *root,
                                    const char *path);
