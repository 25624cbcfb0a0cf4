/* The table of phases: what each did, with how often and for how long it ran. */
#pragma once

#include "analysis/query.h"

/* A row for each phase, in order unless the query sorts. Its headings are `phase`, `label`, `occurrences` and
 * `seconds`. It has the OS counters, and exact counts bring the columns of the mix. The query's keys are
 * ignored. */
CtTable *ct_phase_table(const CtQuery *query, CtResults *results, GError **error);
