#include "events/models/store.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/error.h"

#define STORE_VERSION 1
#define COLUMNS                                                                                              \
    "name, key, pmu, definition, description, details, counters, errata, scale_unit, threshold, period, "    \
    "precision, is_metric, is_obsolete"

struct CtStore {
    sqlite3 *database;       /* NULL if nothing has been imported */
    sqlite3_stmt *statement; /* reads entries, or writes them */
    GArray *uses;
    char *temporary_path; /* while it is being written */
    char *failure;        /* the first one */
};

char *ct_store_path(void)
{
    return g_build_filename(g_get_user_data_dir(), "clocktick", "events.sqlite", NULL);
}

static bool succeeded(CtStore *store, int status)
{
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE && !store->failure)
        store->failure = g_strdup(sqlite3_errmsg(store->database));
    return !store->failure;
}

static bool next_row(CtStore *store, sqlite3_stmt *statement)
{
    int status = sqlite3_step(statement);
    return succeeded(store, status) && status == SQLITE_ROW;
}

static sqlite3_stmt *prepare(CtStore *store, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    succeeded(store, sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL));
    return statement;
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column) ?: "";
}

static void use_clear(void *data)
{
    CtTableUse *use = data;
    g_free(use->table);
    g_free(use->ids);
}

/* The file is never changed in place, so it needs none of the locks that cluster file systems lack. */
static CtStore *store_new(const char *path, int flags)
{
    CtStore *store = g_new0(CtStore, 1);
    store->uses = g_array_new(FALSE, FALSE, sizeof(CtTableUse));
    g_array_set_clear_func(store->uses, use_clear);
    if (path)
        succeeded(store, sqlite3_open_v2(path, &store->database, flags | SQLITE_OPEN_NOMUTEX, "unix-none"));
    return store;
}

CtStore *ct_store_open(GError **error)
{
    g_autofree char *path = ct_store_path();
    g_autoptr(CtStore) store = store_new(access(path, F_OK) == 0 ? path : NULL, SQLITE_OPEN_READONLY);
    if (!store->database)
        return g_steal_pointer(&store);
    /* Few pages are read twice, and reusing a small cache is quicker than touching fresh memory. */
    sqlite3_exec(store->database, "PRAGMA cache_size = 64", NULL, NULL, NULL);
    sqlite3_stmt *rows =
        prepare(store, "SELECT cpu_table, ids FROM uses, pragma_user_version "
                       "WHERE user_version = " G_STRINGIFY(STORE_VERSION) " ORDER BY uses.rowid");
    while (next_row(store, rows)) {
        CtTableUse use = {g_strdup(text_at(rows, 0)), g_strdup(text_at(rows, 1))};
        g_array_append_val(store->uses, use);
    }
    sqlite3_finalize(rows);
    if (store->uses->len == 0 && !store->failure)
        store->failure = g_strdup("another version of clocktick wrote it");
    store->statement =
        prepare(store, "SELECT " COLUMNS
                       " FROM entries WHERE cpu_table = ? AND key >= ? AND key < ? AND is_metric >= ?");
    return ct_store_check(store, error) ? g_steal_pointer(&store) : NULL;
}

bool ct_store_check(const CtStore *store, GError **error)
{
    g_autofree char *path = ct_store_path();
    return !store->failure ||
           ct_fail(error, CT_ERROR_INPUT,
                   "cannot read the imported event tables in %s: %s. Delete that file, or import them again "
                   "with 'clocktick events --import PATH'.",
                   path, store->failure);
}

const GArray *ct_store_uses(const CtStore *store)
{
    return store->uses;
}

