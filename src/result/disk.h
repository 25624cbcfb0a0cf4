/* A result's file and its journal, as they are on disk. Private to result/. */
#pragma once

#include "result/schema.h"

/* The journal's path, whether or not there is one. The caller frees it. */
char *ct_disk_journal_of(const char *path);

/* Removes a result and its journal. */
void ct_disk_remove(const char *path);

bool ct_disk_has_journal(const char *path);

/* Whether its journal has something to roll back. */
bool ct_disk_is_mid_commit(const char *path);

/* A file's size in bytes; 0 if there is none. */
uint64_t ct_disk_size(const char *path);

/* Opens a copy that nobody else can reach, as of the last commit. For a result that is still being written,
 * or whose recorder died. `configure` is called before anything is read. */
sqlite3 *ct_disk_open_copy(const char *path, void (*configure)(sqlite3 *), GError **error);
