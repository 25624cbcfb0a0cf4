/* Exact counts are kept for each thread and cluster, not for each moment. This spreads them over time in
 * step with the instructions that their cluster executed, or with the event's own course if it has one. */
#pragma once

#include "analysis/code/exact_columns.h"
#include "analysis/table.h"
#include "analysis/tally/tally.h"

typedef struct CtTimeSplit CtTimeSplit;

/* The event that says when this one's counts happened, or 0. */
CtId ct_time_split_course(const CtResult *result, CtId event);

/* NULL if its run has no intervals. The keys to come must tell threads, clusters and regions apart. */
CtTimeSplit *ct_time_split_new(CtResult *result, CtId event, const CtAxis *axis);
void ct_time_split_free(CtTimeSplit *time_split);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtTimeSplit, ct_time_split_free)

/* `row` is only handed back, and may be NULL. */
void ct_time_split_add(CtTimeSplit *time_split, CtRow *row, const CtTallyKey *key,
                       const double values[CT_EXACT_COLUMN_COUNT]);

typedef void CtTimeSplitVisitor(CtRow *row, guint bucket, const double *values, void *data);

/* Gives each bucket its part of all that was added. The parts are whole numbers, and over the whole run they
 * sum to what was added. */
void ct_time_split_distribute(const CtTimeSplit *time_split, CtTimeSplitVisitor *visit, void *data);

/* Gives the share of a key's counts that falls in each bucket, for a caller that spreads them itself. */
typedef void CtTimeShareVisitor(guint bucket, double share, void *data);
void ct_time_split_visit_shares(CtTimeSplit *time_split, const CtTallyKey *key, CtTimeShareVisitor *visit,
                                void *data);
