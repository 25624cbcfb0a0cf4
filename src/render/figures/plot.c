#include "render/figures/plot.h"

#include <math.h>

enum {
    LEFT = 26, /* for the numbers. It is fixed, so that plots line up one above another */
    RIGHT = 9,
    TICK = 2,
    X_TICK_ROOM = 34,
    Y_TICK_ROOM = 14,
    USUAL_TICKS = 5,
};

static const double ROUNDING = 1e-9;

/* The least of 1, 2, 5, 10 and so on that is as large. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    double digit = least / power - ROUNDING;
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

/* Log scales are linear ones of exponents. */
static double linear(CtScale scale, double value)
{
    return scale.is_log ? log10(value) : value;
}

CtScale ct_scale_rounded(CtScale scale)
{
    double low = linear(scale, scale.low), high = linear(scale, scale.high);
    if (!(high > low))
        high = low + 1;
    double step = scale.is_log ? 1 : round_step((high - low) / USUAL_TICKS);
    low = step * floor(low / step + ROUNDING);
    high = MAX(step * ceil(high / step - ROUNDING), low + step);
    scale.low = scale.is_log ? pow(10, low) : low;
    scale.high = scale.is_log ? pow(10, high) : high;
    return scale;
}

static double share_along(CtScale scale, double value)
{
    double low = linear(scale, scale.low);
    return (linear(scale, value) - low) / (linear(scale, scale.high) - low);
}

CtSvgPoint ct_plot_point(const CtPlot *plot, double x, double y)
{
    return (CtSvgPoint){plot->box.x + share_along(plot->x, x) * plot->box.width,
                        plot->box.y + (1 - share_along(plot->y, y)) * plot->box.height};
}

/* Round values, no more than `most` steps apart from end to end. The caller frees them. */
static GArray *ticks_of(CtScale scale, double most)
{
    GArray *ticks = g_array_new(false, false, sizeof(double));
    double low = linear(scale, scale.low), high = linear(scale, scale.high);
    if (!(high > low) || !isfinite(high - low))
        return ticks;
    double step = round_step((high - low) / MAX(most, 2));
    step = scale.is_log ? MAX(step, 1) : step;
    double first = ceil(low / step - ROUNDING);
    for (int i = 0; i <= floor(high / step + ROUNDING) - first; i++) {
        double value = scale.is_log ? pow(10, (first + i) * step) : (first + i) * step + 0.0;
        g_array_append_val(ticks, value);
    }
    return ticks;
}

static CtNumberText tick_text(CtScale scale, double value)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    double size = scale.is_log ? value : MAX(fabs(scale.low), fabs(scale.high));
    int prefix = size < 1e4 || value == 0 ? 0 : MIN((int)log10(size) / 3, (int)G_N_ELEMENTS(prefixes) - 1);
    CtNumberText text;
    g_snprintf(text.text, sizeof text.text, "%.10g%s", value / pow(1000, prefix), prefixes[prefix]);
    return text;
}

static const CtSvgPen GRID = {"#dddddd", 0.3};

static void add_log_ticks(CtSvg *svg, CtScale scale, CtSvgPoint origin, CtSvgPoint along, CtSvgPoint out)
{
    for (int power = (int)floor(log10(scale.low)); power < log10(scale.high); power++) {
        for (int digit = 1; digit < 10; digit++) {
            double share = share_along(scale, digit * pow(10, power));
            CtSvgPoint at = {origin.x + share * along.x, origin.y + share * along.y};
            if (share >= 0 && share <= 1)
                ct_svg_line(svg, at, (CtSvgPoint){at.x + out.x, at.y + out.y}, (CtSvgPen){.width = 0.3});
        }
    }
}

void ct_plot_add_x_axis(CtSvg *svg, CtSvgBox box, CtScale x)
{
    double bottom = box.y + box.height;
    CtSvgBox band = ct_svg_take(svg, 2 * TICK + (x.label ? 2 * CT_SVG_LINE_HEIGHT : 0));
    ct_svg_line(svg, (CtSvgPoint){box.x, bottom}, (CtSvgPoint){box.x + box.width, bottom}, (CtSvgPen){0});
    g_autoptr(GArray) ticks = ticks_of(x, box.width / X_TICK_ROOM);
    for (guint i = 0; i < ticks->len; i++) {
        double value = g_array_index(ticks, double, i);
        double at = box.x + share_along(x, value) * box.width;
        ct_svg_line(svg, (CtSvgPoint){at, bottom}, (CtSvgPoint){at, bottom + TICK}, (CtSvgPen){0});
        CtNumberText text = tick_text(x, value);
        double half = ct_svg_text_width(text.text) / 2;
        at = CLAMP(at, band.x + half, band.x + band.width - half);
        if (x.label)
            ct_svg_text(svg, (CtSvgPoint){at, bottom + TICK + CT_SVG_FONT_SIZE},
                        (CtSvgFont){CT_ANCHOR_MIDDLE}, text.text);
    }
    if (x.is_log)
        add_log_ticks(svg, x, (CtSvgPoint){box.x, bottom}, (CtSvgPoint){box.width}, (CtSvgPoint){0, 1});
    if (x.label)
        ct_svg_text(svg, (CtSvgPoint){box.x + box.width / 2, band.y + band.height - 2},
                    (CtSvgFont){CT_ANCHOR_MIDDLE, .room = box.width}, x.label);
}

static void add_y_axis(CtSvg *svg, const CtPlot *plot)
{
    CtSvgBox box = plot->box;
    g_autoptr(GArray) ticks = ticks_of(plot->y, box.height / Y_TICK_ROOM);
    for (guint i = 0; i < ticks->len; i++) {
        double value = g_array_index(ticks, double, i);
        CtSvgPoint at = ct_plot_point(plot, plot->x.low, value);
        ct_svg_line(svg, at, (CtSvgPoint){box.x + box.width, at.y}, GRID);
        ct_svg_line(svg, at, (CtSvgPoint){box.x - TICK, at.y}, (CtSvgPen){0});
        ct_svg_text(svg, (CtSvgPoint){box.x - TICK - 1, at.y + 2.5}, (CtSvgFont){CT_ANCHOR_END},
                    tick_text(plot->y, value).text);
    }
    CtSvgPoint origin = {box.x, box.y + box.height};
    ct_svg_line(svg, origin, (CtSvgPoint){box.x, box.y}, (CtSvgPen){0});
    if (plot->y.is_log)
        add_log_ticks(svg, plot->y, origin, (CtSvgPoint){0, -box.height}, (CtSvgPoint){-1});
}

CtPlot ct_plot_add(CtSvg *svg, double height, CtScale x, CtScale y)
{
    /* Above its axis, a label may be longer than a low plot is high. */
    ct_svg_paragraph(svg, y.label);
    ct_svg_take(svg, 2 * TICK);
    CtSvgBox band = ct_svg_take(svg, height);
    CtPlot plot = {{band.x + LEFT, band.y, band.width - LEFT - RIGHT, height}, x, y};
    add_y_axis(svg, &plot);
    ct_plot_add_x_axis(svg, plot.box, x);
    return plot;
}
