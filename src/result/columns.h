/* Reads packed rows a column at a time. Private to result/. */
#pragma once

#include "result/schema.h"

enum {
    CT_MOST_COLUMNS = 32,
};

typedef struct {
    const CtField *field;
    bool is_constant; /* every row has the first one's value */
    const uint8_t *next;
    const uint8_t *end;      /* of all the columns */
    uint64_t value;          /* the one last read */
    const uint64_t *decoded; /* stands for `next`, unless it is NULL */
} CtPackedColumn;

/* The columns that are not all zeros. They point into the bytes. */
typedef struct {
    size_t rows;
    size_t count;
    CtPackedColumn columns[CT_MOST_COLUMNS];
} CtPackedColumns;

/* False if the bytes are damaged. */
bool ct_packed_columns_find(const CtLayout *layout, GBytes *bytes, CtPackedColumns *found);

/* Does most of the work of reading now. The columns then point into what it gives, which the caller frees. */
uint64_t *ct_packed_columns_decode(CtPackedColumns *packed);

/* The next `count` values. There must be as many rows left. */
void ct_packed_column_read(CtPackedColumn *column, size_t count, uint64_t *values);

/* Passes over the next `count` rows if they all repeat the value last read. */
bool ct_packed_column_skip_repeats(CtPackedColumn *column, size_t count);

/* Sets a field, which is no text or real, of `count` rows. */
void ct_field_set_all(const CtField *field, const uint64_t *values, size_t count, void *rows,
                      size_t row_size);

/* Appends to `rows`. False, with nothing appended, if the bytes are damaged. */
bool ct_unpack_rows(const CtLayout *layout, GBytes *bytes, GArray *rows);
