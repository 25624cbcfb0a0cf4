#include "render/figures/figures.h"

#include <math.h>

#include "base/brief_name.h"
#include "base/error.h"
#include "render/figures/plot.h"
#include "render/mix.h"
#include "render/timeline.h"

enum {
    USUAL_SERIES = 7,
    LOW_PLOT = 36,
    HIGH_PLOT = 110,
};

typedef struct {
    const CtTable *table;
    const CtStyle *style;
    CtSvg *svg;
    GString *explanation;
    bool has_gaps;
} Figure;

/* A plot, and what a column's values are divided by on it. */
typedef struct {
    CtPlot plot;
    double divisor;
} Panel;

static const char *unit_for(const CtColumn *column, double peak, double *divisor)
{
    static const char *const times[] = {"ns", "µs", "ms", "s"};
    *divisor = 1;
    if (!g_str_equal(column->unit, "ns"))
        return g_str_equal(column->unit, "events") ? "" : column->unit;
    size_t unit = 0;
    for (; unit + 1 < G_N_ELEMENTS(times) && peak / *divisor >= 1000; unit++)
        *divisor *= 1000;
    return times[unit];
}

static Panel add_panel(Figure *figure, const CtColumn *column, CtScale y, double height, bool is_last)
{
    const CtTable *table = figure->table;
    Panel panel;
    const char *unit = unit_for(column, MAX(y.high, -y.low), &panel.divisor);
    g_autofree char *label =
        g_strdup_printf("%s%s (%s%s%s)", column->name, ct_column_has_shares(column) ? " per bucket" : "",
                        unit, *unit ? ", " : "", ct_method_name(column->method));
    y = (CtScale){y.low / panel.divisor, y.high / panel.divisor, .label = label};
    CtScale x = {table->axis.start, table->axis.end};
    if (is_last)
        x.label = table->axis.by_instructions ? "instructions executed" : "time (s)";
    panel.plot = ct_plot_add(figure->svg, height, x, ct_scale_rounded(y));
    return panel;
}

static void widen(CtScale *scale, const double *values, guint count)
{
    for (guint i = 0; i < count; i++) {
        if (isfinite(values[i])) {
            scale->low = MIN(scale->low, values[i]);
            scale->high = MAX(scale->high, values[i]);
        }
    }
}

/* Two points for each bucket, at its start and its end. */
static void trace_steps(const Figure *figure, const Panel *panel, const double *values, CtSvgPoint *points)
{
    const CtTable *table = figure->table;
    double step = (table->axis.end - table->axis.start) / table->axis.buckets;
    for (guint i = 0; i < 2 * table->axis.buckets; i++) {
        guint edge = (i + 1) / 2;
        points[i] =
            ct_plot_point(&panel->plot, table->axis.start + edge * step, values[i / 2] / panel->divisor);
    }
}

static void add_line(Figure *figure, const Panel *panel, const double *values, int series)
{
    size_t count = 2 * (size_t)figure->table->axis.buckets;
    g_autofree CtSvgPoint *points = g_new(CtSvgPoint, count);
    trace_steps(figure, panel, values, points);
    ct_svg_polyline(figure->svg, points, count, ct_svg_series_pen(series));
    for (guint i = 0; i < figure->table->axis.buckets; i++)
        figure->has_gaps |= !isfinite(values[i]);
}

static void add_column_panels(Figure *figure)
{
    const CtTable *table = figure->table;
    g_autoptr(GArray) shown = g_array_new(false, false, sizeof(guint));
    uint64_t room = figure->style->top_was_set && figure->style->top ? figure->style->top : G_MAXUINT;
    for (guint i = 0; i < table->columns->len && shown->len < room; i++)
        if (!ct_table_column(table, i)->not_in_text)
            g_array_append_val(shown, i);
    for (guint i = 0; i < shown->len; i++) {
        guint column = g_array_index(shown, guint, i);
        g_autofree double *values = ct_timeline_column(table, column);
        CtScale y = {0};
        widen(&y, values, table->axis.buckets);
        Panel panel = add_panel(figure, ct_table_column(table, column), y,
                                shown->len > 1 ? LOW_PLOT : HIGH_PLOT, i + 1 == shown->len);
        add_line(figure, &panel, values, 0);
    }
}

static void stack(Figure *figure, const CtStrip *strip, double *heights)
{
    for (guint i = 0; i < figure->table->axis.buckets; i++) {
        figure->has_gaps |= isnan(strip->values[i]);
        heights[i] += isnan(strip->values[i]) ? 0 : strip->values[i];
    }
}

/* Stacks the strips from `first` up to `end` on `heights`, as one series. */
static void add_area(Figure *figure, const Panel *panel, const GPtrArray *strips, guint first, guint end,
                     const CtLegendEntry *entry, double *heights)
{
    size_t count = 2 * (size_t)figure->table->axis.buckets;
    g_autofree CtSvgPoint *points = g_new(CtSvgPoint, 2 * count);
    trace_steps(figure, panel, heights, points);
    for (size_t i = 0; i < count; i++)
        points[2 * count - 1 - i] = points[i];
    for (guint i = first; i < end; i++)
        stack(figure, strips->pdata[i], heights);
    trace_steps(figure, panel, heights, points);
    ct_svg_polygon(figure->svg, points, 2 * count, entry->series, entry->name);
}

