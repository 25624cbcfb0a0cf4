/* Which files a new result may take the place of. Private to result/. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Refuses if putting a result at `destination` would remove or move a file that clocktick did not write:
 * there, at DESTINATION.old, or where the journal of either goes. */
bool ct_replacement_check(const char *destination, GError **error);

/* Whether the result at `path` should replace the one at `old`. Not if it is empty, nor if it is of a run
 * that failed at once and the other is of a better one. */
bool ct_replacement_keeps(const char *path, const char *old);
