/* A query's --analysis parallel: the efficiencies, the tables of calls and of OpenMP regions, and the
 * verdict. A query that only names some of its columns gets those. */
#pragma once

#include "analysis/parallel/wait_point.h"
#include "analysis/query.h"

typedef struct CtParallelAnalysis CtParallelAnalysis;

/* What the query's keys and filters tell apart. */
typedef struct {
    bool rows_are_of_code;
    /* Whether a row, or the selection, holds both the work and the waiting of its threads. */
    bool rows_are_whole;
    bool selection_is_whole;
} CtParallelScope;

/* Derives the wait events if the query asks for any of this. Call it before the table gets its columns. */
bool ct_parallel_analysis_prepare(const CtQuery *query, CtResults *results, GError **error);

/* Adds its columns to those of the events. NULL if the query needs no more than those. */
CtParallelAnalysis *ct_parallel_analysis_new(const CtQuery *query, CtResults *results, CtParallelScope scope,
                                             CtTable *table);
void ct_parallel_analysis_free(CtParallelAnalysis *parallel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtParallelAnalysis, ct_parallel_analysis_free)

/* Takes each point of the query, which has CT_WAIT_POINT_NEEDS. It works out the last members itself. */
void ct_parallel_analysis_add(CtParallelAnalysis *parallel, CtWaitPoint point, guint result_index,
                              const CtRow *row, const CtColumn *column);

/* Once the points have been gathered. Gives the column that rows are best sorted by, or NULL. */
const char *ct_parallel_analysis_conclude(CtParallelAnalysis *parallel, CtTable *table);

typedef struct {
    const char *name;
    const char *unit;
    const char *meaning;
    const char *formula; /* NULL for an event */
} CtParallelColumn;

/* The last has no name. */
extern const CtParallelColumn ct_parallel_columns[];

/* NULL if none has the name. */
const CtParallelColumn *ct_parallel_column(const char *name);
