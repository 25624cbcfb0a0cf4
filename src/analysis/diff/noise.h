/* Whether the difference between two results' numbers is more than sampling alone would make. */
#pragma once

#include "analysis/table.h"

enum {
    /* At two, one row in twenty would be a false alarm, and a table has more rows than that. */
    CT_STANDARD_ERRORS = 3,
};

/* One column of one result. */
typedef struct {
    const CtTable *table;
    guint column;
    const CtCell *cells; /* of a row; NULL for the totals */
} CtObservation;

double ct_observation_value(CtObservation seen);
bool ct_observation_has_few_samples(CtObservation seen);

/* What sampling gives it: 0 for an exact count, and NAN for a counter. */
double ct_observation_variance(CtObservation seen);

CtVerdict ct_noise_judge(CtObservation before, CtObservation after);
