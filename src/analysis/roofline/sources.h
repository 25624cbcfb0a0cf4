/* Where a roofline's numbers come from. */
#pragma once

#include "analysis/results.h"

typedef struct {
    guint exact_runs;
    guint simulated_runs;
    guint timed_runs;       /* native ones, whose cpu-clock was sampled */
    double counted_seconds; /* the length of the longest run that has counted events, or 0 */
    bool has_other_cpus;    /* than that of `result` */
    guint result;           /* the first that is simulated, or else exact */
    CtId run;
} CtRooflineSources;

bool ct_roofline_sources(CtResults *results, CtRooflineSources *sources, GError **error);

/* The bytes that the memory controllers counted, which are those of every program on the machine. */
typedef struct {
    double read; /* NAN if the CPU does not count it apart */
    double all;  /* NAN if nothing was counted */
} CtCountedTraffic;

CtCountedTraffic ct_counted_traffic(CtResults *results, const CtRooflineSources *sources);
