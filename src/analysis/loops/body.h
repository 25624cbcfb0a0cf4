/* Reads one pass through an innermost compiled loop: how its addresses move, and what it carries to the next.
 * Where the code leaves a doubt, it says that it does not know. */
#pragma once

#include "analysis/code/function_loops.h"

/* How a value changes from one pass to the next. Joining two gives the later kind. */
typedef enum {
    CT_STRIDE_FIXED,    /* by `bytes`, which may be 0 */
    CT_STRIDE_VARIABLE, /* evenly, by an amount that is set at run time */
    CT_STRIDE_UNKNOWN,
    CT_STRIDE_INDIRECT, /* it was read from an array */
} CtStrideKind;

typedef struct {
    CtStrideKind kind;
    int64_t bytes;
} CtStride;

typedef struct {
    int instruction;
    CtStride step;
    bool skips; /* the step is fixed, and leaves most of the cache lines between unused */
} CtAccess;

typedef struct {
    GArray *accesses;            /* CtAccess, of those whose address moves */
    GArray *invariant_divisions; /* int: the instructions whose divisor is the same in every pass */
    bool has_sum;                /* one floating-point number is added to in order */
    bool has_recurrence;         /* each pass needs another result of the one before */
} CtLoopBody;

CtLoopBody ct_loop_body_read(const CtFunctionLoops *loops, int compiled);
void ct_loop_body_clear(CtLoopBody *body);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtLoopBody, ct_loop_body_clear)
