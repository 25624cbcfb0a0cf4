/* A thread's misses since it last wrote them to its log. Only that thread calls, and not under the lock. */
#pragma once

#include "exact/runtime/base/context.h"

enum {
    CT_MISS_ROWS = 4096,
    CT_MISS_SLOTS = 2 * CT_MISS_ROWS,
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

/* The amounts to add to, by CtMissColumn. They are good until the next call. */
uint64_t *ct_misses_of(CtMissTable *table, uint32_t instruction, uint32_t data, unsigned replicate);

/* Moves them to the log, if that has room. */
void ct_misses_write(CtMissTable *table);
