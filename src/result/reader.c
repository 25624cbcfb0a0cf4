#include "result/reader.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/notes.h"
#include "base/order.h"
#include "base/step.h"
#include "result/database.h"
#include "result/packing.h"
#include "result/repair.h"
#include "result/upgrade.h"

#define UNKNOWN "[unknown]"

enum {
    ENTITY_LIMIT = 1 << 26, /* rows of one kind */
    NOTE_LIMIT = 10000,
    /* A small file must not cost much memory or time, so what it expands to is bounded by its size. */
    EXPANSION_LIMIT = 100,
    MEMORY_ALLOWANCE = 128 << 20,
    MEASUREMENT_ALLOWANCE = 1 << 24,
    LINE_COST = 40, /* bytes that views need to hold a line of source */
};

struct CtResult {
    char *path;
    sqlite3 *database;
    int version;   /* of the format */
    uint64_t size; /* of the file */
    uint64_t held; /* bytes expanded from it and kept */
    sqlite3_stmt *select_body;
    sqlite3_stmt *select_source;
    sqlite3_stmt *select_chunks;
    CtCodec *codec;
    GStringChunk *strings;
    GArray *rows[CT_ENTITY_COUNT]; /* indexed by id, so each starts with its placeholder */
    CtId counts[CT_ENTITY_COUNT];
    GHashTable *named_events;    /* the first CtEvent of each run and name */
    GHashTable *events_of_kinds; /* the first of each run and kind */
    GPtrArray *bodies;           /* by function; NULL until read */
    GHashTable *sources;         /* file id to GBytes, or to NULL */
    uint64_t *run_starts;        /* by run; NULL while all are 0 */
    CtId stored_events;          /* those after them are derived */
    CtEventScanner *scan_derived;
    GData *derived;
    GPtrArray *notes;
    bool is_damaged;
};

static const CtBody empty_body;

static const void *const placeholders[CT_ENTITY_COUNT] = {
    [CT_RUNS] = &(CtRun){UNKNOWN, UNKNOWN, "", "", "", "", "", .rank = -1, .exit_status = -1, .job = "",
                         .partial = ""},
    [CT_EVENTS] = &(CtEvent){.name = UNKNOWN, .encoding = "", .unit = "", .scale = 1},
    [CT_THREADS] = &(CtThread){.pid = -1, .tid = -1, .process_name = UNKNOWN, .name = UNKNOWN},
    [CT_MODULES] = &(CtModule){.path = UNKNOWN, .build_id = "", .kind = CT_MODULE_UNKNOWN, .note = ""},
    [CT_FILES] = &(CtFile){.path = UNKNOWN, .note = ""},
    [CT_FUNCTIONS] = &(CtFunction){.name = UNKNOWN, .kind = CT_FUNCTION_UNKNOWN},
    [CT_LOCATIONS] = &(CtLocation){0},
    [CT_FRAMES] = &(CtFrame){0},
    [CT_NAMES] = &(CtName){UNKNOWN},
};

static void note_damage(CtResult *result, const char *part)
{
    result->is_damaged = true;
    ct_notes_add(result->notes, "%s is damaged: some of its %s could not be read and are left out.",
                 result->path, part);
}

static void note_limit(CtResult *result, const char *part, const char *limit)
{
    result->is_damaged = true;
    ct_notes_add(result->notes, "%s is past the limit of %s, so some of its %s are left out.", result->path,
                 limit, part);
}

static bool may_hold(CtResult *result, uint64_t bytes, const char *part)
{
    if (result->held + bytes > MEMORY_ALLOWANCE + EXPANSION_LIMIT * result->size) {
        note_limit(result, part, "taking 128 MiB of memory and 100 times its size");
        return false;
    }
    result->held += bytes;
    return true;
}

static uint64_t stated_size(sqlite3_stmt *statement, int column)
{
    const void *frame = sqlite3_column_blob(statement, column);
    return ct_codec_stated_size(frame, sqlite3_column_bytes(statement, column));
}

static GBytes *expand_column(CtResult *result, sqlite3_stmt *statement, int column)
{
    const void *frame = sqlite3_column_blob(statement, column);
    return frame ? ct_codec_expand(result->codec, frame, sqlite3_column_bytes(statement, column)) : NULL;
}

