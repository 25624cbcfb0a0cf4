/* Opens a result's SQLite file for reading, trusting nothing in it. Private to result/. */
#pragma once

#include "result/schema.h"

typedef struct {
    uint64_t size;
    uint64_t stated_size; /* more than `size` if its end is cut off, and the database is what was left */
} CtFileSize;

/* By its header alone, so it may be damaged or of any version. */
bool ct_database_is_result(const char *path);

/* NULL, with an error that says what the file is instead, unless it is a result that this version reads.
 * A statement fails once it has run for longer than a sound file of its size can need. */
sqlite3 *ct_database_open(const char *path, CtFileSize *size, GError **error);

int ct_database_version(sqlite3 *database);

/* For changing a result that is known to be one. Refuses one that its recorder has not finished. */
sqlite3 *ct_database_open_to_change(const char *path, GError **error);
