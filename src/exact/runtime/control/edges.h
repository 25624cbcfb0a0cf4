/* Counts where each indirect call and jump goes. Callers hold the lock. */
#pragma once

#include "exact/runtime/cache/links.h"
#include "exact/runtime/plan/region.h"

/* Counts a pass from the thread's `site` to `target`, a block's or a hot entry, and lets translated code
 * count the next. */
void ct_edges_count(CtContext *context, const CtCacheEntry *target);

/* Marks the node's way on as reported, if it is an indirect call or jump whose target has been translated. */
void ct_edges_report(CtRegionNode *node, CtDependencies *dependencies);
