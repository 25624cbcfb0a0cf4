/* Chooses the stretch of a run that shows best how its phases follow one another. */
#pragma once

#include "analysis/phases/phases.h"

typedef struct {
    uint64_t from;
    uint64_t to;
    double period; /* of the repetition, in nanoseconds; 0 if nothing repeats */
} CtCloseUp;

/* A few repetitions that are typical of the repeating part of the first result. */
CtCloseUp ct_close_up(const CtPhases *phases);
