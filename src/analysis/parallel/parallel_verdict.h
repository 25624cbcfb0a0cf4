/* Says in a few sentences how much a parallel job waits, and for what. */
#pragma once

#include "analysis/parallel/cause.h"
#include "analysis/parallel/efficiency.h"
#include "analysis/table.h"

/* Nanoseconds of threads' time, in what the query selected. Start it zeroed. */
typedef struct {
    double useful;
    double in_mpi;
    double in_openmp;
    double on_locks;       /* part of that */
    double ready;          /* of all those */
    double unplaced;       /* blocked with no stack, and taken to be useful */
    double caused_by_code; /* wait-caused, outside the runtimes */
    double caused_by_mpi;  /* and within them */
    double caused_by_openmp;
    double caused_by_ready; /* part of those two */
    bool has_threads;
} CtWaitTotals;

void ct_wait_totals_add(CtWaitTotals *totals, const CtWaitPoint *point);

typedef struct {
    const CtSurvey *survey;
    const CtWaitTotals *totals;
    double samples;
    CtEfficiency efficiency;
    const CtCause *cause;
    const CtTable *sites;   /* see site_table.h */
    const CtTable *regions; /* see region_table.h */
} CtParallelFindings;

/* The caller frees it. */
char *ct_parallel_verdict_new(const CtParallelFindings *findings);

/* The mean nanoseconds of the jobs' start-up and shutdown. */
void ct_survey_ends(const CtSurvey *survey, double *start_up, double *shutdown);
