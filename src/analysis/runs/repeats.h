/* Runs that repeat one another, from `stat -r` or --multi-run. An event's value is its mean over those of
 * them that measured it, and the passes of a multi-run so join into one run. */
#pragma once

#include "analysis/table.h"
#include "result/reader.h"

/* A repetition that was cut short would drag the mean down. */
static inline bool ct_run_is_left_out(const CtRun *run)
{
    return run->repetition > 0 && !run->complete;
}

/* Whether it is the native run that gives the times of the exact run before it. */
bool ct_run_is_timing(const CtResult *result, CtId run);

bool ct_run_is_simulated(const CtResult *result, CtId run);

bool ct_event_is_under_translator(const CtResult *result, const CtEvent *event);

/* Besides those of a run that is left out: samples that a timing run replaces or that a simulation slowed,
 * and a timing run's OS counters, which are not on the exact run's clock. */
bool ct_event_is_left_out(const CtResult *result, const CtEvent *event);

/* The number of runs that an event is averaged over: 1 if it was not repeated, and 0 if it is left out. */
guint ct_event_repeats(const CtResult *result, const CtEvent *event);

/* What its measurements are multiplied by: its unit's scale, its run's part in the mean and, for samples, the
 * time that it had no counter. */
double ct_event_weight(const CtResult *result, const CtEvent *event);

/* The mean duration of a run and its repetitions, and how many they are; or that of its timing run. */
uint64_t ct_repeats_mean_duration(const CtResult *result, CtId first, guint *count);

/* Works out how much each number of a table varies from run to run. */
typedef struct CtRunVariance CtRunVariance;

CtRunVariance *ct_run_variance_new(void);
void ct_run_variance_free(CtRunVariance *run_variance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtRunVariance, ct_run_variance_free)

/* Adds what one of `runs` runs gives to a mean. `deviation` identifies the number, and is kept up to date as
 * the runs' sample standard deviation. All of a run's parts come before the next run's. */
void ct_run_variance_add(CtRunVariance *run_variance, CtId run, guint runs, double part, double *deviation);
