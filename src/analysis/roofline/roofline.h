/* What `roofline` shows: the hot loops, or any other rows, each under the machine's ceilings. Rates are for
 * each thread, since times are CPU times. */
#pragma once

#include "analysis/query.h"
#include "analysis/roofline/point.h"

/* Takes the query's keys (by default `loop`), filters and order. `ceilings` may be NULL, for those of
 * ct_run_ceilings. It is an error if the results lack counts, traffic, a native time or ceilings. */
CtRoofline *ct_roofline_new(const CtQuery *query, CtResults *results, const CtCeilings *ceilings,
                            GError **error);
void ct_roofline_free(CtRoofline *roofline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtRoofline, ct_roofline_free)

/* Whether the results have all that it needs but for the ceilings. If so, gives the exact run's description,
 * which lives as long as its result. */
const CtRun *ct_roofline_check(CtResults *results, GError **error);
