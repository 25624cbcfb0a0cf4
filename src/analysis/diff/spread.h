/* Whether the difference between two sets of repeated runs is more than they vary among themselves. */
#pragma once

#include "analysis/table.h"

/* One number over the runs of one side. */
typedef struct {
    guint runs;
    double mean;
    double deviation;         /* the sample standard deviation; NAN for one run */
    double sampling_variance; /* of the mean; 0 if it is not sampled, or not known */
} CtSpread;

/* Fills in all but the sampling variance. */
CtSpread ct_spread_of(const double *values, guint count);

/* At least one side has several runs. One row of many needs more evidence than a total. */
CtVerdict ct_spread_judge(CtSpread before, CtSpread after, bool is_total);
