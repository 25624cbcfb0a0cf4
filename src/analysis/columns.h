/* Makes a table's columns from the events of its results. Events of one name share a column. */
#pragma once

#include "analysis/results.h"
#include "analysis/table.h"

bool ct_columns_from_events(CtTable *table, CtResults *results, bool raw_skid, GError **error);

/* Whether the result measured the column at all. */
bool ct_column_is_measured(const CtColumn *column, const CtResult *result);