static bool unpack_column(CtResult *result, sqlite3_stmt *statement, int column, const CtLayout *layout,
                          GArray *rows)
{
    if (stated_size(statement, column) > CT_PACKED_ROWS_LIMIT)
        return false;
    g_autoptr(GBytes) bytes = expand_column(result, statement, column);
    return bytes && ct_unpack_rows(layout, bytes, rows);
}

static const char *keep_text(CtResult *result, sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    bool fits = may_hold(result, sqlite3_column_bytes(statement, column), "names");
    return text && fits ? g_string_chunk_insert(result->strings, text) : "";
}

static void append_row(CtResult *result, sqlite3_stmt *statement, const CtLayout *layout, GArray *rows)
{
    g_array_set_size(rows, rows->len + 1);
    char *row = rows->data + (rows->len - 1) * layout->row_size;
    int column = 1;
    for (const CtField *field = layout->fields; field->name; field++, column++) {
        if (field->type == CT_FIELD_TEXT)
            *(const char **)(row + field->offset) = keep_text(result, statement, column);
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
    GArray *rows = result->rows[entity] = g_array_new(FALSE, TRUE, layout->row_size);
    g_array_append_vals(rows, placeholders[entity], 1);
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
            append_row(result, statement, layout, rows);
        else if (!unpack_column(result, statement, 1, layout, rows))
            break;
        if (!may_hold(result, (rows->len - before) * layout->row_size, layout->table))
            break;
    }
    /* An entity refers only to its own kind and to those before it, which are loaded. */
    result->counts[entity] = rows->len - 1;
    if (!ct_layout_check(layout, result->counts, rows->data, rows->len) || status != SQLITE_DONE)
        note_damage(result, layout->table);
    return true;
}

static void repair(CtResult *result)
{
    if (!ct_repair_events(result->rows[CT_EVENTS]))
        note_damage(result, "events");
    if (!ct_repair_frames(result->rows[CT_FRAMES]))
        note_damage(result, "frames");
    if (!ct_limit_frames(result->rows[CT_FRAMES]))
        note_limit(result, "outer frames", "65,536 calls in a stack");
}

static guint hash_event(const void *key)
{
    const CtEvent *event = key;
    return g_str_hash(event->name) + event->run * 0x9e3779b9U;
}

static gboolean events_equal(const void *left, const void *right)
{
    const CtEvent *a = left;
    const CtEvent *b = right;
    return a->run == b->run && g_str_equal(a->name, b->name);
}

static guint hash_kind(const void *key)
{
    const CtEvent *event = key;
    return event->run * CT_EVENT_KIND_COUNT + event->kind;
}

static gboolean kinds_equal(const void *left, const void *right)
{
    const CtEvent *a = left;
    const CtEvent *b = right;
    return a->run == b->run && a->kind == b->kind;
}

static void index_events(CtResult *result)
{
    g_hash_table_remove_all(result->named_events);
    g_hash_table_remove_all(result->events_of_kinds);
    for (CtId id = result->counts[CT_EVENTS]; id > 0; id--) {
        g_hash_table_add(result->named_events, (void *)ct_result_event(result, id));
        g_hash_table_add(result->events_of_kinds, (void *)ct_result_event(result, id));
    }
}

static void free_body(void *body)
{
    if (body && body != &empty_body)
        ct_body_free(body);
}