void ct_store_collect(CtStore *store, const char *table, const char *family, bool only_metrics,
                      GPtrArray *entries)
{
    sqlite3_stmt *row = store->statement;
    if (!row)
        return;
    g_autofree char *beyond = g_strconcat(family ?: "", "\xff", NULL);
    sqlite3_bind_text(row, 1, table, -1, SQLITE_TRANSIENT);
    sqlite3_bind_text(row, 2, family ?: "", -1, SQLITE_TRANSIENT);
    sqlite3_bind_text(row, 3, beyond, -1, SQLITE_TRANSIENT);
    sqlite3_bind_int(row, 4, only_metrics);
    while (next_row(store, row)) {
        CtEntry entry = {.source = CT_SOURCE_KERNEL_TABLES};
        const char **texts[] = {&entry.name,        &entry.key,      &entry.pmu,      &entry.definition,
                                &entry.description, &entry.details,  &entry.counters, &entry.errata,
                                &entry.scale_unit,  &entry.threshold};
        int column = 0;
        for (; column < (int)G_N_ELEMENTS(texts); column++)
            *texts[column] = text_at(row, column);
        entry.period = sqlite3_column_int64(row, column++);
        entry.precision = (unsigned)sqlite3_column_int(row, column++) % (CT_PRECISION_ALWAYS + 1);
        entry.is_metric = sqlite3_column_int(row, column++);
        entry.is_obsolete = sqlite3_column_int(row, column);
        if (ct_key_is_in(entry.key, family))
            ct_entries_add(entries, &entry);
    }
    sqlite3_reset(row);
}

void ct_store_collect_pmus(CtStore *store, const char *table, GPtrArray *names)
{
    sqlite3_stmt *rows =
        prepare(store, "SELECT DISTINCT pmu FROM entries WHERE cpu_table = ? AND NOT is_metric");
    sqlite3_bind_text(rows, 1, table, -1, SQLITE_STATIC);
    while (next_row(store, rows))
        g_ptr_array_add(names, g_strdup(text_at(rows, 0)));
    sqlite3_finalize(rows);
}

static void execute(CtStore *store, const char *sql)
{
    succeeded(store, sqlite3_exec(store->database, sql, NULL, NULL, NULL));
}

CtStore *ct_store_create(GError **error)
{
    g_autofree char *path = ct_store_path();
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *temporary_path = g_strconcat(path, ".XXXXXX", NULL);
    int file = g_mkdir_with_parents(folder, 0777) == 0 ? g_mkstemp_full(temporary_path, O_RDWR, 0666) : -1;
    if (file < 0) {
        ct_fail_errno(error, "cannot write in %s (XDG_DATA_HOME chooses another place)", folder);
        return NULL;
    }
    close(file);
    CtStore *store = store_new(temporary_path, SQLITE_OPEN_READWRITE);
    store->temporary_path = g_steal_pointer(&temporary_path);
    execute(store,
            "PRAGMA journal_mode = OFF; PRAGMA user_version = " G_STRINGIFY(
                STORE_VERSION) "; BEGIN;"
                               "CREATE TABLE uses (cpu_table, ids); CREATE TABLE entries (cpu_table, " COLUMNS
                               ")");
    store->statement =
        prepare(store, "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    return store;
}

void ct_store_add_use(CtStore *store, const char *table, const char *ids)
{
    char *sql = sqlite3_mprintf("INSERT INTO uses VALUES (%Q, %Q)", table, ids);
    execute(store, sql);
    sqlite3_free(sql);
}

void ct_store_add_entry(CtStore *store, const char *table, const CtEntry *entry)
{
    if (store->failure)
        return;
    const char *texts[] = {table,
                           entry->name,
                           entry->key,
                           entry->pmu,
                           entry->definition,
                           entry->description,
                           entry->details,
                           entry->counters,
                           entry->errata,
                           entry->scale_unit,
                           entry->threshold};
    const int64_t numbers[] = {entry->period, entry->precision, entry->is_metric, entry->is_obsolete};
    int parameter = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        sqlite3_bind_text(store->statement, parameter++, texts[i], -1, SQLITE_STATIC);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sqlite3_bind_int64(store->statement, parameter++, numbers[i]);
    next_row(store, store->statement);
    sqlite3_reset(store->statement);
}

bool ct_store_commit(CtStore *store, GError **error)
{
    g_autofree char *path = ct_store_path();
    execute(store, "CREATE INDEX entries_by_key ON entries (cpu_table, key, is_metric); COMMIT");
    if (store->failure)
        return ct_fail(error, CT_ERROR_SYSTEM, "cannot write %s: %s", path, store->failure);
    if (g_rename(store->temporary_path, path) != 0)
        return ct_fail_errno(error, "cannot replace %s", path);
    g_clear_pointer(&store->temporary_path, g_free);
    return true;
}

void ct_store_free(CtStore *store)
{
    sqlite3_finalize(store->statement);
    sqlite3_close(store->database);
    if (store->temporary_path)
        g_unlink(store->temporary_path);
    g_free(store->temporary_path);
    g_array_unref(store->uses);
    g_free(store->failure);
    g_free(store);
}
