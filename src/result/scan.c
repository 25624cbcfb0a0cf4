/* Streams measurements out of chunks, in strips that stay in the CPU's nearest cache. */
#include "base/order.h"
#include "base/step.h"
#include "result/columns.h"
#include "result/contents.h"
#include "result/repair.h"

enum {
    STRIP_ROWS = 256,
    MEASUREMENT_ALLOWANCE = 1 << 24,
};

typedef struct {
    CtResult *result;
    CtId event;
    CtMembers ignored;
    CtStripVisitor *visit;
    void *data;
    CtStep *step;
    uint64_t start;                   /* of the run */
    const CtId *ids[CT_ENTITY_COUNT]; /* what the file's have become, or NULL if they stay */
    int64_t room;                     /* for more measurements */
    GBytes *held;                     /* the frame to visit once the next is known, or NULL */
    bool may_pass_extent_limit;
    bool is_sound;
} Scan;

/* The shared ids of the file's locations and frames, each from id 0. NULL if they cannot be read. */
static GBytes *shared_ids(const CtResult *result)
{
    CtCodeTables *code = result->code;
    if (code->ids_owner == result)
        return g_bytes_ref(code->ids);
    g_autoptr(GBytes) frame = ct_spool_read(code->spool, &result->ids);
    GBytes *changes =
        frame ? ct_codec_expand(code->codec, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame)) : NULL;
    if (!changes)
        return NULL;
    size_t size;
    CtId *ids = g_bytes_unref_to_data(changes, &size);
    for (size_t i = 1; i < size / sizeof *ids; i++)
        ids[i] += ids[i - 1];
    g_clear_pointer(&code->ids, g_bytes_unref);
    code->ids_owner = result;
    return g_bytes_ref(code->ids = g_bytes_new_take(ids, size));
}

/* Stores the values of a field of 32 bits, which an id or an enum is. Gives the bits that any of them has. */
static uint64_t store_narrow(Scan *scan, const CtField *field, const uint64_t *values, size_t count,
                             CtMeasurement *strip)
{
    bool is_id = field->type == CT_FIELD_ID;
    uint32_t last = is_id                          ? scan->result->stored_counts[field->range]
                    : field->type == CT_FIELD_ENUM ? field->range
                                                   : G_MAXUINT32;
    const CtId *ids = is_id ? scan->ids[field->range] : NULL;
    char *at = (char *)strip + field->offset;
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++, at += sizeof *strip) {
        uint32_t value = (uint32_t)values[i];
        if (G_UNLIKELY(value > last)) {
            value = 0;
            scan->is_sound = false;
        }
        bits |= value;
        *(uint32_t *)at = ids ? ids[value] : value;
    }
    return bits;
}

static void store(Scan *scan, const CtField *field, uint64_t *values, size_t count, CtMeasurement *strip)
{
    if (field->type != CT_FIELD_INT64) {
        uint64_t bits = store_narrow(scan, field, values, count, strip);
        scan->may_pass_extent_limit |=
            field->offset == offsetof(CtMeasurement, extent) && bits >= CT_EXTENT_LIMIT;
        return;
    }
    /* The times come first. No span reaches back before its run began. */
    for (size_t i = 0; scan->start && field->offset == offsetof(CtMeasurement, time) && i < count; i++)
        values[i] += scan->start;
    for (size_t i = 0; scan->start && field->offset == offsetof(CtMeasurement, span) && i < count; i++)
        values[i] = MIN(values[i], strip[i].time - scan->start);
    ct_field_set_all(field, values, count, strip, sizeof *strip);
}

/* Most columns keep one value for long, and the strip then has it already. `steady` are the members of which
 * the strip has one value; it gives them anew. */
static CtMembers fill_strip(Scan *scan, CtPackedColumns *packed, CtMembers steady, size_t count,
                            CtMeasurement *strip)
{
    uint64_t values[STRIP_ROWS];
    for (CtPackedColumn *column = packed->columns; column < packed->columns + packed->count; column++) {
        CtMembers member = CT_MEMBER_AT(column->field->offset);
        bool repeats = ct_packed_column_skip_repeats(column, count);
        if (repeats && steady & member)
            continue;
        if (repeats)
            for (size_t i = 0; i < count; i++)
                values[i] = column->value;
        else
            ct_packed_column_read(column, count, values);
        store(scan, column->field, values, count, strip);
        steady = repeats || column->is_constant ? steady | member : steady & ~member;
        if (scan->start && (member == CT_MEMBER(time) || !(steady & CT_MEMBER(time))))
            steady &= ~CT_MEMBER(span);
    }
    return steady;
}