static void append_note(CtResult *result, sqlite3_stmt *statement)
{
    char *note = g_strdup(keep_text(result, statement, 0));
    g_ptr_array_add(result->notes, note);
    if (result->version == 1) {
        ct_upgrade_note(note);
        return;
    }
    uint64_t topic = sqlite3_column_int64(statement, 1);
    ct_note_set_subject(
        note, (CtSubject){topic < CT_TOPIC_COUNT ? topic : CT_TOPIC_ANY, keep_text(result, statement, 2)});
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
        note_limit(result, "notes", "10,000 notes");
    else if (status != SQLITE_DONE)
        note_damage(result, "notes");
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
        .codec = ct_codec_new(),
        .strings = g_string_chunk_new(4096),
        .bodies = g_ptr_array_new_with_free_func(free_body),
        .sources = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref),
        .named_events = g_hash_table_new(hash_event, events_equal),
        .events_of_kinds = g_hash_table_new(hash_kind, kinds_equal),
        .notes = ct_notes_new(),
    };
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
        !prepare(result, "SELECT data FROM chunks WHERE event = ? AND last_time >= ? AND first_time <= ?",
                 &result->select_chunks, error))
        return NULL;
    for (int entity = CT_RUNS + 1; entity < CT_ENTITY_COUNT; entity++)
        if (!load_entity(result, entity, error))
            return NULL;
    if (result->version == 1)
        ct_upgrade_events(result->rows[CT_EVENTS], result->notes);
    repair(result);
    index_events(result);
    result->stored_events = result->counts[CT_EVENTS];
    g_ptr_array_set_size(result->bodies, result->counts[CT_FUNCTIONS] + 1);
    return g_steal_pointer(&result);
}

void ct_result_free(CtResult *result)
{
    g_datalist_clear(&result->derived);
    g_ptr_array_unref(result->bodies);
    for (int entity = 0; entity < CT_ENTITY_COUNT; entity++)
        g_clear_pointer(&result->rows[entity], g_array_unref);
    sqlite3_finalize(result->select_body);
    sqlite3_finalize(result->select_source);
    sqlite3_finalize(result->select_chunks);
    sqlite3_close(result->database);
    ct_codec_free(result->codec);
    g_string_chunk_free(result->strings);
    g_hash_table_unref(result->sources);
    g_hash_table_unref(result->named_events);
    g_hash_table_unref(result->events_of_kinds);
    g_ptr_array_unref(result->notes);
    g_free(result->run_starts);
    g_free(result->path);
    g_free(result);
}

const char *ct_result_path(const CtResult *result)
{
    return result->path;
}

void ct_result_set_path(CtResult *result, const char *path)
{
    g_free(result->path);
    result->path = g_strdup(path);
}

const GPtrArray *ct_result_notes(const CtResult *result)
{
    return result->notes;
}

bool ct_result_is_damaged(const CtResult *result)
{
    return result->is_damaged;
}

CtId ct_result_count(const CtResult *result, CtEntity entity)
{
    return result->counts[entity];
}

const CtRun *ct_result_run(const CtResult *result, CtId id)
{
    return &g_array_index(result->rows[CT_RUNS], CtRun, id);
}

const CtRun *ct_result_first_run(const CtResult *result)
{
    return ct_result_run(result, MIN(result->counts[CT_RUNS], 1));
}

const CtEvent *ct_result_event(const CtResult *result, CtId id)
{
    return &g_array_index(result->rows[CT_EVENTS], CtEvent, id);
}

const CtThread *ct_result_thread(const CtResult *result, CtId id)
{
    return &g_array_index(result->rows[CT_THREADS], CtThread, id);
}

const CtModule *ct_result_module(const CtResult *result, CtId id)
{
    return &g_array_index(result->rows[CT_MODULES], CtModule, id);
}

const CtFile *ct_result_file(const CtResult *result, CtId id)
{
    return &g_array_index(result->rows[CT_FILES], CtFile, id);
}

const CtFunction *ct_result_function(const CtResult *result, CtId id)
{
    return &g_array_index(result->rows[CT_FUNCTIONS], CtFunction, id);
}

const CtLocation *ct_result_location(const CtResult *result, CtId id)
{
    return &g_array_index(result->rows[CT_LOCATIONS], CtLocation, id);
}

const CtFrame *ct_result_frame(const CtResult *result, CtId id)
{
    return &g_array_index(result->rows[CT_FRAMES], CtFrame, id);
}

const char *ct_result_name(const CtResult *result, CtId id)
{
    return g_array_index(result->rows[CT_NAMES], CtName, id).text;
}

CtId ct_result_derive_location(CtResult *result, const CtLocation *location)
{
    g_array_append_vals(result->rows[CT_LOCATIONS], location, 1);
    return ++result->counts[CT_LOCATIONS];
}

