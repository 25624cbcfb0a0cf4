/* Joins a query to its --analysis parallel. */
#pragma once

#include "analysis/parallel/parallel_analysis.h"
#include "analysis/query/filter.h"

/* As ct_parallel_analysis_new. The analysis gets the query's points through `observer`, which this fills and
 * gives to the query. */
CtParallelAnalysis *ct_query_observe_parallel(CtQuery *query, const CtKeyList *keys, const CtFilter *filter,
                                              CtResults *results, CtTable *table, CtQueryObserver *observer);
