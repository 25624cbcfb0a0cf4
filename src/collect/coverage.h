/* Tells the user of the events that lacked a counter for some or all of a run, in one note for all. */
#pragma once

#include "result/model.h"

typedef struct {
    GPtrArray *unmeasured; /* names */
    bool has_scaled;
    bool has_partly_sampled;
} CtCoverage;

CtCoverage ct_coverage_start(void);
void ct_coverage_clear(CtCoverage *coverage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtCoverage, ct_coverage_clear)

void ct_coverage_add(CtCoverage *coverage, const CtEvent *event);
void ct_coverage_add_notes(const CtCoverage *coverage, GPtrArray *notes);
