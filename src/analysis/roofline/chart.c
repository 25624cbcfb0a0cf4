#include "analysis/roofline/chart.h"

#include <math.h>

/* Factors by which the axes reach past the outermost points and corners, and at most past the corners. */
static const double MARGIN = 1.5;
static const double FARTHEST = 30;

bool ct_point_is_charted(const CtRooflinePoint *point)
{
    return point->gflops > 0 && point->standing.bound < CT_BOUND_COUNT;
}

static void choose_ceilings(const CtRoofline *roofline, CtRooflineChart *chart)
{
    bool has_single = false, has_double = false;
    for (guint i = 0; i < chart->count; i++) {
        const CtRooflinePoint *point = &g_array_index(roofline->points, CtRooflinePoint, i);
        if (ct_point_is_charted(point))
            *(point->standing.arithmetic >= CT_CEILING_SINGLE ? &has_single : &has_double) = true;
    }
    for (CtCeiling i = 0; i < CT_CEILING_COUNT; i++) {
        bool is_shown = i >= CT_CEILING_L1       ? i != CT_CEILING_MEMORY_READ && i != CT_CEILING_UNFUSED
                        : i >= CT_CEILING_SINGLE ? has_single
                                                 : has_double || !has_single;
        chart->ceilings[i] =
            is_shown ? ct_ceiling_per_thread(&roofline->ceilings, i, roofline->threads) / 1e9 : NAN;
        if (!ct_ceiling_is_bandwidth(i))
            chart->peak = fmax(chart->peak, chart->ceilings[i]);
    }
}

CtRooflineChart ct_roofline_chart(const CtRoofline *roofline, guint most)
{
    CtRooflineChart chart = {.count = MIN(roofline->points->len, most)};
    choose_ceilings(roofline, &chart);
    chart.peak = chart.peak > 0 ? chart.peak : 1;
    double corner = chart.peak / chart.ceilings[CT_CEILING_MEMORY];
    corner = isnan(corner) ? 1 : corner;
    double left = corner / 16, right = 4 * corner, bottom = chart.peak / 16, top = chart.peak;
    for (guint i = 0; i < chart.count; i++) {
        const CtRooflinePoint *point = &g_array_index(roofline->points, CtRooflinePoint, i);
        if (!ct_point_is_charted(point))
            continue;
        double far = point->intensities[CT_BOUND_MEMORY];
        CtBound bound = point->standing.bound;
        left = fmin(left, bound == CT_BOUND_COMPUTE ? far : fmin(far, point->intensities[bound]));
        right = far < FARTHEST * corner ? fmax(right, far) : right;
        bottom = fmin(bottom, point->gflops);
        top = fmax(top, point->gflops);
    }
    chart.intensities[0] = left / MARGIN;
    chart.intensities[1] = right * MARGIN;
    chart.gflops[0] = bottom / MARGIN;
    chart.gflops[1] = top * MARGIN;
    return chart;
}

CtBound ct_chart_level(const CtRooflineChart *chart, const CtRooflinePoint *point)
{
    bool has_traffic = point->intensities[CT_BOUND_MEMORY] <= chart->intensities[1];
    return has_traffic || point->standing.bound == CT_BOUND_COMPUTE ? CT_BOUND_MEMORY : point->standing.bound;
}

double ct_chart_intensity(const CtRooflineChart *chart, const CtRooflinePoint *point, CtBound level)
{
    return fmax(fmin(point->intensities[level], chart->intensities[1]), chart->intensities[0]);
}

double ct_chart_bound_intensity(const CtRooflineChart *chart, const CtRooflinePoint *point)
{
    CtBound bound = point->standing.bound;
    return ct_chart_intensity(chart, point, bound == CT_BOUND_COMPUTE ? ct_chart_level(chart, point) : bound);
}

char *ct_roofline_describe_threads(const CtRoofline *roofline)
{
    return roofline->threads > 1 ? g_strdup_printf("for each of %.0f threads", roofline->threads)
                                 : g_strdup("for one thread");
}
