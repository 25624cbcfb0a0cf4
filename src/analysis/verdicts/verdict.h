/* Fills an analysis's sentences with a table's numbers. */
#pragma once

#include "analysis/columns/metrics.h"
#include "events/analyses/fit.h"

/* The table has all its columns, with their final values. NULL if the analysis has no sentences. The caller
 * frees it. */
char *ct_verdict_new(const CtFitting *fitting, const CtMetrics *metrics, const CtTable *table);
