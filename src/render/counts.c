#include "render/counts.h"

#include <math.h>

#include "base/text.h"
#include "render/grid.h"
#include "render/prose.h"

static char *amount_of(const CtColumn *column, const CtStyle *style)
{
    bool value_shows_unit = g_str_equal(column->unit, "ns") && style->numbers == CT_NUMBERS_SI;
    bool has_unit = !column->metric && *column->unit && !g_str_equal(column->unit, "events");
    bool needs_unit = isfinite(column->total) && has_unit && !value_shows_unit;
    const char *unit = needs_unit ? column->unit : "";
    if (ct_column_description(column) && isfinite(column->total))
        unit = column->unit;
    else if (column->metric && isfinite(column->total) && *column->unit == '%')
        unit = "%";
    return g_strconcat(ct_column_has_impossible(column) ? "!" : "",
                       ct_render_value(column, column->total, style->numbers).text, *unit ? " " : "", unit,
                       NULL);
}

static char *origin_of(const CtColumn *column)
{
    if (ct_column_description(column))
        return g_strdup_printf("derived: %s", ct_column_description(column));
    if (column->metric)
        return g_strdup_printf("derived as %s", column->metric->formula);
    if (isnan(column->total))
        return g_strdup("not measured");
    GString *text = g_string_new(ct_method_name(column->method));
    if (column->coverage < 1)
        g_string_append_printf(text, " from %.1f%% of the time", 100 * column->coverage);
    if (column->runs > 1)
        g_string_append_printf(text, ", ±%.2f%% over %u runs",
                               column->total > 0 ? 100 * column->deviation / column->total : 0, column->runs);
    return g_string_free(text, false);
}

static void print_list(const CtTable *table, const CtStyle *style, FILE *out)
{
    size_t amount_width = 0, name_width = 0;
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        g_autofree char *amount = amount_of(column, style);
        amount_width = MAX(amount_width, ct_text_width(amount));
        name_width = MAX(name_width, ct_text_width(column->name));
    }
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (column->not_in_text)
            continue;
        g_autofree char *amount = amount_of(column, style);
        g_autofree char *origin = origin_of(column);
        ct_render_padded(amount, amount_width, true, out);
        ct_render_padded(column->name, name_width, false, out);
        ct_render_padded(origin, 0, false, out);
        fputc('\n', out);
    }
}

static void print_table(const CtTable *table, const CtStyle *style, FILE *out)
{
    g_autoptr(CtGrid) grid = ct_grid_new();
    ct_grid_add_column(grid, "name", CT_ALIGN_LEFT, 0);
    ct_grid_add_column(grid, "total", CT_ALIGN_RIGHT, 2);
    ct_grid_add_column(grid, "method", CT_ALIGN_LEFT, 2);
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (column->not_in_text)
            continue;
        g_autofree char *amount = amount_of(column, style);
        g_autofree char *origin = origin_of(column);
        ct_grid_add_text(grid, column->name);
        ct_grid_add_text(grid, amount);
        ct_grid_add_text(grid, origin);
    }
    ct_grid_print(grid, style, out);
}

void ct_render_counted_totals(const CtTable *table, const CtStyle *style, FILE *out)
{
    for (guint i = 0; i < table->title->len; i++)
        ct_render_paragraph("", table->title->pdata[i], style, out);
    fputc('\n', out);
    if (ct_style_is_markup(style))
        print_table(table, style, out);
    else
        print_list(table, style, out);
    bool has_spread = false;
    for (guint i = 0; i < table->columns->len; i++)
        has_spread |= ct_table_column(table, i)->runs > 1;
    if (has_spread)
        ct_render_paragraph("", "± is the standard deviation between runs.", style, out);
    ct_render_text_ending(table, style, out);
}
