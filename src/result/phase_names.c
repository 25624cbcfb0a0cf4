#include "result/phase_names.h"

#include "base/error.h"
#include "result/database.h"

bool ct_result_name_phase(const char *path, const char *label, const char *name, GError **error)
{
    g_autoptr(sqlite3) database = ct_database_open_to_change(path, error);
    if (!database)
        return false;
    const char *sql = *name ? "INSERT OR REPLACE INTO phase_names VALUES (?, ?)"
                            : "DELETE FROM phase_names WHERE label = ? AND ? = ''";
    g_autoptr(sqlite3_stmt) statement = NULL;
    bool stored = sqlite3_prepare_v2(database, sql, -1, &statement, NULL) == SQLITE_OK &&
                  sqlite3_bind_text(statement, 1, label, -1, SQLITE_STATIC) == SQLITE_OK &&
                  sqlite3_bind_text(statement, 2, name, -1, SQLITE_STATIC) == SQLITE_OK &&
                  sqlite3_step(statement) == SQLITE_DONE;
    return stored || ct_fail(error, CT_ERROR_SYSTEM, "cannot change %s: %s", path, sqlite3_errmsg(database));
}
