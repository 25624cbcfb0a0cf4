#include "result/summary.h"

#include <math.h>
#include <sys/resource.h>

#include "result/columns.h"
#include "result/contents.h"
#include "result/database.h"

/* Far above any sum's, and such that scaled ones are still finite. */
static const double LARGEST_SUM = 1e60;

/* The reals are packed as their bits. */
static const CtField sum_fields[] = {
    {"location", offsetof(CtLocationSum, location), CT_FIELD_ID, CT_LOCATIONS},
    {"origin", offsetof(CtLocationSum, origin), CT_FIELD_ID, CT_LOCATIONS},
    {"flags", offsetof(CtLocationSum, flags), CT_FIELD_ENUM, CT_SAMPLE_REPEAT - 1},
    {"stack_end", offsetof(CtLocationSum, stack_end), CT_FIELD_ENUM, CT_STACK_END_COUNT - 1},
    {"value", offsetof(CtLocationSum, value), CT_FIELD_INT64},
    {"count", offsetof(CtLocationSum, count), CT_FIELD_INT64},
    {"squares", offsetof(CtLocationSum, squares), CT_FIELD_INT64},
    {0},
};

static const CtField share_fields[] = {
    {"location", offsetof(CtBlamedShare, location), CT_FIELD_ID, CT_LOCATIONS},
    {"origin", offsetof(CtBlamedShare, origin), CT_FIELD_ID, CT_LOCATIONS},
    {"function", offsetof(CtBlamedShare, function), CT_FIELD_ID, CT_FUNCTIONS},
    {"address", offsetof(CtBlamedShare, address), CT_FIELD_INT64},
    {"steps", offsetof(CtBlamedShare, steps), CT_FIELD_ENUM, CT_SHARE_STEPS},
    {"blame", offsetof(CtBlamedShare, blame), CT_FIELD_INT32},
    {"shift", offsetof(CtBlamedShare, shift), CT_FIELD_INT32},
    {0},
};

/* By the table's `part`. */
static const CtLayout layouts[] = {
    {"summaries", sizeof(CtLocationSum), sum_fields, .packed = true},
    {"summaries", sizeof(CtBlamedShare), share_fields, .packed = true},
};

static void free_summary(void *data)
{
    CtSummary *summary = data;
    if (!summary)
        return;
    g_array_unref(summary->sums);
    g_array_unref(summary->shares);
    g_free(summary);
}

static bool read_part(CtResult *result, sqlite3_stmt *statement, const CtSummary *summary)
{
    bool is_shares = sqlite3_column_int64(statement, 0) != 0;
    const CtLayout *layout = &layouts[is_shares];
    GArray *rows = is_shares ? summary->shares : summary->sums;
    const void *frame = sqlite3_column_blob(statement, 1);
    size_t size = sqlite3_column_bytes(statement, 1);
    if (!frame || ct_codec_stated_size(frame, size) > CT_PACKED_ROWS_LIMIT ||
        rows->len * layout->row_size > CT_EXPANSION_LIMIT * result->size)
        return false;
    g_autoptr(GBytes) bytes = ct_codec_expand(result->code->codec, frame, size);
    return bytes && ct_unpack_rows(layout, bytes, rows);
}

static bool is_sound(const CtResult *result, const CtSummary *summary)
{
    for (guint i = 0; i < summary->sums->len; i++) {
        const CtLocationSum *sum = &g_array_index(summary->sums, CtLocationSum, i);
        if (!(fabs(sum->value) < LARGEST_SUM && sum->squares >= 0 && sum->squares < LARGEST_SUM &&
              sum->count >= 0 && sum->count < 0x1p62))
            return false;
    }
    return summary->sums->len > 0 &&
           ct_layout_check(&layouts[0], result->stored_counts, summary->sums->data, summary->sums->len) &&
           ct_layout_check(&layouts[1], result->stored_counts, summary->shares->data, summary->shares->len);
}

