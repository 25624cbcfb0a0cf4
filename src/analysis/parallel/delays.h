/* Moves a late worker's charges from the code that it ran while the others waited to the code that delayed
 * it. A worker is a rank, or a thread if the job has one process.
 *
 * A rank with extra radiation at the start of a step is still in the ocean when the others have finished. But
 * it spends no longer in the ocean than they do. So on each call path, a worker's lead (see blame.h) is set
 * against its excess, which is how much longer it spends there than the others. Charges move from the paths
 * with more lead than excess to those with more excess than lead, as far as those can explain them. They keep
 * their time, their worker and their total. */
#pragma once

#include "analysis/parallel/blame.h"

typedef struct CtDelays CtDelays;

/* Reads every run of the survey. It borrows both. */
CtDelays *ct_delays_new(const CtSurvey *survey, CtBlameShift *blame);
void ct_delays_free(CtDelays *delays);

/* Reads the run of `process` again, for the calls below. It follows ct_blame_shift_start_run. */
void ct_delays_start_run(CtDelays *delays, const CtParallelProcess *process);

/* The share of that time's charge for its peers that belongs to other code. */
double ct_delays_moved_share(CtDelays *delays, const CtThreadTime *time);

/* A measurement in the code that takes the next `charge` nanoseconds which are moved from such a time. */
const CtMeasurement *ct_delays_next_cause(CtDelays *delays, const CtThreadTime *time, double charge);
