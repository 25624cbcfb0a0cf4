#include "result/database.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/suggest.h"
#include "result/disk.h"
#include "result/packing.h"
#include "result/salvage.h"

enum {
    SCHEMA_STATEMENT_LIMIT = 10000, /* bytes */
    STEPS_PER_BYTE = 4,             /* of SQLite's virtual machine; a sound file takes less than one */
};

static const char sqlite_magic[] = "SQLite format 3";

static bool refuse_missing(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(GPtrArray) results = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    g_autoptr(GDir) directory = g_dir_open(folder, 0, NULL);
    for (const char *entry; directory && (entry = g_dir_read_name(directory));)
        if (g_str_has_suffix(entry, ".ctk"))
            g_ptr_array_add(results, g_strdup(entry));
    g_autofree char *suggestion = ct_suggest(name, (const char *const *)results->pdata);
    if (!*suggestion && results->len > 0)
        return ct_fail(error, CT_ERROR_INPUT, "%s does not exist. Did you mean '%s'?", path,
                       (const char *)results->pdata[0]);
    return ct_fail(error, CT_ERROR_INPUT, "%s does not exist.%s", path,
                   *suggestion ? suggestion : " Make a result with 'clocktick record -- ./program'.");
}

static bool refuse_foreign(const char *path, const char *what, GError **error)
{
    return ct_fail(error, CT_ERROR_INPUT, "%s is %s, not a clocktick result. 'clocktick record' makes those.",
                   path, what);
}

/* SQLite would wait for ever on a FIFO, and would take an empty file for a database. */
static bool check_file(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT ? refuse_missing(path, error) : ct_fail_errno(error, "cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        return refuse_foreign(path, S_ISDIR(status.st_mode) ? "a directory" : "a pipe or a device", error);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return ct_fail(error, CT_ERROR_INPUT, "cannot open %s: %s.%s", path, g_strerror(errno),
                       errno == EACCES ? " A result is private to whoever recorded it until they chmod it."
                                       : "");
    char magic[sizeof sqlite_magic] = {0};
    ssize_t size = read(fd, magic, sizeof magic);
    close(fd);
    if (memcmp(magic, sqlite_magic, sizeof magic) == 0)
        return true;
    return refuse_foreign(path, size == 0 ? "an empty file" : "some other kind of file", error);
}

static int interrupt(void *data G_GNUC_UNUSED)
{
    return true;
}

/* What SQLite's "Defense Against The Dark Arts" advises, but for a check of every page before the first read:
 * that would give up the whole result for one bad page. The bound on steps stands in for it, since a damaged
 * tree that shares its pages has rows without end. */
static void harden_for_size(sqlite3 *database, uint64_t size)
{
    uint64_t steps = STEPS_PER_BYTE * size;
    sqlite3_progress_handler(database, MIN(steps, G_MAXINT), interrupt, NULL);
    sqlite3_limit(database, SQLITE_LIMIT_SQL_LENGTH, SCHEMA_STATEMENT_LIMIT);
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_drop_modules(database, NULL);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, CT_BLOB_LIMIT);
    sqlite3_exec(database, "PRAGMA cell_size_check = ON; PRAGMA mmap_size = 0; PRAGMA cache_size = 64", NULL,
                 NULL, NULL);
}

static void harden(sqlite3 *database)
{
    harden_for_size(database, ct_disk_size(sqlite3_db_filename(database, "main") ?: ""));
}

static bool read_number(sqlite3 *database, const char *sql, int *number)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    sqlite3_prepare_v2(database, sql, -1, &statement, NULL);
    bool found = statement && sqlite3_step(statement) == SQLITE_ROW;
    *number = found ? sqlite3_column_int(statement, 0) : 0;
    return found;
}

int ct_database_version(sqlite3 *database)
{
    int version;
    read_number(database, "PRAGMA user_version", &version);
    return version;
}

