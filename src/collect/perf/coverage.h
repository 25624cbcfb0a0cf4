/* Tells the user of the events that lacked a counter for some or all of a run, in one note for all, and of
 * those that do not count on this machine. */
#pragma once

#include "events/spec.h"

typedef struct {
    GPtrArray *unmeasured; /* names */
    GPtrArray *silent;     /* likewise */
    bool has_scaled;
    bool has_partly_sampled;
} CtCoverage;

CtCoverage ct_coverage_start(void);
void ct_coverage_clear(CtCoverage *coverage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtCoverage, ct_coverage_clear)

/* For a run that has ended. An event that counted nothing is tried on a workload that is sure to cause it,
 * and if it counts nothing there either, its coverage is set to 0. */
void ct_coverage_add(CtCoverage *coverage, const CtEventSpec *spec, bool counted_nothing, CtEvent *event);

void ct_coverage_add_notes(const CtCoverage *coverage, GPtrArray *notes);
