/* Columns that are formulas over other columns. */
#pragma once

#include "analysis/query.h"

typedef struct CtMetrics CtMetrics;

/* Adds to the table, which has no rows yet, the usual metrics of its events and then the query's own. */
CtMetrics *ct_metrics_new(const CtQuery *query, CtResults *results, CtTable *table, GError **error);
void ct_metrics_free(CtMetrics *metrics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtMetrics, ct_metrics_free)

bool ct_query_defines_metric(const CtQuery *query, const char *name);

/* Fills in their cells and totals, and marks impossible values, once the events' are final. */
void ct_metrics_evaluate(const CtMetrics *metrics, CtTable *table);
