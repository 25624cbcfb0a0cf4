#include "render/figures/roofline_figure.h"

#include <math.h>

#include "analysis/roofline/chart.h"
#include "base/error.h"
#include "base/number.h"
#include "render/figures/plot.h"

enum {
    HEIGHT = 170,
    USUAL_POINTS = 10,
    GAP = 2,
};

static const double RADIUS = 3;
static const double ROOM_FOR_LABEL = 1.7; /* the ratio of two bandwidths */
static const CtSvgPen ROOF = {.width = 1.1}, LOWER_ROOF = {"#666", 0.5}, LINK = {"#666", 0.5, "1 1.5"};

static char *label_of(const CtRooflineChart *chart, CtCeiling ceiling)
{
    return g_strdup_printf("%s, %s%s", ct_ceiling_name(ceiling),
                           ct_format_number(chart->ceilings[ceiling], CT_NUMBERS_SI).text,
                           ct_ceiling_is_bandwidth(ceiling) ? " GB/s" : "");
}

static void draw_bandwidth(CtSvg *svg, const CtPlot *plot, const CtRooflineChart *chart, CtCeiling ceiling)
{
    double rate = chart->ceilings[ceiling];
    double first = fmax(plot->x.low, plot->y.low / rate), last = fmin(plot->x.high, chart->peak / rate);
    if (!(first < last))
        return;
    CtSvgPoint from = ct_plot_point(plot, first, first * rate), to = ct_plot_point(plot, last, last * rate);
    ct_svg_line(svg, from, to, ROOF);
    /* Points lie below the line, so its label goes above it if the next level's leaves room. */
    double next = chart->ceilings[ceiling == CT_CEILING_MEMORY ? CT_CEILING_LLC : ceiling - 1];
    double angle = atan2(from.y - to.y, to.x - from.x), along = 2 * CT_SVG_FONT_SIZE;
    double above = ceiling > CT_CEILING_L1 && next < ROOM_FOR_LABEL * rate ? -CT_SVG_FONT_SIZE : GAP;
    CtSvgPoint at = {from.x + along * cos(angle) - above * sin(angle),
                     from.y - along * sin(angle) - above * cos(angle)};
    g_autofree char *label = label_of(chart, ceiling);
    ct_svg_text(svg, at,
                (CtSvgFont){.angle = angle * 180 / G_PI,
                            .room = fmax(hypot(to.x - from.x, to.y - from.y) - along, 1)},
                label);
}

/* Single precision shares each line with double precision at twice the width, and then goes unnamed. */
static bool is_drawn_already(const CtRooflineChart *chart, CtCeiling ceiling)
{
    for (CtCeiling earlier = 0; earlier < ceiling; earlier++)
        if (fabs(log2(chart->ceilings[earlier] / chart->ceilings[ceiling])) < 0.5)
            return true;
    return false;
}

static void draw_arithmetic(CtSvg *svg, const CtPlot *plot, const CtRooflineChart *chart, CtCeiling ceiling)
{
    double rate = chart->ceilings[ceiling];
    if (!(rate > plot->y.low) || is_drawn_already(chart, ceiling))
        return;
    double first = fmin(fmax(plot->x.low, rate / chart->ceilings[CT_CEILING_L1]), plot->x.high);
    CtSvgPoint end = ct_plot_point(plot, plot->x.high, rate);
    ct_svg_line(svg, ct_plot_point(plot, first, rate), end, rate > chart->peak / G_SQRT2 ? ROOF : LOWER_ROOF);
    g_autofree char *label = label_of(chart, ceiling);
    ct_svg_text(svg, (CtSvgPoint){end.x - RADIUS - 2 * GAP, end.y - GAP}, (CtSvgFont){CT_ANCHOR_END}, label);
}

static void draw_point(CtSvg *svg, const CtPlot *plot, const CtRooflineChart *chart,
                       const CtRooflinePoint *point, int series, const char *tip)
{
    CtBound bound = point->standing.bound, level = ct_chart_level(chart, point);
    CtSvgPoint at = ct_plot_point(plot, ct_chart_intensity(chart, point, level), point->gflops);
    double x = ct_chart_bound_intensity(chart, point);
    CtSvgPoint corner = ct_plot_point(plot, x, point->gflops);
    CtSvgPoint roof =
        ct_plot_point(plot, x, fmin(point->gflops / point->standing.shares[bound], plot->y.high));
    ct_svg_polyline(svg, (CtSvgPoint[]){at, corner, roof}, 3, LINK);
    ct_svg_marker(svg, at, RADIUS, series, tip);
}

static char *describe(const CtRooflinePoint *point)
{
    return g_strdup_printf("%s: %.0f%% of %s", point->name,
                           100 * point->standing.shares[point->standing.bound],
                           ct_ceiling_name(point->standing.ceiling));
}

bool ct_figure_roofline(const CtRoofline *roofline, const CtStyle *style, FILE *out, GError **error)
{
    guint most = style->top_was_set ? MIN(style->top ?: CT_SERIES_COUNT, CT_SERIES_COUNT) : USUAL_POINTS;
    CtRooflineChart chart = ct_roofline_chart(roofline, most);
    g_autoptr(GPtrArray) points = g_ptr_array_new();
    for (guint i = 0; i < chart.count; i++)
        if (ct_point_is_charted(&g_array_index(roofline->points, CtRooflinePoint, i)))
            g_ptr_array_add(points, &g_array_index(roofline->points, CtRooflinePoint, i));
    if (points->len == 0)
        return ct_fail(error, CT_ERROR_INPUT,
                       "no hot row did any FLOPs, so none has a place in a roofline's figure. The table "
                       "shows their bounds.");
    g_autofree char *threads = ct_roofline_describe_threads(roofline);
    g_autofree char *rates = g_strconcat("GFLOP/s ", threads, NULL);
    g_autoptr(CtSvg) svg = ct_svg_new("Roofline", style);
    CtPlot plot = ct_plot_add(
        svg, HEIGHT,
        ct_scale_rounded((CtScale){chart.intensities[0], chart.intensities[1], true, "FLOPs per byte"}),
        ct_scale_rounded((CtScale){chart.gflops[0], chart.gflops[1], true, rates}));
    chart.intensities[1] = plot.x.high;
    for (CtCeiling i = 0; i < CT_CEILING_COUNT; i++)
        if (chart.ceilings[i] > 0)
            (ct_ceiling_is_bandwidth(i) ? draw_bandwidth : draw_arithmetic)(svg, &plot, &chart, i);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    CtLegendEntry entries[CT_SERIES_COUNT];
    for (guint i = 0; i < points->len; i++) {
        g_ptr_array_add(names, describe(points->pdata[i]));
        entries[i] = (CtLegendEntry){names->pdata[i], (int)i};
        draw_point(svg, &plot, &chart, points->pdata[i], (int)i, names->pdata[i]);
    }
    ct_svg_legend(svg, CT_SYMBOL_MARKER, entries, points->len);
    g_autofree char *explanation = g_strconcat(
        "A marker stands at a row's FLOPs per byte of memory traffic. With next to none, it stands at "
        "the bytes of the cache that bounds it, or else at the right edge. A dotted line leads to its bound. "
        "The ceilings were measured. ",
        roofline->reservation, NULL);
    ct_svg_write(svg, roofline->table, g_strchomp(explanation), out);
    return true;
}
