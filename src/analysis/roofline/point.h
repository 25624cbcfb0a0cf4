/* A roofline: its table, and each row as its verdict and its charts need it. */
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

/* The table's first headings, which the query's keys follow. */
enum {
    CT_ROOFLINE_POINT, /* its letter in a chart */
    CT_ROOFLINE_BOUND,
    CT_ROOFLINE_CEILING,
    CT_ROOFLINE_KEYS,
};

enum {
    CT_ROOFLINE_MEASURED_COLUMNS = 3, /* the rest are derived from these first ones */
};

typedef struct {
    CtTable *table;
    CtCeilings ceilings;
    const char *reservation; /* sentences on how far they fit the run, or "" */
    GArray *points;          /* CtRooflinePoint: one for each row of the table, in its order */
    double threads; /* on a host, for the row that has the most time: a chart's ceilings are for so many */
} CtRoofline;
