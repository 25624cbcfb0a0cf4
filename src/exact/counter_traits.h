/* What each counter of an address space stands for, in a form that is quick to consult for every interval. */
#pragma once

#include "exact/derived_counts.h"
#include "phases/signature.h"

typedef struct CtCounterTraits CtCounterTraits;

/* The counters before `first_counter` are those of `parent`, which may be NULL, and must outlive it. */
CtCounterTraits *ct_counter_traits_new(const CtCounterTraits *parent, uint32_t first_counter);
void ct_counter_traits_free(CtCounterTraits *traits);

/* These describe the next counters. A block `waits` if it may be a runtime's spin-waiting, which says nothing
 * about the phase. The plan must be valid, and what it points to must outlive the traits. */
void ct_counter_traits_add_block(CtCounterTraits *traits, uint32_t feature, uint8_t instructions, bool waits);
void ct_counter_traits_add_region(CtCounterTraits *traits, const CtCounterPlan *plan, uint32_t first_block);

/* Whether it is one of a region's, and so not a block's count. */
bool ct_counter_traits_is_edge(const CtCounterTraits *traits, uint32_t counter);

/* Fills `blocks` with the CtBlockCounts that follow from those in `counters`, which are in order. A block may
 * come several times. */
void ct_counter_traits_derive(const CtCounterTraits *traits, const GArray *counters, GArray *blocks);

typedef struct {
    int64_t all;
    int64_t work; /* those that are not waiting */
} CtInstructionTotals;

/* The instructions that `counters` stand for, exactly. */
CtInstructionTotals ct_counter_traits_total(const CtCounterTraits *traits, const GArray *counters);

/* Adds the instructions that are not waiting to `work`, block by block. A region that ran fewer than `detail`
 * is added as if it were one block. */
void ct_counter_traits_sign(const CtCounterTraits *traits, const GArray *counters, int64_t detail,
                            CtSparseSignature *work);

/* True only if the signatures of two intervals would be within `distance`, but far quicker than making them.
 * Each one's `work` is its total, and must be positive. */
bool ct_counter_traits_are_alike(const CtCounterTraits *traits, const GArray *a, int64_t a_work,
                                 const GArray *b, int64_t b_work, float distance);