CtId ct_result_derive_frame(CtResult *result, const CtFrame *frame)
{
    g_array_append_vals(result->rows[CT_FRAMES], frame, 1);
    return ++result->counts[CT_FRAMES];
}

CtId ct_result_derive_function(CtResult *result, const CtFunction *function, CtId file, uint32_t line)
{
    CtFunction kept = *function;
    kept.name = g_string_chunk_insert_const(result->strings, function->name);
    g_array_append_val(result->rows[CT_FUNCTIONS], kept);
    g_autoptr(GString) packed = g_string_new(NULL);
    ct_pack_body(&(CtBody){.spans = &(CtSpan){0, file, line}, .span_count = 1}, packed);
    g_autoptr(GBytes) bytes = g_bytes_new(packed->str, packed->len);
    g_ptr_array_add(result->bodies, ct_unpack_body(bytes, result->counts[CT_FILES]));
    return ++result->counts[CT_FUNCTIONS];
}

void ct_result_derive_events(CtResult *result, const GArray *events, CtEventScanner *scan)
{
    g_array_append_vals(result->rows[CT_EVENTS], events->data, events->len);
    result->counts[CT_EVENTS] += events->len;
    result->scan_derived = scan;
    index_events(result);
}

void ct_result_set_run_start(CtResult *result, CtId run, uint64_t start)
{
    if (!result->run_starts)
        result->run_starts = g_new0(uint64_t, result->counts[CT_RUNS] + 1);
    result->run_starts[run] = start;
}

uint64_t ct_result_run_start(const CtResult *result, CtId run)
{
    return result->run_starts ? result->run_starts[run] : 0;
}

GData **ct_result_derived(CtResult *result)
{
    return &result->derived;
}

CtId ct_result_find_event(const CtResult *result, CtId run, const char *name)
{
    const CtEvent *event = g_hash_table_lookup(result->named_events, &(CtEvent){run, name});
    return event ? event - ct_result_event(result, 0) : 0;
}

CtId ct_result_event_of_kind(const CtResult *result, CtId run, CtEventKind kind)
{
    const CtEvent *event = g_hash_table_lookup(result->events_of_kinds, &(CtEvent){run, .kind = kind});
    return event ? event - ct_result_event(result, 0) : 0;
}

void ct_result_widen_to_times(CtResult *result, uint64_t *first, uint64_t *last)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (!prepare(result, "SELECT first_time, last_time, event FROM chunks", &statement, NULL))
        return;
    while (sqlite3_step(statement) == SQLITE_ROW) {
        uint64_t event = sqlite3_column_int64(statement, 2);
        CtId run = ct_result_event(result, event <= result->stored_events ? event : 0)->run;
        uint64_t start = ct_result_run_start(result, run);
        *first = MIN(*first, start + MAX(sqlite3_column_int64(statement, 0), 0));
        *last = MAX(*last, start + MAX(sqlite3_column_int64(statement, 1), 0));
    }
}

const char *ct_result_phase_name(CtResult *result, const char *label)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (!prepare(result, "SELECT name FROM phase_names WHERE label = ?", &statement, NULL))
        return NULL;
    sqlite3_bind_text(statement, 1, label, -1, SQLITE_STATIC);
    return sqlite3_step(statement) == SQLITE_ROW ? keep_text(result, statement, 0) : NULL;
}

void ct_result_each_phase_name(CtResult *result, CtPhaseNameVisitor *visit, void *data)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (prepare(result, "SELECT label, name FROM phase_names", &statement, NULL))
        while (sqlite3_step(statement) == SQLITE_ROW)
            visit(keep_text(result, statement, 0), keep_text(result, statement, 1), data);
}

/* NULL if there is no such row, or, with a note, if it is damaged. */
static GBytes *read_blob(CtResult *result, sqlite3_stmt *statement, CtId id, const char *part)
{
    sqlite3_bind_int64(statement, 1, id);
    int status = sqlite3_step(statement);
    uint64_t size = status == SQLITE_ROW ? stated_size(statement, 0) : 0;
    bool fits = size > CT_BLOB_LIMIT || may_hold(result, size, part);
    GBytes *bytes = status == SQLITE_ROW && fits ? expand_column(result, statement, 0) : NULL;
    ct_statement_rewind(statement);
    if (!bytes && fits && status != SQLITE_DONE)
        note_damage(result, part);
    return bytes;
}

