/* A view multiplies what a result holds: stacks by their depth, counts by buckets, rows by columns. A small
 * crafted file can make any such product huge, so the view's whole cost is bounded, and not each product. */
#pragma once

/* From now on the process ends, with a message and status 1, if it takes far more CPU time or memory than
 * these results can need. Does nothing if one is perf's, whose cost lies in the binaries that it names. */
void ct_budget_start(const char *const *paths);
