/* An observer sees every instruction, which is too slow for each of many ranks. If neither it nor the query
 * tells runs apart, the exact counts of all but the first run are summed, and walked once at the end. */
#pragma once

#include "analysis/query/walk.h"

typedef struct CtLateBlocks CtLateBlocks;

CtLateBlocks *ct_late_blocks_new(void);
void ct_late_blocks_free(CtLateBlocks *late);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtLateBlocks, ct_late_blocks_free)

/* Adds the event to the sums. False if it is not one that can wait. `walk` must be the same each time. */
bool ct_late_blocks_take(CtLateBlocks *late, const CtWalk *walk, CtResult *result, guint result_index,
                         CtId id);

/* Visits the sums, once only. A point is of the first result taken that has its function. */
void ct_late_blocks_walk(CtLateBlocks *late, CtPointVisitor *visit, void *data);
