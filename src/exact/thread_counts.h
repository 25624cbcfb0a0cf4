/* One thread's exact counts. Each of its intervals is put in a cluster, and its counters are added to
 * that cluster's. The counts of blocks are derived from those sums when they are written. Times are
 * nanoseconds from the start of the run. */
#pragma once

#include "exact/counters.h"
#include "exact/history.h"
#include "exact/thread_regions.h"

typedef struct CtThreadCounts CtThreadCounts;

/* The first three must outlive it. */
CtThreadCounts *ct_thread_counts_new(CtCountWriter *count_writer, CtTranslatedCode *code,
                                     const CtThreadRegions *regions, CtId thread, uint64_t start);
void ct_thread_counts_free(CtThreadCounts *thread_counts);

/* `counts` are the CtBlockCounts of counters, in order. What is in none of its parts belongs to the thread's
 * current region. */
void ct_thread_counts_add_interval(CtThreadCounts *thread_counts, GArray *counts, uint64_t end);

/* These counts, which the next interval will have among its own, belong to `region`. That may be CT_PAUSED.
 */
void ct_thread_counts_add_part(CtThreadCounts *thread_counts, CtId region, const GArray *counts,
                               uint64_t end);

/* The thread has just entered its current region. */
void ct_thread_counts_add_entry(CtThreadCounts *thread_counts);

/* The CtMissEntries of the open interval, in the current region. */
void ct_thread_counts_add_misses(CtThreadCounts *thread_counts, const GArray *entries);

/* Enters the counts of an open interval, so that the result has them should the recorder die. They are taken
 * back when the interval closes. */
void ct_thread_counts_add_provisional(CtThreadCounts *thread_counts, const GArray *counts);

/* Writes what has been added, and the corrections for the thread in `slot`. */
void ct_thread_counts_flush(CtThreadCounts *thread_counts, uint32_t slot, uint64_t now);

/* As ct_history_cluster_at. */
CtId ct_thread_counts_cluster_at(CtThreadCounts *thread_counts, uint64_t time);

/* That of the latest interval, or 0. */
CtId ct_thread_counts_last_cluster(const CtThreadCounts *thread_counts);
