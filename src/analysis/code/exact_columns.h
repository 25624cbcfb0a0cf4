/* The columns that exact counts give: what each execution of an instruction adds to each. */
#pragma once

#include "isa/classify.h"
#include "result/reader.h"

typedef enum {
    CT_EXACT_INSTRUCTIONS,
    CT_EXACT_FLOPS,
    CT_EXACT_FMA,
    CT_EXACT_MASKED,
    CT_EXACT_LOADS,
    CT_EXACT_STORES,
    CT_EXACT_LOAD_BYTES,
    CT_EXACT_STORE_BYTES,
    CT_EXACT_BRANCHES,
    CT_EXACT_CALLS,
    /* The columns of the mix appear only where they are wanted. They start with one for each CtClass. */
    CT_EXACT_MIX,
    CT_EXACT_SPIN = CT_EXACT_MIX + CT_CLASS_COUNT,
    CT_EXACT_VECTOR_FLOPS,
    CT_EXACT_COLUMN_COUNT,
} CtExactColumnId;

typedef struct {
    const char *name;
    const char *unit;
    const char *meaning; /* in sentences, or NULL */
    bool is_in_text;     /* without being asked for */
} CtExactColumn;

extern const CtExactColumn ct_exact_columns[CT_EXACT_COLUMN_COUNT];

/* What the column counts; NULL for any other name. */
const char *ct_exact_meaning(const char *name);

/* Whether some run of the result has an event of blocks. */
bool ct_result_is_exact(const CtResult *result);

/* `work` is NULL for an instruction that does not decode. */
void ct_exact_amounts(const CtWork *work, bool spins, uint32_t amounts[CT_EXACT_COLUMN_COUNT]);
