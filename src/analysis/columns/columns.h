/* Makes a table's columns from the events of its results. Events of one name share a column. */
#pragma once

#include "analysis/query.h"

/* Background events are left out, unless the query names them or is a timeline or the phases of the whole
 * run. */
bool ct_columns_from_events(const CtQuery *query, CtResults *results, CtTable *table, GError **error);

/* Whether the result measured the column at all. */
bool ct_column_is_measured(const CtColumn *column, const CtResult *result);

/* The same for one of its runs, or with 0 for any. */
bool ct_column_is_measured_by(const CtColumn *column, const CtResult *result, CtId run);

/* Adds to `chosen` (guint) the columns of the query's categories, and the metrics that it asks for. */
bool ct_columns_in_categories(const CtQuery *query, CtResults *results, const CtTable *table, GArray *chosen,
                              GError **error);
