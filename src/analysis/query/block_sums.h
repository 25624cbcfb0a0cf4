/* A quicker walk of exact counts. The instructions that a query does not tell apart form a group, and what
 * one execution of a block adds to each group is worked out once, for all ranks. A run then costs a few
 * additions for each of its counts, and one point for each group. */
#pragma once

#include "analysis/query/keys.h"
#include "analysis/query/point_values.h"

typedef struct CtBlockSums CtBlockSums;

/* For one query, which groups or filters by `keys`, and by the real function too if `by_function`. */
CtBlockSums *ct_block_sums_new(CtKeySet keys, bool by_function, CtTable *table);
void ct_block_sums_free(CtBlockSums *sums);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtBlockSums, ct_block_sums_free)

/* As ct_walk_event, which it calls unless the event is of blocks and the walk allows. Its own points have
 * `sums` for `columns`, which must be the same each time. */
void ct_block_sums_walk(CtBlockSums *sums, const CtWalk *walk, const CtEventColumns *columns,
                        CtResult *result, guint result_index, CtId id);
