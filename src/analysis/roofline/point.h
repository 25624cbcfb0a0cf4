/* One row of a roofline, as its verdict and its charts need it. */
#pragma once

#include "analysis/roofline/bounds.h"
#include "analysis/table.h"

typedef struct {
    const CtRow *row;
    const char *name; /* "advect (dynamics.f90:48)"; the table owns it */
    double share;     /* of the time that was chosen */
    double threads;
    double gflops;
    double intensities[CT_BOUND_COUNT]; /* FLOPs for each byte of a level; infinite if it moved none */
    CtStanding standing;
    bool spins;
} CtRooflinePoint;
