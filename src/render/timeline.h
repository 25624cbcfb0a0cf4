/* Draws a timeline in the terminal: a strip for each column or, if it has keys, for each of the largest. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/style.h"

enum {
    CT_TIMELINE_FIRST_KEY = 2, /* among the headings, after start and end */
};

typedef struct {
    char *name;
    double total;
    double *values; /* for each bucket */
} CtStrip;

/* A CtStrip for each key, largest first. A bucket in which a key has no row gets `absent`, which is 0 or NAN.
 */
GPtrArray *ct_timeline_strips(const CtTable *table, guint column, double absent);

/* The value in each bucket of a timeline that has no keys. The caller frees them. */
double *ct_timeline_column(const CtTable *table, guint column);

/* "Each bucket is 20ms." The caller frees it. */
char *ct_timeline_describe_bucket(const CtTable *table);

/* The table is a query's, with that many buckets. `states` and `regions` are the same by those keys, or NULL.
 */
void ct_render_timeline(const CtTable *table, const CtTable *states, const CtTable *regions,
                        const CtStyle *style, FILE *out);

/* Strips alone: each bucket's largest phase by its number, and under it the counts of `timeline`. `by_phase`
 * has the same axis; `close_up` is another timeline by phase with as many buckets, or NULL. */
void ct_render_overview(const CtTable *timeline, const CtTable *by_phase, const CtTable *close_up,
                        const CtStyle *style, FILE *out);

/* How many buckets fit beside the names. */
unsigned ct_timeline_fitting_buckets(const CtStyle *style);

/* Drops the rows of all but the `top` keys with the largest totals. */
void ct_timeline_keep_largest(CtTable *table, uint64_t top);