static sqlite3 *open_settled(const char *resolved, GError **error)
{
    if (!ct_disk_has_journal(resolved)) {
        g_autoptr(sqlite3) database = NULL;
        sqlite3_open_v2(resolved, &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, CT_SQLITE_VFS);
        harden(database);
        /* Without locks, only a finished result is sure to stand still. */
        int complete;
        if (read_number(database, "SELECT min(complete) FROM runs", &complete)
                ? complete
                : !ct_disk_has_journal(resolved))
            return g_steal_pointer(&database);
    }
    return ct_disk_open_copy(resolved, harden, error);
}

/* The start of SQLite's header. Numbers are big-endian. */
typedef struct {
    char magic[sizeof sqlite_magic];
    uint16_t page_size;    /* 1 means 65,536 */
    uint8_t write_version; /* 2 with a write-ahead log, which needs locks */
    char between[9];
    uint32_t pages;
    char more[36];
    uint32_t application;
} Header;

/* Zeros for what cannot be read. */
static Header header_of(const char *path)
{
    Header header;
    return ct_file_start(path, &header, sizeof header) == sizeof header ? header : (Header){0};
}

bool ct_database_is_result(const char *path)
{
    Header header = header_of(path);
    return memcmp(header.magic, sqlite_magic, sizeof sqlite_magic) == 0 &&
           GUINT32_FROM_BE(header.application) == CT_APPLICATION_ID;
}

static uint64_t page_size_of(const Header *header)
{
    uint64_t size = GUINT16_FROM_BE(header->page_size);
    return size == 1 ? 1 << 16 : size;
}

static CtFileSize size_of(const char *path)
{
    Header header = header_of(path);
    return (CtFileSize){ct_disk_size(path), page_size_of(&header) * GUINT32_FROM_BE(header.pages)};
}

/* During a commit the header and the size disagree too, which the journal or a second look shows. */
static bool is_cut_off(const char *path)
{
    for (int look = 0; look < 2; look++) {
        CtFileSize size = size_of(path);
        if (size.size >= size.stated_size || ct_disk_is_mid_commit(path))
            return false;
    }
    return ct_database_is_result(path);
}

static bool refuse_damaged(sqlite3 *database, const char *path, GError **error)
{
    Header header = header_of(path);
    if (header.write_version == 2)
        return ct_fail(error, CT_ERROR_INPUT,
                       "%s has been put in SQLite's WAL mode by another program. To undo that, open it with "
                       "sqlite3 and run 'PRAGMA journal_mode = DELETE'.",
                       path);
    CtFileSize size = size_of(path);
    if (size.size < size.stated_size)
        return ct_fail(error, CT_ERROR_INPUT,
                       "%s is cut off at offset %" PRIu64 " of %" PRIu64
                       ", before any measurement. If it is a copy, copy it again.",
                       path, size.size, size.stated_size);
    return ct_fail(error, CT_ERROR_INPUT, "%s is damaged or cut short (%s). If it is a copy, copy it again.",
                   path, sqlite3_errmsg(database));
}

static bool check_identity(sqlite3 *database, const char *path, GError **error)
{
    int application;
    int version;
    if (!read_number(database, "PRAGMA application_id", &application) ||
        !read_number(database, "PRAGMA user_version", &version))
        return refuse_damaged(database, path, error);
    if (application != CT_APPLICATION_ID)
        return refuse_foreign(path, "another program's SQLite database", error);
    if (version > CT_FORMAT_VERSION)
        return ct_fail(error, CT_ERROR_INPUT,
                       "%s is in result format %d, and clocktick " CT_VERSION
                       " reads formats up to %d. Open it with a newer clocktick.",
                       path, version, CT_FORMAT_VERSION);
    return true;
}

