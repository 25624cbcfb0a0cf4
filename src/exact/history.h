/* When one thread was in which cluster. Times are nanoseconds from the start of the run. */
#pragma once

#include "exact/count_writer.h"

typedef struct CtHistory CtHistory;

/* `count_writer` must outlive it. */
CtHistory *ct_history_new(const CtCountWriter *count_writer, CtId thread, uint64_t start);
void ct_history_free(CtHistory *history);

/* An interval, or the part of it in one region, followed the last one and ended at `end`. */
void ct_history_add(CtHistory *history, CtId cluster, CtId region, uint64_t end, int64_t instructions,
                    const int64_t misses[CT_MISS_COLUMNS]);

/* Nothing was collected until then. */
void ct_history_skip(CtHistory *history, uint64_t end);

/* Writes the intervals and transitions that it has held back. */
void ct_history_flush(CtHistory *history);

/* The cluster at a recent time, or 0 if that is not known. Earlier times are then forgotten. */
CtId ct_history_cluster_at(CtHistory *history, uint64_t time);

/* The last cluster that did any work, or 0. */
CtId ct_history_last_work(const CtHistory *history);
