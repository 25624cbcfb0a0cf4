/* The results on each side of a comparison, and what makes them unfit for one. */
#pragma once

#include "analysis/results.h"
#include "analysis/table.h"

/* Each array has a CtResults of one result for each repetition, and at least one. */
typedef struct {
    GPtrArray *before;
    GPtrArray *after;
} CtComparedRuns;

/* Fails if the results of a side are not repetitions of one run, such as the ranks of a job. */
bool ct_compared_runs_check_repetitions(const CtComparedRuns *runs, GPtrArray *notes, GError **error);

/* Fails unless all runs are whole and ended alike, without which the totals of `column` prove nothing. */
bool ct_compared_runs_check_whole(const CtComparedRuns *runs, const CtColumn *column, GError **error);
