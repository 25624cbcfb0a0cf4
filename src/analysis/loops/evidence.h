/* What one row's loop did, summed over its copies. It holds copies of its texts. Amounts are runs of
 * instructions, as ct_profile_runs gives them. */
#pragma once

#include "analysis/code/loop_finder.h"
#include "analysis/loops/profile.h"
#include "analysis/loops/subscripts.h"
#include "analysis/loops/traffic.h"

typedef struct {
    double calls;
    double costs[CT_COST_COUNT];
    GPtrArray *names; /* of the routines; NULL if there are no calls */
    double most;      /* the cost of the dearest call, which is on this line */
    uint32_t line;
} CtCallEvidence;

typedef struct {
    bool is_loop; /* otherwise it is a function's code outside its loops, and has only `routines` */
    bool is_counted;
    bool is_library; /* the user cannot be expected to change it */
    bool has_inner_loops;
    bool is_fortran;
    bool is_array_statement;
    bool is_argument;
    char *source;
    unsigned cpu_bits;
    unsigned body_bits; /* of a vector body, whether or not it ran */

    double instructions;
    double parts[CT_PART_COUNT];
    double innermost_body; /* without the outer loops of an array statement */
    double flops[CT_CLASS_COUNT];
    double arithmetic[CT_CLASS_COUNT]; /* instructions that do FLOPs */
    double avx;
    double divisions, roots, integer_divisions, invariant_divisions;
    double inner_branches; /* conditional ones that stay in the pass */
    double passes, exit_tests;
    double extremes; /* scalar minima and maxima */
    double loads, stores;
    double other_calls;
    char *callee;
    CtCallEvidence routines[CT_ROUTINE_NONE];

    double accesses; /* whose address moves */
    double skipping, variable, indirect;
    int64_t stride;  /* of one that skips */
    GArray *strides; /* CtStrideUse, or NULL */
    CtCrossing crossing;
    double sums, recurrences; /* the instructions of compiled loops that have one */
} CtLoopEvidence;

/* Adds one copy. `loop` is CT_CODE_NOWHERE for the code outside the function's loops. */
void ct_loop_evidence_add(CtLoopEvidence *evidence, CtLoopFinder *finder, const CtSeenStrides *strides,
                          const CtFunctionProfile *function, int loop);
void ct_loop_evidence_clear(CtLoopEvidence *evidence);
