/* Reads a thread's counts from its slot: its log of closed intervals, and the counters of the open
 * one. */
#pragma once

#include "exact/derived_counts.h"
#include "exact/shared_memory.h"

typedef struct CtCounters CtCounters;

/* The arguments must outlive them. `header` is the one in the shared memory. */
CtCounters *ct_counters_new(const CtSharedMemory *memory, CtThreadHeader *header);
void ct_counters_free(CtCounters *counters);

/* Takes what has been added to the log, which lets the thread use that memory again. */
void ct_counters_fetch(CtCounters *counters);

/* What ended an interval, or a part of it. */
typedef struct {
    uint64_t time;
    CtMarkerAction action; /* none if the interval closed */
    const char *name;      /* lasts until the next call */
    size_t length;
    const GArray *misses; /* if the record has CtMissEntries and nothing else. They last as the name does */
} CtIntervalCut;

/* Gives the next record that has been fetched, and its CtBlockCounts. False if there is none. */
bool ct_counters_next(CtCounters *counters, GArray *counts, CtIntervalCut *cut);

/* Gives the counts of the open interval, among the first `blocks`. False, with nothing, if the thread has
 * closed one since the last fetch. */
bool ct_counters_peek(const CtCounters *counters, uint32_t blocks, GArray *counts);
