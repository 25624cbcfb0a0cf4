/* Which region a thread is in, and was in lately, from the markers in its log. A region is given as the id of
 * its name, or as CT_PAUSED. Times are on the monotonic clock. */
#pragma once

#include "exact/counters.h"
#include "markers/region_names.h"

/* What a run's threads share. Start it with the writer alone. */
typedef struct {
    CtWriter *writer;
    CtRegionTree *tree; /* these two are NULL until there is a region */
    CtRegionNames *names;
} CtRunRegions;

void ct_run_regions_clear(CtRunRegions *run);

typedef struct CtThreadRegions CtThreadRegions;

/* `run` must outlive them. */
CtThreadRegions *ct_thread_regions_new(CtRunRegions *run, bool is_paused, bool was_forked);
void ct_thread_regions_free(CtThreadRegions *regions);

/* True if the marker has entered a region. */
bool ct_thread_regions_follow(CtThreadRegions *regions, const CtIntervalCut *marker);

/* The thread has ended by its own doing, so whatever is open lacks an end. */
void ct_thread_regions_end(CtThreadRegions *regions);

CtId ct_thread_regions_current(const CtThreadRegions *regions);
CtId ct_thread_regions_at(const CtThreadRegions *regions, uint64_t time);
