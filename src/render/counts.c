#include "render/counts.h"

#include <math.h>

#include "base/text.h"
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

void ct_render_counted_totals(const CtTable *table, const CtStyle *style, FILE *out)
{
    size_t amount_width = 0, name_width = 0;
    bool has_spread = false;
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        g_autofree char *amount = amount_of(column, style);
        amount_width = MAX(amount_width, ct_text_width(amount));
        name_width = MAX(name_width, ct_text_width(column->name));
        has_spread |= column->runs > 1;
    }
    for (guint i = 0; i < table->title->len; i++)
        ct_render_paragraph("", table->title->pdata[i], style, out);
    fputc('\n', out);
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
    if (has_spread)
        ct_render_paragraph("", "± is the standard deviation between runs.", style, out);
    ct_render_text_ending(table, style, out);
}
