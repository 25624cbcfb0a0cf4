/* The useful time of each OpenMP region, and how evenly the threads of a process share it. */
#pragma once

#include "analysis/parallel/wait_point.h"
#include "analysis/table.h"

/* The row of what a process with threads runs outside any region. */
#define CT_SERIAL_CODE "[serial code]"

/* The indices of its columns. Its one heading is `function`. */
enum {
    CT_REGION_WAIT_CAUSED,
    CT_REGION_USEFUL,
    /* Of one thread; in a job, the mean of that over the ranks that ran the region. */
    CT_REGION_MIN,
    CT_REGION_MEAN,
    CT_REGION_MAX,
    CT_REGION_IMBALANCE,
};

typedef struct CtOpenmpSums CtOpenmpSums;

CtOpenmpSums *ct_openmp_sums_new(const CtSurvey *survey);
void ct_openmp_sums_free(CtOpenmpSums *sums);
void ct_openmp_sums_add(CtOpenmpSums *sums, const CtWaitPoint *point);

/* Those that cause the most waiting first. The columns are the query's. */
CtTable *ct_openmp_table_new(CtOpenmpSums *sums, const CtColumn *wait_caused, const CtColumn *useful);
