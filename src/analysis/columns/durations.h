/* The time over which columns were measured, which is a formula's duration_time. Ranks overlap, repetitions
 * are averaged, and a run that has none of a formula's events takes no part. */
#pragma once

#include "analysis/query.h"

typedef struct CtDurations CtDurations;

/* For the query's time range. `table` has its events' columns. */
CtDurations *ct_durations_new(const CtQuery *query, CtResults *results, const CtTable *table, GError **error);
void ct_durations_free(CtDurations *durations);

/* Gives each row of a timeline the native seconds of its step, if the results were counted and then run
 * natively. A simulated run's own seconds are withheld. */
void ct_durations_time_steps(CtResults *results, const CtAxis *axis, CtTable *table);

/* Seconds in which any of `columns` (guint) was being measured; of all runs if none of them is an event.
 * NAN if one of those runs does not know its length. */
double ct_durations_seconds(const CtDurations *durations, const GArray *columns);
