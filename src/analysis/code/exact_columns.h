/* The columns that exact counts give: what each execution of an instruction adds to each. */
#pragma once

#include "isa/classify.h"
#include "result/reader.h"

typedef struct {
    const char *name;
    const char *unit;
    bool not_in_text;
} CtExactColumn;

/* The standard columns come first, from `instructions` on. Those of the mix follow, and appear only where
 * they are wanted: the instructions of each class, those that were spin-waiting instead, and vector FLOPs. */
enum {
    CT_EXACT_COLUMN_COUNT = 10,
    CT_SPIN_COLUMN = CT_EXACT_COLUMN_COUNT + CT_CLASS_COUNT,
    CT_VECTOR_FLOPS_COLUMN,
    CT_BLOCK_COLUMN_COUNT,
};

extern const CtExactColumn ct_exact_columns[CT_BLOCK_COLUMN_COUNT];

/* What a standard column counts, in words; NULL for any other name. */
const char *ct_exact_meaning(const char *name);

/* Whether some run of the result has an event of blocks. */
bool ct_result_is_exact(const CtResult *result);

void ct_exact_amounts(const CtWork *work, uint32_t amounts[CT_EXACT_COLUMN_COUNT]);

/* Sets the amounts of the mix, which must have been 0. */
void ct_mix_amounts(const CtWork *work, bool spins, uint32_t amounts[CT_BLOCK_COLUMN_COUNT]);
