/* SQLite ends a query at the first page that is missing, though later rows may lie on pages that are there.
 * So each row is sought by itself, and a failure costs only that row. */
#include "result/salvage.h"

enum {
    /* Row ids that are tried in vain before a table is given up. Many packed rows share one id. */
    MISS_LIMIT = 4 * CT_CHUNK_ROWS,
    ROW_COST = 4, /* bytes that a row takes at the least */
};

typedef struct {
    sqlite3 *from;
    sqlite3 *to;
    int64_t room; /* bytes. The pages of a crafted file can be read many times over */
} Salvage;

/* NULL unless the columns that `select` gives, from `first` on, are the table's. */
static sqlite3_stmt *prepare_insert(const Salvage *salvage, const char *table, sqlite3_stmt *select,
                                    int first)
{
    sqlite3_str *sql = sqlite3_str_new(salvage->to);
    sqlite3_str_appendf(sql, "INSERT INTO %s (", table);
    for (int i = first; i < sqlite3_column_count(select); i++)
        sqlite3_str_appendf(sql, "%s\"%w\"", i > first ? ", " : "", sqlite3_column_name(select, i));
    for (int i = first; i < sqlite3_column_count(select); i++)
        sqlite3_str_appendall(sql, i > first ? ", ?" : ") VALUES (?");
    sqlite3_str_appendall(sql, ")");
    char *text = sqlite3_str_finish(sql);
    sqlite3_stmt *insert = NULL;
    sqlite3_prepare_v2(salvage->to, text ?: "", -1, &insert, NULL);
    sqlite3_free(text);
    return insert;
}

static void copy_row(Salvage *salvage, sqlite3_stmt *select, int first, sqlite3_stmt *insert)
{
    for (int i = first; i < sqlite3_column_count(select); i++) {
        sqlite3_bind_value(insert, i - first + 1, sqlite3_column_value(select, i));
        int type = sqlite3_column_type(select, i);
        salvage->room -= type == SQLITE_TEXT || type == SQLITE_BLOB ? sqlite3_column_bytes(select, i) : 0;
    }
    salvage->room -= ROW_COST;
    sqlite3_step(insert);
    sqlite3_reset(insert);
}

/* Ids grow away from 0 as the file grows, upwards if `direction` is 1 and downwards if it is -1. */
static int copy_table(Salvage *salvage, const char *table, int direction)
{
    g_autofree char *sql = g_strdup_printf("SELECT rowid, * FROM %s WHERE rowid %s ? ORDER BY rowid %s",
                                           table, direction > 0 ? ">" : "<", direction > 0 ? "" : "DESC");
    g_autoptr(sqlite3_stmt) select = NULL;
    sqlite3_prepare_v2(salvage->from, sql, -1, &select, NULL);
    g_autoptr(sqlite3_stmt) insert = select ? prepare_insert(salvage, table, select, 1) : NULL;
    int copied = 0;
    int64_t last = 0;
    for (int misses = 0; insert && misses < MISS_LIMIT && salvage->room > 0; misses++) {
        sqlite3_bind_int64(select, 1, last);
        int status;
        for (; (status = sqlite3_step(select)) == SQLITE_ROW && salvage->room > 0; copied++) {
            last = sqlite3_column_int64(select, 0);
            copy_row(salvage, select, 1, insert);
        }
        ct_statement_rewind(select);
        if (status != SQLITE_CORRUPT || __builtin_add_overflow(last, direction, &last))
            break;
    }
    return copied;
}

static void copy_phase_names(Salvage *salvage)
{
    g_autoptr(sqlite3_stmt) select = NULL;
    sqlite3_prepare_v2(salvage->from, "SELECT label, name FROM phase_names", -1, &select, NULL);
    g_autoptr(sqlite3_stmt) insert = select ? prepare_insert(salvage, "phase_names", select, 0) : NULL;
    while (insert && salvage->room > 0 && sqlite3_step(select) == SQLITE_ROW)
        copy_row(salvage, select, 0, insert);
}

sqlite3 *ct_salvage(sqlite3 *damaged, int version, uint64_t size)
{
    static const char *const other_tables[] = {"bodies", "sources", "notes"};
    g_autoptr(sqlite3) database = NULL;
    sqlite3_open_v2("", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, CT_SQLITE_VFS);
    g_autofree char *schema = ct_schema_create_sql();
    g_autofree char *start = g_strdup_printf("BEGIN; %s PRAGMA user_version = %d", schema, version);
    if (sqlite3_exec(database, start, NULL, NULL, NULL) != SQLITE_OK)
        return NULL;
    Salvage salvage = {damaged, database, (int64_t)size};
    for (int entity = 0; entity < CT_ENTITY_COUNT; entity++)
        copy_table(&salvage, ct_entity_layouts[entity].table, 1);
    int chunks = copy_table(&salvage, "chunks", 1) + copy_table(&salvage, "chunks", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(other_tables); i++)
        copy_table(&salvage, other_tables[i], 1);
    copy_phase_names(&salvage);
    return chunks > 0 && sqlite3_exec(database, "COMMIT", NULL, NULL, NULL) == SQLITE_OK
               ? g_steal_pointer(&database)
               : NULL;
}
