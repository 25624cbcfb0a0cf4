#include "render/comparison.h"

#include <math.h>

#include "base/text.h"
#include "render/prose.h"

char *ct_render_relative_change(double before, double after)
{
    double percent = 100 * (after - before) / fabs(before);
    if (before == after)
        return g_strdup("0%");
    if (!isfinite(percent))
        return g_strdup(isnan(percent) ? "-" : "new");
    /* A small change in an exact count is still a change. */
    return g_strdup_printf(fabs(percent) < 0.1 ? "%+.2g%%" : "%+.1f%%", percent);
}

static const char *describe_verdict(const CtColumn *column)
{
    if (column->change->before == column->total || isnan(column->total - column->change->before))
        return "";
    if (ct_column_compares_repeats(column) && column->change->verdict != CT_VERDICT_UNKNOWN)
        return column->change->verdict == CT_VERDICT_NOISE ? ", within the runs' spread"
                                                           : ", beyond the runs' spread";
    if (column->method == CT_METHOD_EXACT)
        return "";
    if (column->change->verdict == CT_VERDICT_UNKNOWN)
        return ", noise unknown";
    if (column->change->verdict == CT_VERDICT_NOISE)
        return ", within sampling noise";
    return column->samples > 0 ? ", beyond sampling noise" : "";
}

/* "" where there is none to show. */
static CtNumberText describe_spread(const char *lead, double mean, double deviation)
{
    CtNumberText text = {""};
    if (isfinite(deviation / mean))
        g_snprintf(text.text, sizeof text.text, "%s±%.1f%%", lead, MIN(100 * deviation / fabs(mean), 9999));
    return text;
}

void ct_render_comparison_header(const CtTable *table, const CtStyle *style, FILE *out)
{
    for (guint i = 0; i < table->title->len; i++)
        ct_render_paragraph("", table->title->pdata[i], style, out);
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        g_autofree char *change = ct_render_relative_change(column->change->before, column->total);
        g_autofree char *line = g_strdup_printf(
            "%s%s → %s%s (%s), %s%s", ct_render_value(column, column->change->before, style->numbers).text,
            describe_spread(" ", column->change->before, column->change->before_deviation).text,
            ct_render_value(column, column->total, style->numbers).text,
            describe_spread(" ", column->total, column->deviation).text, change,
            ct_method_name(column->method), describe_verdict(column));
        ct_render_column_line(column, line, style, out);
    }
}

void ct_render_comparison_headings(CtGrid *grid, const CtColumn *column)
{
    g_autofree char *first = g_strconcat(column->name, " before", NULL);
    ct_grid_add_column(grid, first, CT_ALIGN_RIGHT, 2);
    if (ct_column_compares_repeats(column))
        ct_grid_add_column(grid, "", CT_ALIGN_RIGHT, 1);
    ct_grid_add_column(grid, "after", CT_ALIGN_RIGHT, 2);
    if (ct_column_compares_repeats(column))
        ct_grid_add_column(grid, "", CT_ALIGN_RIGHT, 1);
    ct_grid_add_column(grid, "change", CT_ALIGN_RIGHT, 2);
    ct_grid_add_column(grid, "", CT_ALIGN_RIGHT, 2);
    ct_grid_add_column(grid, "", CT_ALIGN_RIGHT, 1);
}

void ct_render_comparison_cells(CtGrid *grid, const CtColumn *column, const CtCell *cell,
                                const CtStyle *style)
{
    double change = cell->value - cell->before;
    g_autofree char *relative = ct_render_relative_change(cell->before, cell->value);
    ct_grid_add_cell(grid, "%s", ct_render_value(column, cell->before, style->numbers).text);
    if (ct_column_compares_repeats(column))
        ct_grid_add_text(grid, describe_spread("", cell->before, cell->before_deviation).text);
    ct_grid_add_cell(grid, "%s", ct_render_value(column, cell->value, style->numbers).text);
    if (ct_column_compares_repeats(column))
        ct_grid_add_text(grid, describe_spread("", cell->value, cell->deviation).text);
    ct_grid_add_cell(grid, "%s%s", change > 0 ? "+" : "",
                     ct_render_value(column, change, style->numbers).text);
    ct_grid_add_cell(grid, "%s", relative);
    ct_grid_add_cell(grid, "%s", cell->verdict == CT_VERDICT_NOISE && change != 0 ? "~" : " ");
}
