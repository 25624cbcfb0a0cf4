/* What `roofline` shows: the hot loops, or any other rows, each under the machine's ceilings. Rates are for
 * each thread, since times are CPU times. */
#pragma once

#include "analysis/query.h"
#include "analysis/roofline/point.h"

/* The table's first headings, which the query's keys follow. */
enum {
    CT_ROOFLINE_POINT, /* its letter in a chart */
    CT_ROOFLINE_BOUND,
    CT_ROOFLINE_CEILING,
    CT_ROOFLINE_KEYS,
};

enum {
    CT_ROOFLINE_MEASURED_COLUMNS = 3, /* the rest are derived from these first ones */
};

typedef struct {
    CtTable *table;
    CtCeilings ceilings;
    const char *reservation; /* sentences on how far they fit the run, or "" */
    GArray *points;          /* CtRooflinePoint: one for each row of the table, in its order */
    double threads; /* on a host, for the row that has the most time: a chart's ceilings are for so many */
} CtRoofline;

/* Takes the query's keys (by default `loop`), filters and order. `ceilings` may be NULL, for those of
 * ct_run_ceilings. It is an error if the results lack counts, traffic, a native time or ceilings. */
CtRoofline *ct_roofline_new(const CtQuery *query, CtResults *results, const CtCeilings *ceilings,
                            GError **error);
void ct_roofline_free(CtRoofline *roofline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtRoofline, ct_roofline_free)

/* Whether the results have all that it needs but for the ceilings. If so, gives the exact run's description,
 * which lives as long as its result. */
const CtRun *ct_roofline_check(CtResults *results, GError **error);
