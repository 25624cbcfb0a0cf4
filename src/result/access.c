/* Gives out what an open result holds, and reads its bodies and sources on first use. */
#include "result/reader.h"

#include "base/order.h"
#include "result/contents.h"
#include "result/repair.h"

enum {
    LINE_COST = 40, /* bytes that views need to hold a line of source */
};

void ct_result_free(CtResult *result)
{
    g_datalist_clear(&result->derived);
    /* What was derived from the code may refer to any result that has the code. */
    g_datalist_clear(&result->code->derived);
    for (guint id = 0; result->event_links && id < result->event_links->len; id++) {
        const CtEventSource *source = &g_array_index(result->event_links, CtEventLink, id).source;
        if (source->free)
            source->free(source->data);
    }
    if (result->code->ids_owner == result)
        result->code->ids_owner = NULL;
    ct_result_close_database(result);
    ct_code_tables_unref(result->code);
    for (int entity = 0; entity < CT_ENTITY_COUNT; entity++)
        g_clear_pointer(&result->rows[entity], g_array_unref);
    g_clear_pointer(&result->run_links, g_array_unref);
    g_clear_pointer(&result->event_links, g_array_unref);
    g_clear_pointer(&result->summaries, g_hash_table_unref);
    g_clear_pointer(&result->chunks, g_array_unref);
    g_clear_pointer(&result->phase_names, g_ptr_array_unref);
    g_clear_pointer(&result->functions, g_byte_array_unref);
    g_string_chunk_free(result->strings);
    g_ptr_array_unref(result->notes);
    g_free(result->digests);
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
    return result->rows[entity]->len - 1;
}

const CtRun *ct_result_run(const CtResult *result, CtId id)
{
    return &g_array_index(result->rows[CT_RUNS], CtRun, id);
}

const CtRun *ct_result_first_run(const CtResult *result)
{
    return ct_result_run(result, MIN(ct_result_count(result, CT_RUNS), 1));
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

bool ct_result_has_function(const CtResult *result, CtId id)
{
    const GByteArray *bits = result->functions;
    return !bits || (id / CHAR_BIT < bits->len && bits->data[id / CHAR_BIT] >> id % CHAR_BIT & 1);
}

CtId ct_result_next_event(const CtResult *result, CtId run, CtId previous)
{
    if (previous)
        return g_array_index(result->event_links, CtEventLink, previous).next;
    return run < result->run_links->len ? g_array_index(result->run_links, CtRunLinks, run).first : 0;
}

CtId ct_result_find_event(const CtResult *result, CtId run, const char *name)
{
    CtId id = ct_result_next_event(result, run, 0);
    while (id && !g_str_equal(ct_result_event(result, id)->name, name))
        id = ct_result_next_event(result, run, id);
    return id;
}

CtId ct_result_event_of_kind(const CtResult *result, CtId run, CtEventKind kind)
{
    const GArray *runs = result->run_links;
    return run < runs->len ? g_array_index(runs, CtRunLinks, run).first_of_kind[kind] : 0;
}

void ct_result_each_phase_name(CtResult *result, CtPhaseNameVisitor *visit, void *data)
{
    for (guint i = 0; result->phase_names && i < result->phase_names->len; i += 2)
        visit(result->phase_names->pdata[i], result->phase_names->pdata[i + 1], data);
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (result->database)
        sqlite3_prepare_v2(result->database, "SELECT label, name FROM phase_names", -1, &statement, NULL);
    while (statement && sqlite3_step(statement) == SQLITE_ROW)
        visit(ct_result_keep_text(result, result->strings, statement, 0),
              ct_result_keep_text(result, result->strings, statement, 1), data);
}

typedef struct {
    const char *label;
    const char *name;
} PhaseName;

static void match_label(const char *label, const char *name, void *data)
{
    PhaseName *sought = data;
    if (!sought->name && g_str_equal(label, sought->label))
        sought->name = name;
}

const char *ct_result_phase_name(CtResult *result, const char *label)
{
    PhaseName sought = {label};
    ct_result_each_phase_name(result, match_label, &sought);
    return sought.name;
}

/* NULL, with a note, if it is damaged. */
static GBytes *expand(CtResult *result, const void *frame, size_t size, const char *part)
{
    uint64_t expanded = ct_codec_stated_size(frame, size);
    if (expanded <= CT_BLOB_LIMIT && !ct_result_may_hold(result, expanded, part))
        return NULL;
    GBytes *bytes = frame ? ct_codec_expand(result->code->codec, frame, size) : NULL;
    if (!bytes)
        ct_result_note_damage(result, part);
    return bytes;
}

/* Likewise, and NULL if there is no such row. */
static GBytes *read_blob(CtResult *result, sqlite3_stmt *statement, CtId id, const char *part)
{
    sqlite3_bind_int64(statement, 1, id);
    int status = sqlite3_step(statement);
    const void *frame = status == SQLITE_ROW ? sqlite3_column_blob(statement, 0) : NULL;
    size_t size = frame ? sqlite3_column_bytes(statement, 0) : 0;
    GBytes *bytes = status == SQLITE_DONE ? NULL : expand(result, frame, size, part);
    ct_statement_rewind(statement);
    return bytes;
}

static const CtBody *read_body(CtResult *result, CtId function)
{
    g_autoptr(GBytes) bytes = read_blob(result, result->select_body, function, "function bodies");
    const CtBody *body = bytes ? ct_unpack_body(bytes, ct_result_count(result, CT_FILES)) : &ct_empty_body;
    if (body && !ct_limit_inlines((CtInline *)body->inlines, body->inline_count))
        ct_result_note_limit(result, "outer inlined calls", "1,024 nested inlined calls");
    if (!body)
        ct_result_note_damage(result, "function bodies");
    return body ?: &ct_empty_body;
}

const CtBody *ct_result_body(CtResult *result, CtId function)
{
    void **body = &result->code->bodies->pdata[function];
    if (!*body)
        *body = (void *)read_body(result->code->owner, function);
    return *body;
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

static GBytes *read_source(CtResult *result, CtId file)
{
    const CtCodeTables *code = result->code;
    if (code->owner)
        return read_blob(code->owner, code->owner->select_source, file, "source files");
    const CtSpooled *spooled = &g_array_index(code->source_frames, CtSpooled, file);
    if (spooled->size == 0)
        return NULL;
    g_autoptr(GBytes) frame = ct_spool_read(code->spool, spooled);
    return expand(result, frame ? g_bytes_get_data(frame, NULL) : NULL, frame ? spooled->size : 0,
                  "source files");
}

GBytes *ct_result_source(CtResult *result, CtId file)
{
    void *text;
    if (!g_hash_table_lookup_extended(result->code->sources, GUINT_TO_POINTER(file), NULL, &text)) {
        text = read_source(result, file);
        if (text && !ct_result_may_hold(result, LINE_COST * count_lines(text), "source files"))
            g_clear_pointer(&text, g_bytes_unref);
        g_hash_table_insert(result->code->sources, GUINT_TO_POINTER(file), text);
    }
    return text;
}