static void add_areas(Figure *figure, const CtColumn *column, const GPtrArray *strips,
                      const CtLegendEntry *entries, guint count)
{
    guint buckets = figure->table->axis.buckets;
    g_autofree double *totals = g_new0(double, buckets);
    for (guint i = 0; i < strips->len; i++)
        stack(figure, strips->pdata[i], totals);
    CtScale y = {0};
    widen(&y, totals, buckets);
    Panel panel = add_panel(figure, column, y, HIGH_PLOT, true);
    g_autofree double *heights = g_new0(double, buckets);
    for (guint i = 0; i < count; i++)
        add_area(figure, &panel, strips, i, i + 1 == count ? strips->len : i + 1, &entries[i], heights);
    ct_svg_legend(figure->svg, CT_SYMBOL_FILL, entries, count);
}

static void add_lines(Figure *figure, const CtColumn *column, const GPtrArray *strips,
                      const CtLegendEntry *entries, guint count)
{
    CtScale y = {0};
    for (guint i = 0; i < count; i++)
        widen(&y, ((const CtStrip *)strips->pdata[i])->values, figure->table->axis.buckets);
    Panel panel = add_panel(figure, column, y, HIGH_PLOT, true);
    for (guint i = 0; i < count; i++)
        add_line(figure, &panel, ((const CtStrip *)strips->pdata[i])->values, entries[i].series);
    ct_svg_legend(figure->svg, CT_SYMBOL_LINE, entries, count);
    if (count < strips->len)
        g_string_append_printf(figure->explanation, " %u more are left out.", strips->len - count);
}

/* A kind of instruction looks as it does in the figure of the mix. */
static int series_of_kind(const char *name)
{
    for (int part = 0; part < CT_MIX_PARTS; part++)
        if (g_str_equal(name, ct_mix_part_name(part)))
            return part;
    return CT_MIX_PARTS;
}

static char *legend_name(const CtTable *table, const CtStrip *strip)
{
    return g_str_equal(strip->name, "-")
               ? g_strdup_printf("[no %s]", ct_table_heading(table, CT_TIMELINE_FIRST_KEY)->name)
               : ct_name_brief(strip->name);
}

/* What adds up is stacked, and a ratio or a level gets lines. */
static void add_key_panel(Figure *figure)
{
    const CtTable *table = figure->table;
    const CtColumn *column = ct_table_column(table, table->sort_column);
    bool adds_up = ct_column_has_shares(column);
    g_autoptr(GPtrArray) strips = ct_timeline_strips(table, table->sort_column, adds_up ? 0 : NAN);
    while (adds_up && strips->len > 1 && ((const CtStrip *)strips->pdata[strips->len - 1])->total == 0)
        g_ptr_array_remove_index(strips, strips->len - 1);
    bool is_mix =
        table->headings->len == CT_TIMELINE_FIRST_KEY + 1 && ct_table_find_heading(table, "mix") >= 0;
    uint64_t wanted = !figure->style->top_was_set ? USUAL_SERIES : figure->style->top ?: CT_SERIES_COUNT;
    guint count = MIN(MIN(wanted, CT_SERIES_COUNT), strips->len);

    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    CtLegendEntry entries[CT_SERIES_COUNT + 1];
    for (guint i = 0; i < count; i++) {
        g_ptr_array_add(names, legend_name(table, strips->pdata[i]));
        entries[i] = (CtLegendEntry){names->pdata[i], is_mix ? series_of_kind(names->pdata[i]) : (int)i};
    }
    if (!adds_up) {
        add_lines(figure, column, strips, entries, count);
        return;
    }
    g_autofree char *rest = strips->len == count + 1 ? legend_name(table, strips->pdata[count])
                                                     : g_strdup_printf("%u others", strips->len - count);
    entries[count] = (CtLegendEntry){rest, CT_SERIES_REST};
    add_areas(figure, column, strips, entries, count + (count < strips->len));
}

static char *title_of(const CtTable *table)
{
    const char *axis = table->axis.by_instructions ? "instructions" : "time";
    if (table->headings->len == CT_TIMELINE_FIRST_KEY)
        return g_strdup_printf("The run over %s", axis);
    return g_strdup_printf("%s by %s, over %s", ct_table_column(table, table->sort_column)->name,
                           ct_table_heading(table, CT_TIMELINE_FIRST_KEY)->name, axis);
}

bool ct_figure_timeline(const CtTable *table, const CtStyle *style, FILE *out, GError **error)
{
    if (table->rows->len == 0 || table->columns->len == 0 || !(table->axis.end > table->axis.start))
        return ct_fail(error, CT_ERROR_INPUT,
                       "there is nothing to draw: nothing was measured in this selection.");
    g_autofree char *title = title_of(table);
    g_autofree char *bucket = ct_timeline_describe_bucket(table);
    g_autoptr(CtSvg) svg = ct_svg_new(title, style);
    g_autoptr(GString) explanation = g_string_new(bucket);
    Figure figure = {table, style, svg, explanation};
    if (table->headings->len == CT_TIMELINE_FIRST_KEY)
        add_column_panels(&figure);
    else
        add_key_panel(&figure);
    if (figure.has_gaps)
        g_string_append(explanation, " Missing values are left blank.");
    if (table->exact_results > 0 && !table->axis.by_instructions)
        g_string_append(explanation, " The time axis is that of the counted run.");
    ct_svg_write(svg, table, explanation->str, out);
    return true;
}
