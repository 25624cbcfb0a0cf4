/* Finds the row that a point belongs to, making it if need be. */
#pragma once

#include "analysis/query.h"
#include "analysis/query/keys.h"

typedef struct CtGrouping CtGrouping;

/* The table has its columns, and the keys' headings. Both must outlive the grouping. */
CtGrouping *ct_grouping_new(CtTable *table, const CtKeyList *keys, const CtQuery *query);
void ct_grouping_free(CtGrouping *grouping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtGrouping, ct_grouping_free)

/* The row with the point's labels under `parent`, which is NULL in a flat table. */
CtRow *ct_grouping_row(CtGrouping *grouping, const CtPoint *point, CtRow *parent);

/* In a timeline, whose first keys are its start and end: the row like `row` in another bucket. */
CtRow *ct_grouping_row_in_bucket(CtGrouping *grouping, const CtRow *row, const CtAxis *axis, guint bucket);

/* The row of the point's whole call path, from the outermost frame in. */
CtRow *ct_grouping_tree_row(CtGrouping *grouping, const CtPoint *point);

/* The row of whatever called `function`: directly, or in a callers tree along the whole path out. NULL if
 * the point did not run under it. */
CtRow *ct_grouping_callers_row(CtGrouping *grouping, const CtPoint *point, const char *function);

/* Once ct_grouping_callers_row has seen everything: false, with a suggestion, if it never met `function`. */
bool ct_grouping_check_callee(const CtGrouping *grouping, const char *function, GError **error);
