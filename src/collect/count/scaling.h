/* Turns the readings of an event that shares its counter into an estimate of each interval's count. */
#pragma once

#include "collect/perf/perf.h"

/* Start it zeroed. */
typedef struct {
    CtPerfReading last;
    uint64_t made_up; /* the nanoseconds without a counter that have been estimated so far */
} CtScaling;

/* What happened since the last reading that gave true. False while the event has never run. */
bool ct_scaling_advance(CtScaling *scaling, const CtPerfReading *reading, int64_t *count);
