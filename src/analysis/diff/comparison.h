/* The same query on the runs before a change and those after it, side by side. */
#pragma once

#include "analysis/diff/runs.h"
#include "analysis/query.h"

/* The table has the columns that all runs have; its values are the means of those after. It is sorted by the
 * size of the change, unless the query sorts by a key. */
CtTable *ct_compare(const CtQuery *query, const CtComparedRuns *runs, GError **error);
