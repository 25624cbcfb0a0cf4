/* One run that is the sum of a job's ranks, for a page that has no room for each of them.
 *
 * Its threads are each rank's first, second and so on, and it has no CPUs. Every measurement has its phase's
 * number for a cluster. */
#pragma once

#include "analysis/phases/phases.h"

typedef struct {
    CtResults *results; /* of that one run */
    CtPhaseMap *map;    /* for it */
    guint rank_count;
} CtRankSum;

/* False if the runs are few or small enough to be kept apart, or are not of one kind. The results must be
 * open. `samples` is how many they have in all. */
bool ct_rank_sum_is_needed(CtResults *results, double samples);

/* The results must outlive it, as must the `phases`, which may be NULL. */
CtRankSum *ct_rank_sum_new(CtResults *results, const CtPhases *phases);
void ct_rank_sum_free(CtRankSum *sum);
