/* Divides the readings of an OS counter, which know only their span of time, between the phases that ran in
 * it. */
#pragma once

#include "analysis/tally/phase_map.h"

typedef struct {
    CtMeasurement reading; /* for a count, its value is this phase's part */
    guint phase;
    double share;
} CtPhaseShare;

/* CtPhaseShare. The parts of a count add up to it exactly: a reading in which no phase ran goes to
 * spin-waiting if that was sampled in it, and otherwise to the phase before. A level's reading is left out
 * then. */
GArray *ct_phase_shares(const CtPhaseMap *map, CtResult *result, CtId event);
