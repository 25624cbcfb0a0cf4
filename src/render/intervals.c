#include "render/intervals.h"

#include "base/text.h"
#include "render/prose.h"
#include "render/table.h"

enum {
    SHORT_NUMBER_WIDTH = 9,
    LONG_NUMBER_WIDTH = 17,
    LABEL_WIDTH = 8,
};

static char *label_text(const CtLabel *label)
{
    if (label->type == CT_LABEL_MISSING)
        return g_strdup("-");
    return label->type == CT_LABEL_REAL ? g_strdup_printf("%.3f", label->real) : ct_label_to_string(label);
}

/* `row` is NULL for the headings. */
static void print_interval(const CtTable *table, const CtRow *row, const CtStyle *style, FILE *out)
{
    for (guint i = 0; i < table->headings->len; i++) {
        const CtLabelHeading *heading = ct_table_heading(table, i);
        if (heading->not_in_text || g_str_equal(heading->name, "total"))
            continue;
        g_autofree char *text = row ? label_text(&row->labels[i]) : g_strdup(heading->name);
        ct_render_padded(text, LABEL_WIDTH, true, out);
    }
    bool is_short = style->numbers == CT_NUMBERS_SI || style->numbers == CT_NUMBERS_SCI;
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        bool names_unit =
            *column->unit && !g_strv_contains((const char *[]){"events", "ns", NULL}, column->unit);
        g_autofree char *name = names_unit && !column->metric
                                    ? g_strdup_printf("%s (%s)", column->name, column->unit)
                                    : g_strdup(column->name);
        if (!column->not_in_text)
            ct_render_padded(row ? ct_render_value(column, row->cells[i].value, style->numbers).text : name,
                             MAX(ct_text_width(name), is_short ? SHORT_NUMBER_WIDTH : LONG_NUMBER_WIDTH),
                             true, out);
    }
    fputc('\n', out);
}

void ct_render_intervals(const CtTable *table, const CtStyle *style, bool with_headings, FILE *out)
{
    if (style->format == CT_FORMAT_CSV) {
        CtStyle rows = *style;
        rows.no_headings = !with_headings;
        ct_render_table(table, &rows, out);
        return;
    }
    if (with_headings)
        print_interval(table, NULL, style, out);
    for (guint i = 0; i < table->rows->len; i++)
        print_interval(table, table->rows->pdata[i], style, out);
}
