/* What a chart of a roofline shows, however it is drawn. Its rates are in GFLOP/s and GB/s, for each thread.
 */
#pragma once

#include "analysis/roofline/roofline.h"

typedef struct {
    double ceilings[CT_CEILING_COUNT]; /* NAN for those that it leaves out */
    double peak;                       /* the highest of arithmetic */
    double intensities[2];             /* the ends of its axes, which are logarithmic */
    double gflops[2];
    guint count; /* of the roofline's points, from the first */
} CtRooflineChart;

/* For the first `most` rows. It has the precisions that they use. */
CtRooflineChart ct_roofline_chart(const CtRoofline *roofline, guint most);

/* One that did no FLOPs has no place on logarithmic axes. */
bool ct_point_is_charted(const CtRooflinePoint *point);

/* Whose intensity the point stands at: memory's, unless it has next to no such traffic and a cache is its
 * bound. */
CtBound ct_chart_level(const CtRooflineChart *chart, const CtRooflinePoint *point);

/* A level's intensity, or the end of the axis if it lies beyond. */
double ct_chart_intensity(const CtRooflineChart *chart, const CtRooflinePoint *point, CtBound level);

/* Likewise for the level under whose ceiling the point's bound is drawn. */
double ct_chart_bound_intensity(const CtRooflineChart *chart, const CtRooflinePoint *point);

/* "for one thread", or "for each of 4 threads". The caller frees it. */
char *ct_roofline_describe_threads(const CtRoofline *roofline);
