/* Turns the growth of a thread's counters into measurements. */
#pragma once

#include "exact/code.h"

typedef struct {
    CtWriter *writer;
    CtId run;
    CtId instructions;
    CtId loaded; /* these two are added with the first `rep` instruction */
    CtId stored;
    uint64_t total; /* instructions so far */
} CtCountEvents;

CtCountEvents ct_count_events_add(CtWriter *writer, CtId run);

typedef struct CtCounters CtCounters;

/* `file` and `code` must outlive them. */
CtCounters *ct_counters_new(const CtSharedFile *file, uint32_t slot, CtCode *code);
void ct_counters_free(CtCounters *counters);

/* Writes what has run since the last sweep, with the thread, time and span of `common`; or drops it if
 * `events` is NULL. Update the code first. */
void ct_counters_sweep(CtCounters *counters, CtCountEvents *events, const CtMeasurement *common);
