/* The columns that exact counts give: what each execution of an instruction adds to each. */
#pragma once

#include "isa/classify.h"
#include "result/reader.h"

typedef struct {
    const char *name;
    const char *unit;
    bool not_in_text;
} CtExactColumn;

enum {
    CT_EXACT_COLUMN_COUNT = 10,
};

/* The first is `instructions`. */
extern const CtExactColumn ct_exact_columns[CT_EXACT_COLUMN_COUNT];

/* Whether the event holds the executions of blocks, from which all these columns come. */
bool ct_event_counts_blocks(const CtEvent *event);

/* Whether some run of the result has such an event. */
bool ct_result_is_exact(const CtResult *result);

void ct_exact_amounts(const CtWork *work, uint32_t amounts[CT_EXACT_COLUMN_COUNT]);