const CtBody *ct_result_body(CtResult *result, CtId function)
{
    if (result->bodies->pdata[function])
        return result->bodies->pdata[function];
    g_autoptr(GBytes) bytes = read_blob(result, result->select_body, function, "function bodies");
    const CtBody *body = bytes ? ct_unpack_body(bytes, result->counts[CT_FILES]) : &empty_body;
    if (body && !ct_limit_inlines((CtInline *)body->inlines, body->inline_count))
        note_limit(result, "outer inlined calls", "1,024 nested inlined calls");
    if (!body)
        note_damage(result, "function bodies");
    return result->bodies->pdata[function] = (void *)(body ? body : &empty_body);
}

const CtSpan *ct_result_span(CtResult *result, CtId function, uint64_t address)
{
    static const CtSpan unknown;
    const CtBody *body = ct_result_body(result, function);
    uint64_t start = ct_result_function(result, function)->start;
    size_t count = address < start ? 0 : body->span_count;
    size_t low = CT_PARTITION_POINT(i, count, body->spans[i].offset <= address - start);
    return low > 0 ? &body->spans[low - 1] : &unknown;
}

static uint64_t count_lines(GBytes *text)
{
    size_t size;
    const char *bytes = g_bytes_get_data(text, &size);
    uint64_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += bytes[i] == '\n';
    return count;
}

GBytes *ct_result_source(CtResult *result, CtId file)
{
    void *text;
    if (!g_hash_table_lookup_extended(result->sources, GUINT_TO_POINTER(file), NULL, &text)) {
        text = read_blob(result, result->select_source, file, "source files");
        if (text && !may_hold(result, LINE_COST * count_lines(text), "source files"))
            g_clear_pointer(&text, g_bytes_unref);
        g_hash_table_insert(result->sources, GUINT_TO_POINTER(file), text);
    }
    return text;
}

void ct_result_scan(CtResult *result, CtId event, uint64_t from, uint64_t to, CtMeasurementVisitor *visit,
                    void *data)
{
    if (event > result->stored_events) {
        result->scan_derived(result, event, from, to, visit, data);
        return;
    }
    g_auto(CtStep) step = ct_step_begin("samples");
    uint64_t start = ct_result_run_start(result, ct_result_event(result, event)->run);
    sqlite3_stmt *statement = result->select_chunks;
    sqlite3_bind_int64(statement, 1, event);
    sqlite3_bind_int64(statement, 2, MIN(from - MIN(start, from), G_MAXINT64));
    sqlite3_bind_int64(statement, 3, MIN(to - MIN(start, to), G_MAXINT64));
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(CtMeasurement));
    bool sound = true;
    int64_t room = MEASUREMENT_ALLOWANCE + EXPANSION_LIMIT * result->size;
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW && room > 0) {
        g_array_set_size(rows, 0);
        sound &= unpack_column(result, statement, 0, &ct_measurement_layout, rows) &&
                 ct_layout_check(&ct_measurement_layout, result->counts, rows->data, rows->len);
        CtMeasurement *measurements = (CtMeasurement *)rows->data;
        for (guint i = 0; i < rows->len; i++) {
            measurements[i].event = event;
            sound &= ct_repair_measurement(&measurements[i]);
        }
        room -= rows->len ?: CT_CHUNK_ROWS;
        if (rows->len == 0)
            continue;
        ct_step_advance(&step, measurements->time,
                        ct_result_run(result, ct_result_event(result, event)->run)->duration);
        for (guint i = 0; start > 0 && i < rows->len; i++) {
            measurements[i].span = MIN(measurements[i].span, measurements[i].time);
            measurements[i].time += start;
        }
        visit(measurements, rows->len, data);
    }
    ct_statement_rewind(statement);
    if (status == SQLITE_ROW)
        note_limit(result, "measurements",
                   "16 million measurements of an event and 100 for each of its bytes");
    if (!sound || (status != SQLITE_DONE && status != SQLITE_ROW))
        note_damage(result, "measurements");
}