/* A span means nothing without its time, on which it also depends. */
static void keep_wanted_columns(const Scan *scan, CtPackedColumns *packed)
{
    CtMembers present = 0;
    for (size_t i = 0; i < packed->count; i++)
        present |= CT_MEMBER_AT(packed->columns[i].field->offset);
    CtMembers wanted = present & ~scan->ignored;
    wanted |= wanted & CT_MEMBER(span) ? CT_MEMBER(time) : 0;
    size_t kept = 0;
    for (size_t i = 0; i < packed->count; i++)
        if (wanted & CT_MEMBER_AT(packed->columns[i].field->offset))
            packed->columns[kept++] = packed->columns[i];
    packed->count = kept;
}

/* Leaves out what no translator can have counted. */
static void visit_strip(Scan *scan, const CtMeasurement *strip, size_t count, CtMembers varying)
{
    for (size_t start = 0, end; start < count; start = end + 1) {
        for (end = scan->may_pass_extent_limit ? start : count;
             end < count && strip[end].extent <= CT_EXTENT_LIMIT;)
            end++;
        scan->is_sound &= end == count;
        if (end > start)
            scan->visit(strip + start, end - start, varying, scan->data);
    }
}

static void visit_held(Scan *scan, GBytes *next)
{
    g_autoptr(GBytes) frame = g_steal_pointer(&scan->held);
    g_autoptr(CtChunk) chunk = ct_read_ahead_unpack(scan->result->code->ahead, frame, next);
    CtPackedColumns packed = chunk->columns;
    if (packed.rows == 0) {
        scan->is_sound = false;
        scan->room -= CT_CHUNK_ROWS;
        return;
    }
    scan->room -= (int64_t)packed.rows;
    keep_wanted_columns(scan, &packed);
    CtMeasurement strip[STRIP_ROWS];
    memset(strip, 0, MIN(packed.rows, STRIP_ROWS) * sizeof *strip);
    for (size_t i = 0; i < MIN(packed.rows, STRIP_ROWS); i++) {
        strip[i].event = scan->event;
        strip[i].time = scan->start;
    }
    CtMembers steady = ~(CtMembers)0; /* at 0, as each column starts */
    for (size_t done = 0; done < packed.rows; done += STRIP_ROWS) {
        size_t count = MIN(packed.rows - done, STRIP_ROWS);
        steady = fill_strip(scan, &packed, steady, count, strip);
        visit_strip(scan, strip, count, ~steady);
    }
}

/* Takes the frame. False if there is no room for it. */
static bool offer(Scan *scan, GBytes *frame)
{
    if (scan->held)
        visit_held(scan, frame);
    if (scan->room <= 0)
        g_clear_pointer(&frame, g_bytes_unref);
    scan->held = frame;
    return frame != NULL;
}

static GBytes *stored_frame(sqlite3_stmt *statement)
{
    const void *frame = sqlite3_column_blob(statement, 0);
    return g_bytes_new(frame, frame ? sqlite3_column_bytes(statement, 0) : 0);
}

static GBytes *spooled_frame(const CtResult *result, const CtSpooledChunk *chunk)
{
    return ct_spool_read(result->code->spool, &chunk->frame) ?: g_bytes_new(NULL, 0);
}

static guint first_spooled(const CtResult *result, CtId event)
{
    return CT_PARTITION_POINT(i, result->chunks->len,
                              g_array_index(result->chunks, CtSpooledChunk, i).event < event);
}

/* Views go through the ranks in order, so this is the same event's first frame in the next. NULL if there is
 * none. */
static GBytes *likely_next_frame(const Scan *scan)
{
    const CtResult *result = scan->result;
    CtId run = ct_result_event(result, scan->event)->run;
    CtId place = scan->event - ct_result_next_event(result, run, 0);
    if (run++ >= ct_result_count(result, CT_RUNS)) {
        result = result->next;
        run = 1;
    }
    if (!result)
        return NULL;
    CtId event = ct_result_next_event(result, run, 0) + place;
    if (!result->database) {
        guint at = first_spooled(result, event);
        return at < result->chunks->len
                   ? spooled_frame(result, &g_array_index(result->chunks, CtSpooledChunk, at))
                   : NULL;
    }
    sqlite3_stmt *statement = result->select_chunks;
    sqlite3_bind_int64(statement, 1, event);
    GBytes *frame = sqlite3_step(statement) == SQLITE_ROW ? stored_frame(statement) : NULL;
    ct_statement_rewind(statement);
    return frame;
}

static void advance(const Scan *scan, int64_t time)
{
    const CtResult *result = scan->result;
    uint64_t duration = ct_result_run(result, ct_result_event(result, scan->event)->run)->duration;
    ct_step_advance(scan->step, (double)time, (double)duration);
}

/* These two give whether they came to the end before the room did. */
static bool scan_file(Scan *scan, int64_t from, int64_t to)
{
    sqlite3_stmt *statement = g_steal_pointer(&scan->result->select_chunks);
    /* A visitor may scan too, and then finds the statement gone. */
    if (!statement)
        sqlite3_prepare_v2(scan->result->database, CT_SELECT_CHUNKS, -1, &statement, NULL);
    sqlite3_bind_int64(statement, 1, scan->event);
    sqlite3_bind_int64(statement, 2, from);
    sqlite3_bind_int64(statement, 3, to);
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW && offer(scan, stored_frame(statement)))
        advance(scan, sqlite3_column_int64(statement, 1));
    ct_statement_rewind(statement);
    sqlite3_finalize(scan->result->select_chunks);
    scan->result->select_chunks = statement;
    scan->is_sound &= status == SQLITE_DONE || status == SQLITE_ROW;
    return status != SQLITE_ROW;
}

