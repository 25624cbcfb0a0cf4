/* Makes a roofline's table and points from a query's rows. */
#pragma once

#include "analysis/roofline/arithmetic.h"
#include "analysis/roofline/point.h"
#include "analysis/roofline/sources.h"

typedef struct {
    const CtTable *measured;
    CtArithmetic *arithmetic; /* which observed its query */
    CtCountedTraffic counted; /* NAN unless it stands for the simulated traffic of the one row */
} CtRooflineInputs;

/* The roofline has only its ceilings so far. */
bool ct_roofline_add_rows(CtRoofline *roofline, const CtRooflineInputs *inputs, const char *sort,
                          GError **error);