static CtSummary *read_summary(CtResult *result, sqlite3_stmt *statement, CtId event)
{
    CtSummary *summary = g_new(CtSummary, 1);
    *summary =
        (CtSummary){ct_result_first_run(result)->written, g_array_new(FALSE, FALSE, sizeof(CtLocationSum)),
                    g_array_new(FALSE, FALSE, sizeof(CtBlamedShare))};
    sqlite3_bind_int64(statement, 1, event);
    sqlite3_bind_int64(statement, 2, summary->written);
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW && read_part(result, statement, summary))
        continue;
    if (status != SQLITE_DONE || !is_sound(result, summary))
        g_clear_pointer(&summary, free_summary);
    return summary;
}

const CtSummary *ct_result_summary(CtResult *result, CtId event)
{
    /* A merge has none, and a great many events. */
    if (result->code->owner != result || result->is_damaged || result->lacks_summaries)
        return NULL;
    if (!result->summaries)
        result->summaries = g_hash_table_new_full(NULL, NULL, NULL, free_summary);
    void *summary = NULL;
    if (g_hash_table_lookup_extended(result->summaries, GUINT_TO_POINTER(event), NULL, &summary))
        return summary;
    g_autoptr(sqlite3_stmt) statement = NULL;
    sqlite3_prepare_v2(
        result->database,
        "SELECT part, data FROM summaries WHERE event = ? AND written = ? AND version = '" CT_VERSION
        "' ORDER BY rowid",
        -1, &statement, NULL);
    result->lacks_summaries = !statement;
    if (statement)
        g_hash_table_insert(result->summaries, GUINT_TO_POINTER(event),
                            summary = read_summary(result, statement, event));
    return summary;
}

static bool store_part(sqlite3_stmt *statement, CtCodec *codec, int part, const GArray *rows)
{
    const CtLayout *layout = &layouts[part];
    g_autoptr(GArray) some = g_array_new(FALSE, FALSE, layout->row_size);
    g_autoptr(GString) packed = g_string_new(NULL);
    for (guint first = 0; first < rows->len; first += CT_CHUNK_ROWS) {
        g_array_append_vals(g_array_set_size(some, 0), rows->data + first * layout->row_size,
                            MIN(rows->len - first, CT_CHUNK_ROWS));
        ct_pack_rows(layout, some, g_string_truncate(packed, 0));
        g_autoptr(GBytes) frame = ct_codec_compress(codec, packed->str, packed->len);
        sqlite3_bind_int(statement, 3, part);
        sqlite3_bind_blob64(statement, 4, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame),
                            SQLITE_STATIC);
        if (sqlite3_step(statement) != SQLITE_DONE)
            return false;
        sqlite3_reset(statement);
    }
    return true;
}

void ct_summary_store(const char *path, CtId event, const CtSummary *summary)
{
    struct rlimit size;
    if (getrlimit(RLIMIT_FSIZE, &size) != 0 || size.rlim_cur != RLIM_INFINITY) /* passing it is fatal */
        return;
    /* Closing it rolls back what was not committed. */
    g_autoptr(sqlite3) database = ct_database_open_to_change(path, NULL);
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (!database ||
        sqlite3_exec(database,
                     "PRAGMA synchronous = OFF; BEGIN; CREATE TABLE IF NOT EXISTS summaries (event INTEGER, "
                     "written INTEGER, "
                     "version TEXT, part INTEGER, data BLOB)",
                     NULL, NULL, NULL) != SQLITE_OK ||
        sqlite3_prepare_v2(database, "INSERT INTO summaries VALUES (?, ?, '" CT_VERSION "', ?, ?)", -1,
                           &statement, NULL) != SQLITE_OK)
        return;
    sqlite3_bind_int64(statement, 1, event);
    sqlite3_bind_int64(statement, 2, summary->written);
    CtCodec *codec = ct_codec_new();
    if (store_part(statement, codec, 0, summary->sums) && store_part(statement, codec, 1, summary->shares))
        sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
    ct_codec_free(codec);
}
