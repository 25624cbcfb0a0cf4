/* Tells events/ what a table's columns hold, once, so that it can fit analyses to them. */
#pragma once

#include "analysis/query.h"
#include "events/analyses/available.h"

/* The table has only its events' columns so far, and outlives the answer. The machine is the query's, or else
 * the first result's. Exact counts are left out unless `with_exact`, since the counters' analyses would
 * mistake them. */
CtAvailableEvents *ct_measured_events(const CtQuery *query, CtResults *results, const CtTable *table,
                                      bool with_exact, GError **error);
