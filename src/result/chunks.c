#include "result/chunks.h"

#include "result/columns.h"
#include "result/summing.h"

enum {
    /* Summing so many rows takes long enough to wait until several commits have repeated them. */
    MANY_ROWS = 100000,
    COMMITS_BETWEEN_LARGE_SUMS = 8,
    SMALL_CHUNK = 1000, /* bytes */
    COMMITS_BETWEEN_JOINS = 16,
    MOST_JOINED_EVENTS = 100, /* a merge has more, and nothing to gain */
    MOST_TIDIED_ROWS = 500000,
};

/* How far an event that is kept summed has grown since it last was. */
typedef struct {
    CtId event;
    uint64_t summed_rows;
    unsigned commits;
    GArray *settled; /* the unwritten measurements of threads that have ended */
} Growth;

struct CtChunks {
    CtConnection *connection;
    GPtrArray *measurements; /* the unwritten ones, a GArray for each event */
    GArray *stored_rows;     /* uint64_t, for each event */
    GArray *growths;
    GArray *has_ended; /* bool, for each thread */
    int64_t count;
    unsigned commits;
    CtId tidied_events;
};

CtChunks *ct_chunks_new(CtConnection *connection)
{
    CtChunks *chunks = g_new(CtChunks, 1);
    *chunks = (CtChunks){
        .connection = connection,
        .measurements = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
        .stored_rows = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
        .growths = g_array_new(FALSE, FALSE, sizeof(Growth)),
        .has_ended = g_array_new(FALSE, TRUE, sizeof(bool)),
    };
    return chunks;
}

void ct_chunks_free(CtChunks *chunks)
{
    g_ptr_array_unref(chunks->measurements);
    g_array_unref(chunks->stored_rows);
    for (guint i = 0; i < chunks->growths->len; i++)
        g_array_unref(g_array_index(chunks->growths, Growth, i).settled);
    g_array_unref(chunks->growths);
    g_array_unref(chunks->has_ended);
    g_free(chunks);
}

/* A settled chunk has a negative rowid, and is never taken back. */
static void store_chunk(CtChunks *chunks, CtId event, GArray *rows, bool is_settled)
{
    uint64_t first_time = G_MAXINT64;
    uint64_t last_time = 0;
    for (guint i = 0; i < rows->len; i++) {
        const CtMeasurement *row = &g_array_index(rows, CtMeasurement, i);
        first_time = MIN(first_time, row->time - MIN(row->span, row->time));
        last_time = MAX(last_time, row->time);
    }
    chunks->count++;
    const int64_t numbers[] = {is_settled ? -chunks->count : chunks->count, event, first_time,
                               MIN(last_time, G_MAXINT64)};
    ct_connection_store_rows(
        chunks->connection,
        "INSERT INTO chunks (rowid, event, first_time, last_time, data) VALUES (?, ?, ?, ?, ?)", numbers,
        G_N_ELEMENTS(numbers), &ct_measurement_layout, rows);
}

static void flush_measurements(CtChunks *chunks, CtId event)
{
    GArray *rows = chunks->measurements->pdata[event - 1];
    g_array_index(chunks->stored_rows, uint64_t, event - 1) += rows->len;
    store_chunk(chunks, event, rows, false);
}

typedef void RowsVisitor(const CtMeasurement *rows, size_t count, void *data);

/* Takes the event's chunks that are shorter than `size` out of the file again. */
static void take_back(CtChunks *chunks, CtId event, int size, RowsVisitor *visit, void *data)
{
    sqlite3_stmt *statement = ct_connection_prepare(
        chunks->connection,
        "DELETE FROM chunks WHERE event = ? AND rowid > 0 AND length(data) < ? RETURNING data");
    if (!statement)
        return;
    sqlite3_bind_int64(statement, 1, event);
    sqlite3_bind_int(statement, 2, size);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(CtMeasurement));
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        const void *frame = sqlite3_column_blob(statement, 0);
        g_autoptr(GBytes) bytes =
            ct_codec_expand(chunks->connection->codec, frame, sqlite3_column_bytes(statement, 0));
        if (!bytes || !ct_unpack_rows(&ct_measurement_layout, bytes, g_array_set_size(rows, 0)))
            break;
        visit((const CtMeasurement *)rows->data, rows->len, data);
    }
    ct_connection_check(chunks->connection, status);
    sqlite3_reset(statement);
}

static void append_rows(const CtMeasurement *rows, size_t count, void *array)
{
    g_array_append_vals(array, rows, count);
}

/* A quiet event's chunk for each second is mostly overhead, which would grow with the run. */
static void join_chunks_below(CtChunks *chunks, CtId event, int size)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(CtMeasurement));
    take_back(chunks, event, size, append_rows, rows);
    g_array_index(chunks->stored_rows, uint64_t, event - 1) -= rows->len;
    for (guint i = 0; i < rows->len; i++) {
        g_array_index(rows, CtMeasurement, i).event = event;
        ct_chunks_add(chunks, &g_array_index(rows, CtMeasurement, i));
    }
    flush_measurements(chunks, event);
}

