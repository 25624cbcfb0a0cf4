/* The entries and iterations of loops, from exact counts of blocks. Each is a sum of some instructions' runs
 * with whole factors, so it can be split and filtered as those are. */
#pragma once

#include "analysis/code/loop_finder.h"

/* What one run of an instruction adds to a loop's counts; NAN to a count that is not determined. */
typedef struct {
    int instruction;
    const CtLoop *loop;
    double entries;
    double iterations;
} CtLoopTerm;

typedef struct CtLoopCounts CtLoopCounts;

/* Starts on a run. There is one for all the results that share their code, and it belongs to them. */
CtLoopCounts *ct_loop_counts_start(CtResult *result);

/* All the blocks of a run come before the first question. */
void ct_loop_counts_add(CtLoopCounts *counts, const CtLocation *start, uint32_t extent, double runs);

/* The terms of a block's instructions, which belong to `counts`. */
const CtLoopTerm *ct_loop_counts_terms(CtLoopCounts *counts, const CtLocation *start, uint32_t extent,
                                       size_t *count);
