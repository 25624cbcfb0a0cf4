/* The database that a writer fills. The first failure is kept, and nothing is written after it, so callers
 * need check only when they commit. Private to result/. */
#pragma once

#include "result/packing.h"

typedef struct {
    const char *destination; /* for messages; borrowed */
    sqlite3 *database;
    GHashTable *statements; /* by their SQL */
    CtCodec *codec;
    GString *scratch;
    GError *failure;
} CtConnection;

CtConnection *ct_connection_new(const char *destination);
void ct_connection_free(CtConnection *connection);

/* Each is false once anything has failed. `status` is what SQLite returned. */
bool ct_connection_open(CtConnection *connection, const char *path);
bool ct_connection_check(CtConnection *connection, int status);
bool ct_connection_execute(CtConnection *connection, const char *sql);
bool ct_connection_commit(CtConnection *connection, GError **error);
bool ct_connection_report(const CtConnection *connection, GError **error);

/* Begins a transaction if none is open. The connection owns the statement. NULL once anything has failed. */
sqlite3_stmt *ct_connection_prepare(CtConnection *connection, const char *sql);
void ct_connection_run(CtConnection *connection, sqlite3_stmt *statement);

/* Runs `sql` with the numbers and then the compressed bytes as its parameters. */
void ct_connection_store_blob(CtConnection *connection, const char *sql, const int64_t *numbers,
                              int number_count, const void *data, size_t size);

/* The same with `rows` packed, unless there are none. Empties `rows`. */
void ct_connection_store_rows(CtConnection *connection, const char *sql, const int64_t *numbers,
                              int number_count, const CtLayout *layout, GArray *rows);
