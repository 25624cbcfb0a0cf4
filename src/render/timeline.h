/* Draws a timeline in the terminal: a strip for each column or, if it has keys, for each of the largest. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/style.h"

/* The table is a query's, with that many buckets. */
void ct_render_timeline(const CtTable *table, const CtStyle *style, FILE *out);

/* Strips alone: each bucket's largest phase by its number, and under it the counts of `timeline`. `by_phase`
 * has the same axis; `close_up` is another timeline by phase with as many buckets, or NULL. */
void ct_render_overview(const CtTable *timeline, const CtTable *by_phase, const CtTable *close_up,
                        const CtStyle *style, FILE *out);

/* How many buckets fit beside the names. */
unsigned ct_timeline_fitting_buckets(const CtStyle *style);

/* Drops the rows of all but the `top` keys with the largest totals. */
void ct_timeline_keep_largest(CtTable *table, uint64_t top);
