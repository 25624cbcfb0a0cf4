/* A hypervisor that filters an event lets it open and read 0, which an analysis would take for good news. */
#pragma once

#include "analysis/results.h"
#include "analysis/table.h"
#include "events/analyses/fit.h"

/* Makes missing, with a note, each of the fitting's events that any program causes and that counted nothing
 * in all the results. The table's events have been gathered, and its metrics not yet evaluated. */
void ct_drop_implausible_zeros(const CtFitting *fitting, CtResults *results, CtTable *table);
