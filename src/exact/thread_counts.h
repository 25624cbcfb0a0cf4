/* One thread's exact counts. Each of its intervals is put in a cluster, and its counters are added to
 * that cluster's. The counts of blocks are derived from those sums when they are written. Times are
 * nanoseconds from the start of the run. */
#pragma once

#include "exact/counters.h"
#include "exact/history.h"

typedef struct CtThreadCounts CtThreadCounts;

/* `count_writer` and `code` must outlive it. */
CtThreadCounts *ct_thread_counts_new(CtCountWriter *count_writer, CtTranslatedCode *code, CtId thread,
                                     uint64_t start);
void ct_thread_counts_free(CtThreadCounts *thread_counts);

/* `counts` are the CtBlockCounts of counters, in order. */
void ct_thread_counts_add_interval(CtThreadCounts *thread_counts, const GArray *counts, uint64_t end);

/* These counts are from before measuring started, and are taken off the next interval's. */
void ct_thread_counts_leave_out(CtThreadCounts *thread_counts, const GArray *counts);

/* Enters the counts of an open interval, so that the result has them should the recorder die. They are taken
 * back when the interval closes. */
void ct_thread_counts_add_provisional(CtThreadCounts *thread_counts, const GArray *counts);

/* Writes what has been added, and the corrections for the thread in `slot`. */
void ct_thread_counts_flush(CtThreadCounts *thread_counts, uint32_t slot, uint64_t now);

/* As ct_history_cluster_at. */
CtId ct_thread_counts_cluster_at(CtThreadCounts *thread_counts, uint64_t time);

/* That of the latest interval, or 0. */
CtId ct_thread_counts_last_cluster(const CtThreadCounts *thread_counts);
