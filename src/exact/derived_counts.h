/* Works out the counts of blocks from a region's counters, as counter_plan.h describes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "exact/counter_plan.h"

/* The count of a block or, before the counts are derived, the value of any counter. */
typedef struct {
    uint32_t counter;
    int64_t count;
} CtBlockCount;

/* Whether a plan from outside can be followed safely, and names only blocks under `block_limit`. */
bool ct_counter_plan_is_valid(const CtCounterPlan *plan, uint32_t block_limit);

enum {
    CT_DERIVED_LIMIT = CT_VERTEX_LIMIT + CT_COUNTED_EDGE_LIMIT,
};

/* Gives the counts of blocks that are not 0, and returns how many. A block may come several times. `counters`
 * are some of the plan's, each once, and its first has the number `first_counter`. */
size_t ct_derive_counts(const CtCounterPlan *plan, uint32_t first_counter, const CtBlockCount *counters,
                        size_t counter_count, CtBlockCount found[CT_DERIVED_LIMIT]);

/* Leaves each counter once, in order, unless its counts cancel. */
void ct_sum_counts(GArray *counts);

/* Likewise, and drops the negative counts that come of reading a thread's counters while it is
 * in a region. */
void ct_merge_counts(GArray *blocks);
