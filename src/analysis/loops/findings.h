/* Says what holds a loop back, and what to try. docs/loops.md gives the rules. */
#pragma once

#include "analysis/loops/evidence.h"

typedef struct {
    const CtLoopEvidence *evidence;
    double share;                        /* of the whole cost, in its own code */
    double call_shares[CT_ROUTINE_NONE]; /* and in the routines that it calls */
    double trip_count;                   /* or NAN */
    double least_share;                  /* what has less is not worth a word */
    CtLoopTraffic traffic;
} CtLoopCase;

/* Adds each finding's kind and then its text to `findings`, which frees them, with the largest stake first.
 * Gives the share of the whole cost that they concern. */
double ct_loop_findings(const CtLoopCase *loop, GPtrArray *findings);

/* The width that does most of its FLOPs: 0 for scalars, and -1 if it has none. */
int ct_loop_vector_bits(const CtLoopEvidence *evidence);