static void sum_rows(const CtMeasurement *rows, size_t count, void *summing)
{
    ct_summing_add(summing, rows, count);
}

static void sum_chunks(CtChunks *chunks, Growth *growth)
{
    uint64_t *stored = &g_array_index(chunks->stored_rows, uint64_t, growth->event - 1);
    g_autoptr(CtSumming) summing = ct_summing_new();
    take_back(chunks, growth->event, G_MAXINT, sum_rows, summing);
    *stored = 0;
    for (CtMeasurement sum; ct_summing_next(summing, &sum);) {
        sum.event = growth->event;
        ct_chunks_add(chunks, &sum);
    }
    flush_measurements(chunks, growth->event);
    *growth = (Growth){growth->event, *stored, .settled = growth->settled};
}

static void sum_if_grown(CtChunks *chunks, Growth *growth)
{
    uint64_t stored = g_array_index(chunks->stored_rows, uint64_t, growth->event - 1);
    growth->commits++;
    if (stored > 2 * growth->summed_rows &&
        growth->commits >= (stored > MANY_ROWS ? COMMITS_BETWEEN_LARGE_SUMS : 2))
        sum_chunks(chunks, growth);
}

static Growth *growth_of(const CtChunks *chunks, CtId event)
{
    for (guint i = 0; i < chunks->growths->len; i++)
        if (g_array_index(chunks->growths, Growth, i).event == event)
            return &g_array_index(chunks->growths, Growth, i);
    return NULL;
}

void ct_chunks_tidy(CtChunks *chunks)
{
    for (; chunks->tidied_events < chunks->measurements->len; chunks->tidied_events++) {
        CtId event = chunks->tidied_events + 1;
        if (g_array_index(chunks->stored_rows, uint64_t, event - 1) == 0)
            continue;
        flush_measurements(chunks, event);
        uint64_t stored = g_array_index(chunks->stored_rows, uint64_t, event - 1);
        Growth *growth = growth_of(chunks, event);
        if (growth && stored > growth->summed_rows && stored <= MOST_TIDIED_ROWS)
            sum_chunks(chunks, growth);
        else if (!growth && stored <= CT_CHUNK_ROWS)
            join_chunks_below(chunks, event, G_MAXINT);
    }
}

void ct_chunks_flush(CtChunks *chunks)
{
    for (CtId event = 1; event <= chunks->measurements->len; event++) {
        flush_measurements(chunks, event);
        /* A merge has thousands of events, whose buffers are not needed again. */
        g_free(g_array_steal(chunks->measurements->pdata[event - 1], NULL));
    }
    if (++chunks->commits % COMMITS_BETWEEN_JOINS == 0 && chunks->measurements->len <= MOST_JOINED_EVENTS)
        for (CtId event = 1; event <= chunks->measurements->len; event++)
            join_chunks_below(chunks, event, SMALL_CHUNK);
    for (guint i = 0; i < chunks->growths->len; i++) {
        Growth *growth = &g_array_index(chunks->growths, Growth, i);
        sum_if_grown(chunks, growth);
        store_chunk(chunks, growth->event, growth->settled, true);
    }
}

void ct_chunks_add_event(CtChunks *chunks)
{
    g_ptr_array_add(chunks->measurements, g_array_new(FALSE, FALSE, sizeof(CtMeasurement)));
    g_array_set_size(chunks->stored_rows, chunks->measurements->len);
}

void ct_chunks_keep_summed(CtChunks *chunks, CtId event)
{
    g_array_append_vals(chunks->growths,
                        &(Growth){event, .settled = g_array_new(FALSE, FALSE, sizeof(CtMeasurement))}, 1);
}

void ct_chunks_end_thread(CtChunks *chunks, CtId thread)
{
    g_array_set_size(chunks->has_ended, MAX(chunks->has_ended->len, thread + 1));
    g_array_index(chunks->has_ended, bool, thread) = true;
}

/* False unless it is of an event that is kept summed and a thread that has ended. */
static bool settle(CtChunks *chunks, const CtMeasurement *measurement)
{
    if (measurement->thread >= chunks->has_ended->len ||
        !g_array_index(chunks->has_ended, bool, measurement->thread))
        return false;
    const Growth *growth = growth_of(chunks, measurement->event);
    if (growth && g_array_append_vals(growth->settled, measurement, 1)->len == CT_CHUNK_ROWS)
        store_chunk(chunks, growth->event, growth->settled, true);
    return growth != NULL;
}

void ct_chunks_add(CtChunks *chunks, const CtMeasurement *measurement)
{
    if (settle(chunks, measurement))
        return;
    GArray *rows = chunks->measurements->pdata[measurement->event - 1];
    g_array_append_vals(rows, measurement, 1);
    if (rows->len == CT_CHUNK_ROWS)
        flush_measurements(chunks, measurement->event);
}
