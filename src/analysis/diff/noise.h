/* Whether the difference between two results' numbers is more than sampling alone would make. */
#pragma once

#include "analysis/table.h"

/* One column of one result. */
typedef struct {
    const CtTable *table;
    guint column;
    const CtCell *cells; /* of a row; NULL for the totals */
} CtObservation;

CtVerdict ct_noise_judge(CtObservation before, CtObservation after);
