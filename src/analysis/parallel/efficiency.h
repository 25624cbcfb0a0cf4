/* The efficiencies of the POP methodology, from each thread's useful time. Load balance is the mean over the
 * most, communication efficiency the most over the elapsed time, and parallel efficiency their product. */
#pragma once

#include "analysis/parallel/wait_point.h"

/* In percent; NAN if they cannot be told. */
typedef struct {
    double parallel;
    double load_balance;
    double communication;
} CtEfficiency;

typedef struct CtEfficiencySums CtEfficiencySums;

CtEfficiencySums *ct_efficiency_sums_new(const CtSurvey *survey);
void ct_efficiency_sums_free(CtEfficiencySums *sums);

/* `group` is anything that tells apart the sums, such as a row. Add all before asking. */
void ct_efficiency_sums_add(CtEfficiencySums *sums, const void *group, const CtWaitPoint *point);
CtEfficiency ct_efficiency_of(CtEfficiencySums *sums, const void *group);
