/* One side of a comparison: a query's table for each of its runs. */
#pragma once

#include "analysis/diff/noise.h"
#include "analysis/diff/spread.h"
#include "analysis/query.h"

typedef struct CtDiffSide CtDiffSide;

/* `runs` is as in CtComparedRuns, and is borrowed. */
CtDiffSide *ct_diff_side_new(const CtQuery *query, const GPtrArray *runs, GError **error);
void ct_diff_side_free(CtDiffSide *side);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtDiffSide, ct_diff_side_free)

guint ct_diff_side_count(const CtDiffSide *side);
const CtTable *ct_diff_side_table(const CtDiffSide *side, guint run);
const char *ct_diff_side_path(const CtDiffSide *side, guint run);

/* What is the same for a row in every run's table. The caller frees it. */
char *ct_diff_row_identity(const CtTable *table, const CtRow *row);

/* The column must be in every table. A NULL identity stands for the total. */
CtObservation ct_diff_side_observe(const CtDiffSide *side, guint run, const char *column,
                                   const char *identity);

/* Likewise, over the runs, or over the repetitions that a single result holds. */
CtSpread ct_diff_side_spread(const CtDiffSide *side, const char *column, const char *identity);
