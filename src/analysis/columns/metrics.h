/* Columns that are formulas over other columns. */
#pragma once

#include "analysis/query.h"
#include "events/catalogue/metric.h"

/* Counters start and stop a moment apart, which may carry an analysis's share this many points past its
 * limits. */
#define CT_SHARE_TOLERANCE 0.5

typedef struct CtMetrics CtMetrics;

/* Adds to the table, which has no rows yet, the usual metrics of its events. */
CtMetrics *ct_metrics_new(const CtQuery *query, CtResults *results, CtTable *table, GError **error);
void ct_metrics_free(CtMetrics *metrics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtMetrics, ct_metrics_free)

/* Adds an analysis's column, which has a name, a unit, a formula and a description. */
bool ct_metrics_add_described(CtMetrics *metrics, CtTable *table, const CtColumn *column, GError **error);

/* Adds the query's own. */
bool ct_metrics_add_asked(CtMetrics *metrics, const CtQuery *query, CtTable *table, GError **error);

/* A formula over the table's columns that is no column itself; NULL if it names anything else. */
CtMetric *ct_metrics_compile(const CtMetrics *metrics, const CtTable *table, const char *text);

/* The formula's duration_time over the whole query. */
double ct_metrics_seconds(const CtMetrics *metrics, const CtMetric *formula);

/* `values` has one for each column. Works out the metrics' from the events'. */
void ct_metrics_derive(const CtMetrics *metrics, double seconds, double *values);

bool ct_query_defines_metric(const CtQuery *query, const char *name);

/* Fills in their cells and totals, and marks impossible values, once the events' are final. */
void ct_metrics_evaluate(const CtMetrics *metrics, CtTable *table);
