/* The verdicts that the page's summary shows. */
#pragma once

#include "analysis/query.h"

/* Adds to `findings` the verdict of the query's analysis or, if it has none, those of the built-in analyses
 * whose hardware events the results hold. */
bool ct_assess_for_summary(const CtQuery *query, CtResults *results, GPtrArray *findings, GError **error);

/* Adds the findings of the loops with most at stake. Results that know no code have none. */
void ct_summarise_loops(CtResults *results, GPtrArray *findings);
