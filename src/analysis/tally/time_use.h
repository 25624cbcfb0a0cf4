/* How much of a run's time was spent asleep and in the kernel, by its OS counters. Samples and exact counts
 * say little or nothing of either. */
#pragma once

#include "analysis/axis.h"
#include "result/reader.h"

/* Nanoseconds, summed over runs. Start it zeroed. */
typedef struct {
    double part;
    double whole;
    guint runs;
} CtTimeShare;

typedef struct {
    guint runs;
    CtTimeShare asleep;       /* of the elapsed time, in the runs that mostly were */
    CtTimeShare in_kernel;    /* of the CPU time, likewise */
    bool may_have_been_ready; /* `asleep` includes waiting for a CPU, which was not recorded */
    guint runs_in_user_code;  /* those known to have spent next to no time in the kernel */
} CtTimeUse;

/* Takes in the times from `from` up to `to` of one run. */
void ct_time_use_add(CtTimeUse *use, CtResult *result, CtId run, uint64_t from, uint64_t to);

/* Adds a note for each of the two that took most of the time. */
void ct_time_use_add_notes(const CtTimeUse *use, GPtrArray *notes);

/* Whether the share, which is one of `use`'s, took most of the time in most runs. */
bool ct_time_use_is_mostly(const CtTimeUse *use, const CtTimeShare *share);
