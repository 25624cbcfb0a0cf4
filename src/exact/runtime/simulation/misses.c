#include "exact/runtime/simulation/misses.h"

#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/trace.h"
#include "exact/runtime/control/log.h"
#include "exact/runtime/simulation/data_map.h"

enum {
    LONGEST_NUMBER = 10,
    ENTRY_LIMIT = (7 + CT_MISS_COLUMNS) * LONGEST_NUMBER,
};

static void empty(CtMissTable *table)
{
    for (const CtMissRow *row = table->rows; row < table->rows + table->count; row++)
        table->slots[row->slot] = 0;
    table->count = 0;
}

static uint64_t *add_row(CtMissTable *table, uint64_t key, unsigned slot)
{
    CtMissRow *row = &table->rows[table->count++];
    table->slots[slot] = table->count;
    row->key = key;
    row->slot = slot;
#pragma GCC unroll 8
    for (unsigned i = 0; i < CT_MISS_COLUMNS; i++)
        row->amounts[i] = 0;
    return row->amounts;
}

static void make_room(CtMissTable *table)
{
    ct_misses_write(table);
    ct_control()->caches.has_lost |= table->count > 0;
    empty(table);
}

uint64_t *ct_misses_find(CtMissTable *table, uint64_t key)
{
    if (table->count == CT_MISS_ROWS)
        make_room(table);
    for (unsigned slot = ct_spread(key, CT_MISS_SLOTS);; slot = (slot + 1) % CT_MISS_SLOTS) {
        unsigned row = table->slots[slot];
        if (!row)
            return add_row(table, key, slot);
        if (table->rows[row - 1].key == key)
            return table->rows[row - 1].amounts;
    }
}

static uint8_t *write_row(const CtMissRow *row, uint8_t *out)
{
    unsigned columns = 0;
    for (unsigned i = 0; i < CT_MISS_COLUMNS; i++)
        columns |= (row->amounts[i] != 0) << i;
    if (!columns)
        return out;
    CtInstructionPlace place = ct_trace_instruction((uint32_t)row->key >> CT_REPLICATE_BITS);
    unsigned replicate = row->key % (1 << CT_REPLICATE_BITS);
    bool is_stride = replicate == CT_STRIDE_ROW;
    CtDataOrigin origin = is_stride ? (CtDataOrigin){CT_DATA_STRIDE, 0, (int64_t)row->key >> 32}
                                    : ct_data_origin(row->key >> 32);
    const uint64_t head[] = {columns,     place.block,   place.offset,  is_stride ? 0 : replicate,
                             origin.kind, origin.module, origin.address};
    for (size_t i = 0; i < sizeof head / sizeof head[0]; i++)
        out = ct_log_put(out, head[i]);
    for (; columns; columns &= columns - 1)
        out = ct_log_put(out, row->amounts[__builtin_ctz(columns)]);
    return out;
}

static void write_record(CtMissTable *table)
{
    uint32_t as_counters = (table->count + 1) * ENTRY_LIMIT / CT_LOG_ENTRY_LIMIT;
    uint8_t *start = ct_log_reserve(table->context, as_counters, CT_NEED_SPARE, false);
    if (!start)
        return;
    uint8_t *out = ct_log_put(start, CT_LOG_MISSES);
    for (const CtMissRow *row = table->rows; row < table->rows + table->count; row++)
        out = write_row(row, out);
    out = ct_log_put(out, 0);
    CtLogHeader *log = &ct_context_header(table->context)->log;
    __atomic_store_n(&log->written, log->written + (out - start), __ATOMIC_RELEASE);
    empty(table);
}

void ct_misses_write(CtMissTable *table)
{
    if (table->count == 0)
        return;
    ct_log_lock(table->context);
    write_record(table);
    ct_log_unlock(table->context);
}
