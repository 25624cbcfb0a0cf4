/* Which phase each measurement of one result belongs to. Phases count from 1, and 0 is none. */
#pragma once

#include "phases/finder.h"
#include "result/reader.h"

enum {
    /* Above every phase's number, even where two results' phases and their spinning are numbered together. */
    CT_PHASE_NUMBER_LIMIT = 2 * CT_PHASE_LIMIT + 3,
};

/* A time in which a thread worked in one phase: after `start`, up to and including `end`. */
typedef struct {
    CtId thread;
    guint phase;
    uint64_t start;
    uint64_t end;
} CtPhaseStretch;

typedef struct {
    GArray *stretches;    /* CtPhaseStretch; once settled, by thread and then by time */
    GHashTable *clusters; /* a run's cluster to its phase */
    GArray *threads;      /* private: where each one's stretches are, by run */
    const CtResult *result;
    guint spin; /* the number of spin-waiting, which no stretch or cluster has, or 0 */
} CtPhaseMap;

/* `result` must outlive it. */
CtPhaseMap *ct_phase_map_new(const CtResult *result);
void ct_phase_map_free(CtPhaseMap *map);

void ct_phase_map_set_cluster(CtPhaseMap *map, CtId run, CtId cluster, guint phase);
guint ct_phase_map_cluster(const CtPhaseMap *map, CtId run, CtId cluster);

/* Replaces each phase p by `numbers[p - 1]`, sorts the stretches, and joins those that touch. */
void ct_phase_map_settle(CtPhaseMap *map, const guint *numbers);

/* By its cluster; a sample without one takes its thread's phase of that moment, or else its latest. A thread
 * that was never in any, such as the one that launched the program, follows its run's first thread. */
guint ct_phase_map_find(const CtPhaseMap *map, CtId run, const CtMeasurement *measurement);

/* A copy of the stretches of one run's threads, by thread and then by time. The map must be settled. */
GArray *ct_phase_map_run(const CtPhaseMap *map, CtId run);

/* Raises each of `seconds`, by phase from 1, to the time between `from` and `to` in which any thread of the
 * run was in that phase. */
void ct_phase_map_raise_seconds(const CtPhaseMap *map, CtId run, uint64_t from, uint64_t to, double *seconds);