static bool scan_spool(Scan *scan, int64_t from, int64_t to)
{
    const CtSpooledChunk *chunks = (const CtSpooledChunk *)scan->result->chunks->data;
    guint count = scan->result->chunks->len;
    for (guint at = first_spooled(scan->result, scan->event); at < count && chunks[at].event == scan->event;
         at++) {
        if (chunks[at].last_time < from || chunks[at].first_time > to)
            continue;
        if (!offer(scan, spooled_frame(scan->result, &chunks[at])))
            return false;
        advance(scan, chunks[at].first_time);
    }
    return true;
}

/* Lets one kind of visitor stand for the other. */
typedef struct {
    CtMeasurementVisitor *visit;
    CtStripVisitor *visit_strip;
    void *data;
} Relay;

static void relay_as_strip(const CtMeasurement *measurements, size_t count, void *data)
{
    const Relay *relay = data;
    relay->visit_strip(measurements, count, ~(CtMembers)0, relay->data);
}

static void relay_strip(const CtMeasurement *measurements, size_t count, CtMembers varying G_GNUC_UNUSED,
                        void *data)
{
    const Relay *relay = data;
    relay->visit(measurements, count, relay->data);
}

void ct_result_scan_ignoring(CtResult *result, CtId event, uint64_t from, uint64_t to, CtMembers ignored,
                             CtStripVisitor *visit, void *data)
{
    const CtEventSource source = g_array_index(result->event_links, CtEventLink, event).source;
    if (source.scan) {
        source.scan(from, to, ignored, relay_as_strip, &(Relay){NULL, visit, data}, source.data);
        return;
    }
    g_auto(CtStep) step = ct_step_begin("samples");
    uint64_t start = ct_result_run_start(result, ct_result_event(result, event)->run);
    from -= MIN(start, from);
    to -= MIN(start, to);
    Scan scan = {result, event, ignored, visit, data, &step, start, .is_sound = true};
    scan.room = MEASUREMENT_ALLOWANCE + CT_EXPANSION_LIMIT * (int64_t)result->size;
    g_autoptr(GBytes) ids = result->ids.size ? shared_ids(result) : NULL;
    if (ids) {
        scan.ids[CT_LOCATIONS] = g_bytes_get_data(ids, NULL);
        scan.ids[CT_FRAMES] = scan.ids[CT_LOCATIONS] + result->stored_counts[CT_LOCATIONS] + 1;
    }
    if (result->ids.size && !ids)
        scan.is_sound = false;
    else if (!(result->database ? scan_file : scan_spool)(&scan, MIN(from, G_MAXINT64), MIN(to, G_MAXINT64)))
        ct_result_note_limit(result, "measurements",
                             "16 million measurements of an event and 100 for each of its bytes");
    if (scan.held) {
        g_autoptr(GBytes) next = ct_read_ahead_pays(scan.held) ? likely_next_frame(&scan) : NULL;
        visit_held(&scan, next);
    }
    if (!scan.is_sound)
        ct_result_note_damage(result, "measurements");
}

void ct_result_scan(CtResult *result, CtId event, uint64_t from, uint64_t to, CtMeasurementVisitor *visit,
                    void *data)
{
    ct_result_scan_ignoring(result, event, from, to, 0, relay_strip, &(Relay){visit, NULL, data});
}

static void widen(const CtResult *result, const CtSpooledChunk *chunk, uint64_t *first, uint64_t *last)
{
    CtId event = (uint64_t)chunk->event <= result->stored_counts[CT_EVENTS] ? chunk->event : 0;
    uint64_t start = ct_result_run_start(result, ct_result_event(result, event)->run);
    *first = MIN(*first, start + MAX(chunk->first_time, 0));
    *last = MAX(*last, start + MAX(chunk->last_time, 0));
}

void ct_result_widen_to_times(CtResult *result, uint64_t *first, uint64_t *last)
{
    for (guint i = 0; result->chunks && i < result->chunks->len; i++)
        widen(result, &g_array_index(result->chunks, CtSpooledChunk, i), first, last);
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (result->database)
        sqlite3_prepare_v2(result->database, "SELECT event, first_time, last_time FROM chunks", -1,
                           &statement, NULL);
    while (statement && sqlite3_step(statement) == SQLITE_ROW)
        widen(result,
              &(CtSpooledChunk){sqlite3_column_int64(statement, 0), sqlite3_column_int64(statement, 1),
                                sqlite3_column_int64(statement, 2)},
              first, last);
}
