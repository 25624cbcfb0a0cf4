/* The events that have a time but no code, such as the OS's and the uncore's counters, over an axis. */
#pragma once

#include "analysis/axis.h"
#include "analysis/results.h"

typedef struct {
    char *name; /* with its socket, if it was counted on each */
    char *unit;
    CtMethod method;
    bool is_level;
    double *values; /* for each bucket, the sum over all results or for a level their mean; NAN if missing */
    double *weights;
} CtTrack;

/* An array that owns its CtTrack pointers. */
GPtrArray *ct_tracks_new(CtResults *results, const CtAxis *axis, GError **error);
