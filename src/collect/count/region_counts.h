/* Counts events by region. A command's counters add up all its threads, so each thread that meets a marker
 * gets a second set of its own, which is read while it waits in each marker. One thread at a time may call.
 */
#pragma once

#include "collect/count/counter_fds.h"
#include "markers/channel.h"

typedef struct CtRegionCounts CtRegionCounts;

/* `specs` must outlive them. With NULL nothing is counted, and they only free the threads that have ended. */
CtRegionCounts *ct_region_counts_new(const GPtrArray *specs);
void ct_region_counts_free(CtRegionCounts *counts);

/* Each thread's counts since its last reading go to the region that it was in, or with `keeps` false nowhere.
 */
void ct_region_counts_read_all(CtRegionCounts *counts, CtMarkerMemory *memory, bool keeps);

/* Likewise for the waiting thread at that place in `memory`, which is then taken to be in its new region. */
void ct_region_counts_follow(CtRegionCounts *counts, CtMarkerMemory *memory, guint place, bool keeps);

typedef struct {
    uint32_t region;
    guint spec; /* its index */
    int64_t value;
} CtRegionCount;

/* The CtRegionCounts since the last call. The caller frees the array. */
GArray *ct_region_counts_take(CtRegionCounts *counts);

void ct_region_counts_add_notes(const CtRegionCounts *counts, GPtrArray *notes);

/* Waiting in a marker adds one to such an event. */
bool ct_spec_counts_switches(const CtEventSpec *spec);
