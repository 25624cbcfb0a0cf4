/* The columns that exact counts give: what each execution of an instruction adds to each. */
#pragma once

#include "isa/classify.h"
#include "result/reader.h"

/* What an instruction of the floating-point and vector classes is for. */
typedef enum {
    CT_USE_ARITHMETIC,                   /* scalar, and then one for each width of vector */
    CT_USE_MOVE = CT_USE_ARITHMETIC + 4, /* loads and stores, likewise */
    CT_USE_SHUFFLE = CT_USE_MOVE + 4,
    CT_USE_OTHER,
    CT_USE_COUNT,
} CtUse;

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
    CT_EXACT_USES, /* one for each CtUse */
    /* These two are no property of an instruction, and appear only beside what has them: see CtPoint. */
    CT_EXACT_ENTRIES = CT_EXACT_USES + CT_USE_COUNT,
    CT_EXACT_ITERATIONS,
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

/* The column of the mix that parts arithmetic from moves: that of its CtUse if it has one, or of its class.
 */
CtExactColumnId ct_exact_mix_column(const CtWork *work);

/* `work` is NULL for an instruction that does not decode. */
void ct_exact_amounts(const CtWork *work, bool spins, uint32_t amounts[CT_EXACT_COLUMN_COUNT]);
