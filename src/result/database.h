/* Opens a result's SQLite file for reading, trusting nothing in it. Private to result/. */
#pragma once

#include "result/schema.h"

/* NULL, with an error that says what the file is instead, unless it is a result that this version reads. */
sqlite3 *ct_database_open(const char *path, GError **error);

/* For changing a result that is known to be one. Refuses one that its recorder has not finished. */
sqlite3 *ct_database_open_to_change(const char *path, GError **error);
