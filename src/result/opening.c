/* Opens a result, and reads all but its bodies, sources and measurements. */
#include <inttypes.h>

#include "base/error.h"
#include "base/notes.h"
#include "result/columns.h"
#include "result/contents.h"
#include "result/database.h"
#include "result/repair.h"
#include "result/upgrade.h"

enum {
    ENTITY_LIMIT = 1 << 26, /* rows of one kind */
    NOTE_LIMIT = 10000,
};

static bool unpack_row(CtResult *result, sqlite3_stmt *statement, const CtLayout *layout, GArray *rows)
{
    const void *frame = sqlite3_column_blob(statement, 1);
    size_t size = sqlite3_column_bytes(statement, 1);
    if (!frame || ct_codec_stated_size(frame, size) > CT_PACKED_ROWS_LIMIT)
        return false;
    g_autoptr(GBytes) bytes = ct_codec_expand(result->code->codec, frame, size);
    return bytes && ct_unpack_rows(layout, bytes, rows);
}

static void append_row(CtResult *result, sqlite3_stmt *statement, CtEntity entity)
{
    const CtLayout *layout = &ct_entity_layouts[entity];
    GStringChunk *strings = ct_entity_is_code(entity) ? result->code->strings : result->strings;
    GArray *rows = result->rows[entity];
    g_array_set_size(rows, rows->len + 1);
    char *row = rows->data + (rows->len - 1) * layout->row_size;
    int column = 1;
    for (const CtField *field = layout->fields; field->name; field++, column++) {
        if (field->type == CT_FIELD_TEXT)
            *(const char **)(row + field->offset) = ct_result_keep_text(result, strings, statement, column);
        else if (field->type == CT_FIELD_REAL)
            *(double *)(row + field->offset) = sqlite3_column_double(statement, column);
        else
            ct_field_set(field, sqlite3_column_int64(statement, column), row);
    }
}

static bool prepare(CtResult *result, const char *sql, sqlite3_stmt **statement, GError **error)
{
    return sqlite3_prepare_v2(result->database, sql, -1, statement, NULL) == SQLITE_OK ||
           ct_fail(error, CT_ERROR_INPUT, "%s is damaged (%s). If it is a copy, copy it again.", result->path,
                   sqlite3_errmsg(result->database));
}

static bool load_entity(CtResult *result, CtEntity entity, GError **error)
{
    const CtLayout *layout = &ct_entity_layouts[entity];
    GArray *rows = result->rows[entity] = ct_rows_new(entity);
    if (layout->since > result->version)
        return true;
    g_autofree char *sql = layout->packed
                               ? g_strdup_printf("SELECT id, data FROM %s ORDER BY id", layout->table)
                               : ct_schema_select_sql(layout, result->version);
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (!prepare(result, sql, &statement, error))
        return false;

    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW &&
           sqlite3_column_int64(statement, 0) == rows->len) {
        if (rows->len > ENTITY_LIMIT)
            return ct_fail(error, CT_ERROR_INPUT, "%s holds more than %d %s, which is the limit.",
                           result->path, ENTITY_LIMIT, layout->table);
        guint before = rows->len;
        if (!layout->packed)
            append_row(result, statement, entity);
        else if (!unpack_row(result, statement, layout, rows))
            break;
        if (!ct_result_may_hold(result, (rows->len - before) * layout->row_size, layout->table))
            break;
    }
    /* An entity refers only to its own kind and to those before it, which are loaded. */
    result->stored_counts[entity] = rows->len - 1;
    if (!ct_layout_check(layout, result->stored_counts, rows->data, rows->len) || status != SQLITE_DONE)
        ct_result_note_damage(result, layout->table);
    return true;
}

static void repair(CtResult *result)
{
    if (!ct_repair_events(result->rows[CT_EVENTS]))
        ct_result_note_damage(result, "events");
    if (!ct_repair_frames(result->rows[CT_FRAMES]))
        ct_result_note_damage(result, "frames");
    if (!ct_limit_frames(result->rows[CT_FRAMES]))
        ct_result_note_limit(result, "outer frames", "65,536 calls in a stack");
}

static void append_note(CtResult *result, sqlite3_stmt *statement)
{
    char *note = g_strdup(ct_result_keep_text(result, result->strings, statement, 0));
    g_ptr_array_add(result->notes, note);
    if (result->version == 1) {
        ct_upgrade_note(note);
        return;
    }
    uint64_t topic = sqlite3_column_int64(statement, 1);
    ct_note_set_subject(note, (CtSubject){topic < CT_TOPIC_COUNT ? topic : CT_TOPIC_ANY,
                                          ct_result_keep_text(result, result->strings, statement, 2)});
}

static bool load_notes(CtResult *result, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    const char *sql =
        result->version == 1 ? "SELECT text FROM notes" : "SELECT text, topic, events FROM notes";
    if (!prepare(result, sql, &statement, error))
        return false;
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW && result->notes->len < NOTE_LIMIT)
        append_note(result, statement);
    if (status == SQLITE_ROW)
        ct_result_note_limit(result, "notes", "10,000 notes");
    else if (status != SQLITE_DONE)
        ct_result_note_damage(result, "notes");
    return true;
}

CtResult *ct_result_open_runs(const char *path, GError **error)
{
    CtFileSize size;
    sqlite3 *database = ct_database_open(path, &size, error);
    if (!database)
        return NULL;
    g_autoptr(CtResult) result = g_new(CtResult, 1);
    *result = (CtResult){
        .path = g_strdup(path),
        .database = database,
        .version = ct_database_version(database),
        .size = size.size,
        .is_damaged = size.size < size.stated_size,
        .strings = g_string_chunk_new(1024),
        .code = ct_code_tables_new(),
        .notes = ct_notes_new(),
    };
    result->code->owner = result;
    if (result->is_damaged)
        ct_notes_add(result->notes,
                     "%s is cut off at offset %" PRIu64 " of %" PRIu64
                     ", and this is what it still holds. If it is a copy, copy it again.",
                     path, size.size, size.stated_size);
    if (!load_notes(result, error) || !load_entity(result, CT_RUNS, error))
        return NULL;
    if (result->version == 1)
        ct_upgrade_runs(result->rows[CT_RUNS], result->notes, result->strings);
    return g_steal_pointer(&result);
}

CtResult *ct_result_open(const char *path, GError **error)
{
    g_autoptr(CtResult) result = ct_result_open_runs(path, error);
    if (!result || !prepare(result, "SELECT data FROM bodies WHERE id = ?", &result->select_body, error) ||
        !prepare(result, "SELECT data FROM sources WHERE id = ?", &result->select_source, error) ||
        !prepare(result, CT_SELECT_CHUNKS, &result->select_chunks, error))
        return NULL;
    for (int entity = CT_RUNS + 1; entity < CT_ENTITY_COUNT; entity++)
        if (!load_entity(result, entity, error))
            return NULL;
    if (result->version == 1)
        ct_upgrade_events(result->rows[CT_EVENTS], result->notes);
    repair(result);
    ct_result_link_events(result);
    g_ptr_array_set_size(result->code->bodies, (int)result->rows[CT_FUNCTIONS]->len);
    return g_steal_pointer(&result);
}
