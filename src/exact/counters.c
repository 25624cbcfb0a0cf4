#include "exact/counters.h"

#include "base/cursor.h"

enum {
    PAGE_COUNTERS = CT_PAGE_SIZE / sizeof(uint64_t),
    /* A running thread adds to its log while it is being copied, but far more slowly. */
    FETCH_ROUNDS = 4,
    LARGE_BACKLOG = 1 << 20, /* whose pages the log will seldom need again */
};

struct CtCounters {
    const CtSharedMemory *memory;
    CtThreadHeader *header;
    uint64_t fetched; /* bytes of the log, ever */
    GByteArray *records;
    size_t position; /* in those */
    GArray *misses;
};

CtCounters *ct_counters_new(const CtSharedMemory *memory, CtThreadHeader *header)
{
    CtCounters *counters = g_new(CtCounters, 1);
    *counters = (CtCounters){memory, header, 0, g_byte_array_new(),
                             .misses = g_array_new(false, false, sizeof(CtMissEntry))};
    return counters;
}

void ct_counters_free(CtCounters *counters)
{
    g_byte_array_unref(counters->records);
    g_array_unref(counters->misses);
    g_free(counters);
}

static uint64_t read_written(const CtCounters *counters)
{
    return __atomic_load_n(&counters->header->log.written, __ATOMIC_SEQ_CST);
}

static bool copy_log(CtCounters *counters, uint64_t from, uint64_t to)
{
    bool is_large = to - from > LARGE_BACKLOG;
    for (size_t size; from < to; from += size) {
        size = to - from;
        uint8_t *bytes = ct_shared_memory_in(counters->memory, &counters->header->log.memory, from, &size);
        if (!bytes)
            return false;
        g_byte_array_append(counters->records, bytes, size);
        if (is_large) /* now, because the thread may reuse them once it has been told */
            ct_shared_memory_discard(bytes, size);
    }
    return true;
}

void ct_counters_fetch(CtCounters *counters)
{
    CtLogHeader *log = &counters->header->log;
    for (int round = 0; round < FETCH_ROUNDS; round++) {
        uint64_t written = read_written(counters) & ~CT_LOG_CLEARING;
        uint64_t base = __atomic_load_n(&log->base, __ATOMIC_RELAXED);
        if (written <= counters->fetched || base > counters->fetched || written - base > CT_LOG_SIZE ||
            !copy_log(counters, counters->fetched - base, written - base))
            return;
        counters->fetched = written;
        __atomic_store_n(&log->read, written, __ATOMIC_RELEASE);
    }
}

static void read_misses(CtCursor *cursor, GArray *misses)
{
    g_array_set_size(misses, 0);
    for (uint64_t columns; (columns = ct_cursor_varint(cursor));) {
        CtMissEntry entry = {ct_cursor_varint(cursor)};
        entry.offset = ct_cursor_varint(cursor);
        entry.replicate = ct_cursor_varint(cursor);
        entry.data.kind = ct_cursor_varint(cursor);
        entry.data.module = ct_cursor_varint(cursor);
        entry.data.address = ct_cursor_varint(cursor);
        for (columns %= 1U << CT_MISS_COLUMNS; columns; columns &= columns - 1)
            entry.amounts[__builtin_ctzll(columns)] = (int64_t)ct_cursor_varint(cursor);
        g_array_append_val(misses, entry);
    }
}

/* The cursor is passed by value so that it can stay in registers. */
static CtCursor read_counts(CtCursor cursor, GArray *counts)
{
    guint used = 0;
    uint64_t after_last = 0;
    for (uint64_t step; (step = ct_cursor_varint(&cursor)); used++) {
        if (used == counts->len)
            g_array_set_size(counts, 2 * used + PAGE_COUNTERS);
        after_last += step;
        g_array_index(counts, CtBlockCount, used) =
            (CtBlockCount){after_last - 1, ct_log_decode(ct_cursor_varint(&cursor))};
    }
    g_array_set_size(counts, used);
    return cursor;
}

static void read_interval(CtCursor *cursor, GArray *counts, CtIntervalCut *cut)
{
    *cursor = read_counts(*cursor, counts);
    cut->action = ct_cursor_varint(cursor);
    if (cut->action != CT_MARKER_NONE) {
        cut->length = ct_cursor_varint(cursor);
        cut->name = (const char *)ct_cursor_bytes(cursor, cut->length);
    }
}

bool ct_counters_next(CtCounters *counters, GArray *counts, CtIntervalCut *cut)
{
    CtCursor cursor = ct_cursor(counters->records->data, counters->records->len);
    cursor.offset = counters->position;
    *cut = (CtIntervalCut){ct_cursor_varint(&cursor)};
    if (cut->time == CT_LOG_MISSES) {
        read_misses(&cursor, counters->misses);
        cut->misses = counters->misses;
    } else {
        read_interval(&cursor, counts, cut);
    }
    counters->position = cursor.failed ? 0 : cursor.offset;
    if (cursor.failed && counters->records->len > LARGE_BACKLOG)
        g_free(g_byte_array_steal(counters->records, NULL));
    else if (cursor.failed)
        g_byte_array_set_size(counters->records, 0);
    return !cursor.failed;
}

/* `values` starts a page, and holds the counters of `length` blocks from `first` on. */
static void peek_extent(const CtCounters *counters, const int64_t *values, uint32_t first, uint32_t length,
                        GArray *counts)
{
    uint8_t is_used[CT_LARGEST_EXTENT / CT_PAGE_SIZE];
    ct_shared_memory_find_used(counters->memory, values, (length + PAGE_COUNTERS - 1) / PAGE_COUNTERS,
                               is_used);
    for (uint32_t start = 0; start < length; start += PAGE_COUNTERS) {
        if (!is_used[start / PAGE_COUNTERS])
            continue;
        for (uint32_t i = start; i < MIN(start + PAGE_COUNTERS, length); i++) {
            CtBlockCount found = {first + i, __atomic_load_n(&values[i], __ATOMIC_RELAXED)};
            if (found.count)
                g_array_append_val(counts, found);
        }
    }
}

bool ct_counters_peek(const CtCounters *counters, uint32_t blocks, GArray *counts)
{
    g_array_set_size(counts, 0);
    /* While a thread clears its counters, whatever they still hold is in its log too. */
    if (read_written(counters) == (counters->fetched | CT_LOG_CLEARING))
        return true;
    for (uint32_t first = 0; first < blocks;) {
        size_t size = (blocks - first) * sizeof(int64_t);
        const int64_t *values = ct_shared_memory_in(counters->memory, &counters->header->memory,
                                                    CT_SLOT_HEADER_SIZE + first * sizeof(int64_t), &size);
        if (values)
            peek_extent(counters, values, first, size / sizeof *values, counts);
        first += size / sizeof *values;
    }
    bool stood_still = read_written(counters) == counters->fetched;
    if (!stood_still)
        g_array_set_size(counts, 0);
    return stood_still;
}
