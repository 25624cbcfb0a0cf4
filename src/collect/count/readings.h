/* Turns the readings of a run's counters into measurements, leaving out pauses and telling regions apart. One
 * thread at a time may call. Times are from the start of the run. */
#pragma once

#include "collect/count/region_counts.h"
#include "result/model.h"

typedef struct CtReadings CtReadings;

/* What has come of one spec. */
typedef struct {
    int64_t total;
    uint64_t enabled;
    uint64_t running;
    bool is_evicted;
} CtSpecTotals;

/* `places` has a measurement for each descriptor, without value or times, and is copied. `channel` and
 * `regions` may be NULL. All the arguments must outlive them. */
CtReadings *ct_readings_new(const GPtrArray *specs, const CtCounterFds *counter_fds,
                            const CtMeasurement *places, CtMarkerChannel *channel, CtRegionCounts *regions);
void ct_readings_free(CtReadings *readings);

/* Just before the counters are enabled. */
void ct_readings_start(CtReadings *readings, uint64_t time);

/* Reads the counters for the threads that wait in a marker, and lets those go on. */
void ct_readings_serve_markers(CtReadings *readings);

/* Appends a CtMeasurement for each count since the last call. Its `region` is a number in the markers' tree.
 */
void ct_readings_take(CtReadings *readings, uint64_t time, GArray *measurements);

const CtSpecTotals *ct_readings_totals(const CtReadings *readings, guint spec);

/* How often a thread has waited in a marker. */
uint64_t ct_readings_waits(const CtReadings *readings);
