/* A thread's misses since it last wrote them to its log. Only that thread calls, and not under the lock. */
#pragma once

#include "exact/runtime/base/context.h"

enum {
    CT_MISS_ROWS = 4096,
    CT_MISS_SLOTS = 2 * CT_MISS_ROWS,
    CT_REPLICATE_BITS = 4,
    CT_STRIDE_ROW = 15, /* as a replicate: its `data` is the stride */
};

typedef struct {
    uint64_t key;
    uint64_t slot;
    uint64_t amounts[CT_MISS_COLUMNS];
} CtMissRow;

typedef struct {
    CtContext *context;
    uint32_t count;
    uint16_t slots[CT_MISS_SLOTS]; /* a hash table of rows, from 1 */
    CtMissRow rows[CT_MISS_ROWS];
} CtMissTable;

/* For the function below. */
uint64_t *ct_misses_find(CtMissTable *table, uint64_t key);

/* The amounts to add to, by CtMissColumn. They are good until the next call. */
static inline uint64_t *ct_misses_of(CtMissTable *table, uint32_t instruction, uint32_t data,
                                     unsigned replicate)
{
    uint64_t key = (uint64_t)data << 32 | instruction << CT_REPLICATE_BITS | replicate;
    unsigned row = table->slots[ct_spread(key, CT_MISS_SLOTS)];
    return row && table->rows[row - 1].key == key ? table->rows[row - 1].amounts : ct_misses_find(table, key);
}

/* Moves them to the log, if that has room. */
void ct_misses_write(CtMissTable *table);
