#include "exact/counters.h"

#include "base/cursor.h"

enum {
    PAGE_COUNTERS = 512,
    PAGE_BYTES = PAGE_COUNTERS * sizeof(uint64_t),
    /* A running thread adds to its log while it is being copied, but far more slowly. */
    FETCH_ROUNDS = 4,
    LARGE_BACKLOG = 1 << 20, /* whose pages the log will seldom need again */
};

struct CtCounters {
    const CtSharedFile *file;
    uint32_t slot;
    uint64_t fetched; /* bytes of the log, ever */
    GByteArray *records;
    size_t position; /* in those */
};

CtCounters *ct_counters_new(const CtSharedFile *file, uint32_t slot)
{
    CtCounters *counters = g_new(CtCounters, 1);
    *counters = (CtCounters){file, slot, 0, g_byte_array_new()};
    return counters;
}

void ct_counters_free(CtCounters *counters)
{
    g_byte_array_unref(counters->records);
    g_free(counters);
}

static uint64_t read_word(const CtCounters *counters, size_t offset)
{
    uint64_t word;
    ct_shared_file_read(counters->file, counters->slot, offset, &word, sizeof word);
    return word;
}

/* Twice, because a read through the kernel need not be atomic. */
static uint64_t read_written(const CtCounters *counters)
{
    uint64_t written = read_word(counters, offsetof(CtThreadHeader, log.written));
    for (uint64_t again; (again = read_word(counters, offsetof(CtThreadHeader, log.written))) != written;)
        written = again;
    return written;
}

void ct_counters_fetch(CtCounters *counters)
{
    for (int round = 0; round < FETCH_ROUNDS; round++) {
        uint64_t written = read_written(counters) & ~CT_LOG_CLEARING;
        if (written <= counters->fetched)
            return;
        uint64_t base = read_word(counters, offsetof(CtThreadHeader, log.base));
        if (base > counters->fetched || written - base > CT_LOG_SIZE)
            return;
        guint kept = counters->records->len;
        uint64_t start = CT_LOG_OFFSET + counters->fetched - base, size = written - counters->fetched;
        g_byte_array_set_size(counters->records, kept + size);
        ct_shared_file_read(counters->file, counters->slot, start, counters->records->data + kept, size);
        if (size > LARGE_BACKLOG) /* now, because the thread may reuse them once it has been told */
            ct_shared_file_release(counters->file, counters->slot, start, start + size);
        counters->fetched = written;
        ct_shared_file_write(counters->file, counters->slot, offsetof(CtThreadHeader, log.read), written);
    }
}

bool ct_counters_next(CtCounters *counters, GArray *counts, uint64_t *end)
{
    CtCursor cursor = ct_cursor(counters->records->data, counters->records->len);
    cursor.offset = counters->position;
    *end = ct_cursor_varint(&cursor);
    guint used = 0;
    uint64_t after_last = 0;
    for (uint64_t step; (step = ct_cursor_varint(&cursor)); used++) {
        if (used == counts->len)
            g_array_set_size(counts, 2 * used + PAGE_COUNTERS);
        after_last += step;
        g_array_index(counts, CtBlockCount, used) =
            (CtBlockCount){after_last - 1, (int64_t)ct_cursor_varint(&cursor)};
    }
    g_array_set_size(counts, used);
    counters->position = cursor.failed ? 0 : cursor.offset;
    if (cursor.failed) /* a backlog can be megabytes, so its room is given back */
        g_free(g_byte_array_steal(counters->records, NULL));
    return !cursor.failed;
}

static void peek_page(const CtCounters *counters, uint32_t page, uint32_t blocks, GArray *counts)
{
    int64_t values[PAGE_COUNTERS];
    ct_shared_file_read(counters->file, counters->slot, CT_SLOT_HEADER_SIZE + (uint64_t)page * PAGE_BYTES,
                        values, sizeof values);
    uint32_t first = page * PAGE_COUNTERS;
    for (uint32_t i = 0; i < MIN(PAGE_COUNTERS, blocks - first); i++)
        if (values[i])
            g_array_append_vals(counts, &(CtBlockCount){first + i, values[i]}, 1);
}

bool ct_counters_peek(const CtCounters *counters, uint32_t blocks, GArray *counts)
{
    g_array_set_size(counts, 0);
    /* While a thread clears its counters, whatever they still hold is in its log too. */
    if (read_written(counters) == (counters->fetched | CT_LOG_CLEARING))
        return true;
    for (uint64_t page = 0;; page++) {
        uint64_t offset = CT_SLOT_HEADER_SIZE + page * PAGE_BYTES;
        page = (ct_shared_file_next_data(counters->file, counters->slot, offset) - CT_SLOT_HEADER_SIZE) /
               PAGE_BYTES;
        if (page * PAGE_COUNTERS >= blocks)
            break;
        peek_page(counters, page, blocks, counts);
    }
    bool stood_still = read_written(counters) == counters->fetched;
    if (!stood_still)
        g_array_set_size(counts, 0);
    return stood_still;
}
