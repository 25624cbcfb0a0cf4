/* The same query on two results, side by side. */
#pragma once

#include "analysis/query.h"

/* Each of `before` and `after` is one result. The table has the columns that both have; its values are those
 * of `after`. It is sorted by the size of the change, unless the query sorts by a key. */
CtTable *ct_compare(const CtQuery *query, CtResults *before, CtResults *after, GError **error);

/* Fails unless both runs are whole and ended alike, without which the totals of `column` prove nothing. */
bool ct_compare_check_runs(CtResults *before, CtResults *after, const CtColumn *column, GError **error);
