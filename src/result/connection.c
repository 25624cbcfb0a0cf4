#include "result/connection.h"

#include "base/error.h"

static void finalize_statement(void *statement)
{
    sqlite3_finalize(statement);
}

CtConnection *ct_connection_new(const char *destination)
{
    CtConnection *connection = g_new(CtConnection, 1);
    *connection = (CtConnection){
        .destination = destination,
        .statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize_statement),
        .codec = ct_codec_new(),
        .scratch = g_string_new(NULL),
    };
    return connection;
}

void ct_connection_free(CtConnection *connection)
{
    g_hash_table_unref(connection->statements);
    sqlite3_close(connection->database);
    g_string_free(connection->scratch, TRUE);
    ct_codec_free(connection->codec);
    g_clear_error(&connection->failure);
    g_free(connection);
}

bool ct_connection_check(CtConnection *connection, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE && !connection->failure) {
        int cause = sqlite3_system_errno(connection->database);
        ct_fail(&connection->failure, CT_ERROR_SYSTEM, "cannot write %s: %s", connection->destination,
                status == SQLITE_IOERR && cause ? g_strerror(cause) : sqlite3_errmsg(connection->database));
    }
    return !connection->failure;
}

bool ct_connection_execute(CtConnection *connection, const char *sql)
{
    return !connection->failure &&
           ct_connection_check(connection, sqlite3_exec(connection->database, sql, NULL, NULL, NULL));
}

sqlite3_stmt *ct_connection_prepare(CtConnection *connection, const char *sql)
{
    if (connection->failure ||
        (sqlite3_get_autocommit(connection->database) && !ct_connection_execute(connection, "BEGIN")))
        return NULL;
    sqlite3_stmt *statement = g_hash_table_lookup(connection->statements, sql);
    if (!statement &&
        ct_connection_check(connection, sqlite3_prepare_v2(connection->database, sql, -1, &statement, NULL)))
        g_hash_table_insert(connection->statements, g_strdup(sql), statement);
    return statement;
}

void ct_connection_run(CtConnection *connection, sqlite3_stmt *statement)
{
    ct_connection_check(connection, sqlite3_step(statement));
    sqlite3_reset(statement);
}

bool ct_connection_open(CtConnection *connection, const char *path)
{
    /* Without syncing, a commit outlives this process though not the machine; a thousand ranks syncing
     * every second would slow the job that is being measured.
     *
     * In exclusive mode SQLite keeps its journal open, and never looks for either file by name again. So
     * both can be renamed under it: by publishing, and by another recorder that takes the same path. */
    return ct_connection_check(connection,
                               sqlite3_open_v2(path, &connection->database,
                                               SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, CT_SQLITE_VFS)) &&
           ct_connection_execute(connection, "PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE; "
                                             "PRAGMA journal_mode = TRUNCATE");
}

void ct_connection_store_blob(CtConnection *connection, const char *sql, const int64_t *numbers,
                              int number_count, const void *data, size_t size)
{
    sqlite3_stmt *statement = ct_connection_prepare(connection, sql);
    if (!statement)
        return;
    g_autoptr(GBytes) frame = ct_codec_compress(connection->codec, data, size);
    for (int i = 0; i < number_count; i++)
        sqlite3_bind_int64(statement, i + 1, numbers[i]);
    sqlite3_bind_blob64(statement, number_count + 1, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame),
                        SQLITE_STATIC);
    ct_connection_run(connection, statement);
}

void ct_connection_store_rows(CtConnection *connection, const char *sql, const int64_t *numbers,
                              int number_count, const CtLayout *layout, GArray *rows)
{
    if (rows->len == 0)
        return;
    ct_pack_rows(layout, rows, g_string_truncate(connection->scratch, 0));
    ct_connection_store_blob(connection, sql, numbers, number_count, connection->scratch->str,
                             connection->scratch->len);
    g_array_set_size(rows, 0);
}

bool ct_connection_report(const CtConnection *connection, GError **error)
{
    if (connection->failure)
        g_propagate_error(error, g_error_copy(connection->failure));
    return !connection->failure;
}

bool ct_connection_commit(CtConnection *connection, GError **error)
{
    if (!connection->failure && !sqlite3_get_autocommit(connection->database))
        ct_connection_execute(connection, "COMMIT");
    return ct_connection_report(connection, error);
}