/* SQLite would work out such a column for every row, at whatever cost the file's author chose. */
static bool check_columns(sqlite3 *database, const char *path, GError **error)
{
    int computed;
    if (!read_number(
            database,
            "SELECT count(*) FROM sqlite_schema AS t, pragma_table_xinfo(t.name) "
            "WHERE t.type = 'table' AND (hidden OR dflt_value IS NOT NULL) AND "
            /* Asking about a table is slow, and none has such a column without one of these words. */
            "(CAST(sql AS TEXT) LIKE '%as%' OR CAST(sql AS TEXT) LIKE '%default%' OR "
            "CAST(sql AS TEXT) LIKE '%virtual%')",
            &computed))
        return refuse_damaged(database, path, error);
    return computed == 0 ||
           ct_fail(error, CT_ERROR_INPUT,
                   "%s has been altered: a table in it has a computed column or a default value, which no "
                   "result has. Get the file as it was recorded.",
                   path);
}

/* SQLite reads the whole pages that are left once a private mapping's header says that they are all. */
static sqlite3 *open_cut_off(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, true, error);
    close(fd);
    if (!file)
        return NULL;
    g_autoptr(sqlite3) damaged = NULL;
    sqlite3_open_v2(":memory:", &damaged, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    Header *header = (Header *)g_mapped_file_get_contents(file);
    uint64_t size = g_mapped_file_get_length(file);
    if (size >= sizeof *header && page_size_of(header) > 0) {
        size -= size % page_size_of(header);
        header->pages = GUINT32_TO_BE(size / page_size_of(header));
        sqlite3_deserialize(damaged, "main", (unsigned char *)header, size, size,
                            SQLITE_DESERIALIZE_READONLY);
    }
    harden_for_size(damaged, size);
    if (size > 0 && (!check_identity(damaged, path, error) || !check_columns(damaged, path, error)))
        return NULL;
    sqlite3_exec(damaged, "BEGIN", NULL, NULL, NULL);
    sqlite3 *database = ct_salvage(damaged, ct_database_version(damaged), size);
    if (!database)
        refuse_damaged(damaged, path, error);
    return database;
}

/* For its statistics, SQLite takes a lock of the whole process at each allocation. It refuses this once it is
 * in use. */
static void *stop_counting_memory(void *data)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    return data;
}

sqlite3 *ct_database_open(const char *path, CtFileSize *size, GError **error)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, stop_counting_memory, NULL);
    if (!check_file(path, error))
        return NULL;
    /* The journal lies beside the file itself, and an absolute path cannot be taken for a URI. */
    g_autofree char *resolved = realpath(path, NULL);
    if (!resolved) {
        ct_fail_errno(error, "cannot open %s", path);
        return NULL;
    }
    if (is_cut_off(resolved)) {
        *size = size_of(resolved);
        return open_cut_off(path, error);
    }
    g_autoptr(sqlite3) database = open_settled(resolved, error);
    if (!database || !check_identity(database, path, error) || !check_columns(database, path, error))
        return NULL;
    size->size = size->stated_size = ct_disk_size(resolved);
    /* One transaction for all reads spares each of them a look for a journal. */
    sqlite3_exec(database, "BEGIN", NULL, NULL, NULL);
    return g_steal_pointer(&database);
}

sqlite3 *ct_database_open_to_change(const char *path, GError **error)
{
    g_autofree char *resolved = realpath(path, NULL);
    if (!resolved || access(resolved, W_OK) != 0) {
        ct_fail_errno(error, "cannot change %s", path);
        return NULL;
    }
    if (is_cut_off(resolved)) {
        ct_fail(error, CT_ERROR_INPUT,
                "%s is cut off, and cannot be changed. 'clocktick merge' saves what it holds.", path);
        return NULL;
    }
    g_autoptr(sqlite3) database = NULL;
    int complete = 0;
    /* Even a read would play a journal back, under a recorder that may still be writing. */
    if (!ct_disk_has_journal(resolved)) {
        sqlite3_open_v2(resolved, &database, SQLITE_OPEN_READWRITE, CT_SQLITE_VFS);
        harden(database);
        read_number(database, "SELECT min(complete) FROM runs", &complete);
    }
    if (complete)
        return g_steal_pointer(&database);
    ct_fail(error, CT_ERROR_INPUT,
            "%s is incomplete, and cannot be changed in case it is still being recorded.", path);
    return NULL;
}
