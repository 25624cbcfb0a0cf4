/* Random bytes would never get past SQLite's pages and zstd's checksums, so an input is what lies inside
 * them: a byte that chooses a command, and then rows, each ended by ROW_END. A row is its table's index and
 * its columns: a number, a string, a double, or a blob that takes the rest and is not yet compressed. */
#include <string.h>
#include <unistd.h>

#include "base/cursor.h"
#include "result/packing.h"
#include "support.h"

#define ROW_END "\xff\xfe\n"

static const char *const tables[] = {"runs",      "events",      "threads", "modules", "files",
                                     "functions", "locations",   "frames",  "bodies",  "sources",
                                     "notes",     "phase_names", "chunks"};

static const char *const commands[] = {
    "report",
    "report --tree",
    "report --callers exp --by line",
    "report --by address,thread,cpu,socket --format json",
    "report --by phase,class,extension,mnemonic --format csv",
    "report --by rank,host,process,activity --time 0.5:2",
    "report --analysis stalls --cpu ivybridge",
    "annotate",
    "timeline",
    "timeline --by function --axis instructions",
    "phases",
    "export --to html -o -",
    "export --to folded -o -",
    "export --to pprof -o -",
    "export --to perfetto -o -",
    "diff",
    "merge",
};

static void bind_blob(sqlite3_stmt *insert, int parameter, CtCursor *row)
{
    static CtCodec *codec;
    codec = codec ?: ct_codec_new();
    size_t size = ct_cursor_left(row);
    g_autoptr(GBytes) frame = ct_codec_compress(codec, ct_cursor_bytes(row, size), size);
    sqlite3_bind_blob(insert, parameter, g_bytes_get_data(frame, NULL), (int)g_bytes_get_size(frame),
                      SQLITE_TRANSIENT);
}

static void bind_column(sqlite3_stmt *insert, int parameter, const char *type, CtCursor *row)
{
    if (g_str_equal(type, "INTEGER")) {
        sqlite3_bind_int64(insert, parameter, (int64_t)ct_cursor_varint(row));
    } else if (g_str_equal(type, "TEXT")) {
        sqlite3_bind_text(insert, parameter, ct_cursor_string(row), -1, SQLITE_STATIC);
    } else if (g_str_equal(type, "REAL")) {
        union {
            uint64_t bits;
            double value;
        } real = {ct_cursor_u64(row)};
        sqlite3_bind_double(insert, parameter, real.value);
    } else {
        bind_blob(insert, parameter, row);
    }
}

static void insert_row(sqlite3 *database, CtCursor row)
{
    const char *table = tables[ct_cursor_u8(&row) % G_N_ELEMENTS(tables)];
    g_autofree char *select_sql = g_strconcat("SELECT * FROM ", table, NULL);
    g_autoptr(sqlite3_stmt) select = NULL;
    sqlite3_prepare_v2(database, select_sql, -1, &select, NULL);
    int count = sqlite3_column_count(select);
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "INSERT OR REPLACE INTO %s VALUES (", table);
    for (int column = 1; column <= count; column++)
        g_string_append(sql, column < count ? "?," : "?)");
    g_autoptr(sqlite3_stmt) insert = NULL;
    sqlite3_prepare_v2(database, sql->str, -1, &insert, NULL);
    for (int column = 0; column < count; column++)
        bind_column(insert, column + 1, sqlite3_column_decltype(select, column), &row);
    int status = sqlite3_step(insert);
    g_assert(status == SQLITE_DONE);
}

static void write_result(const char *path, CtCursor *input)
{
    g_autoptr(sqlite3) database = NULL;
    unlink(path);
    sqlite3_open_v2(path, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, CT_SQLITE_VFS);
    g_autofree char *schema = ct_schema_create_sql();
    sqlite3_exec(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN", NULL, NULL, NULL);
    sqlite3_exec(database, schema, NULL, NULL, NULL);
    while (ct_cursor_left(input) > 0)
        insert_row(database, fuzz_take_piece(input, ROW_END));
    sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CtCursor input = ct_cursor(data, size);
    const char *command = commands[ct_cursor_u8(&input) % G_N_ELEMENTS(commands)];
    const char *path = fuzz_path("input.ctk");
    write_result(path, &input);
    if (g_str_equal(command, "diff")) {
        fuzz_command("diff %s %s", path, path);
    } else if (g_str_equal(command, "merge")) {
        const char *merged = fuzz_path("merged.ctk");
        if (fuzz_command("merge %s -o %s", path, merged))
            fuzz_command("report %s %s", merged, path);
        unlink(merged);
    } else {
        fuzz_command("%s %s", command, path);
    }
    return 0;
}
