/* The entries of functions in each of many runs, without a call graph for each. A function's entries are a
 * sum of stored counts with whole factors. The factors are found once, from all the runs' counts together,
 * and hold for any part of those. */
#pragma once

#include "analysis/results.h"
#include "analysis/tally/tally.h"

/* Finds the factors and keeps them with the code, unless they are there or under two runs have edges. The
 * results must be open. */
void ct_job_entries_prepare(CtResults *results);

/* As ct_call_graph_tally, for an event of edges. NULL if it has not been prepared for, or if the scope needs
 * stacks or has a time axis. */
GPtrArray *ct_job_entries_tally(CtResult *result, CtId event, const CtScope *scope);
