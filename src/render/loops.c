#include "render/loops.h"

#include "analysis/loops/loop_table.h"
#include "base/brief_name.h"
#include "render/prose.h"
#include "render/text.h"

static void print_heading(const CtTable *table, const CtRow *row, const CtStyle *style, FILE *out)
{
    const CtLabel *labels = row->labels;
    g_autofree char *function = ct_name_brief(labels[CT_LOOPS_FUNCTION].text);
    g_autoptr(GString) line = g_string_new(NULL);
    if (labels[CT_LOOPS_LOOP].text)
        g_string_printf(line, "%s in %s", labels[CT_LOOPS_LOOP].text, function);
    else
        g_string_printf(line, "%s, outside its loops", function);
    if (labels[CT_LOOPS_NEST].text)
        g_string_append_printf(line, ", within %s", labels[CT_LOOPS_NEST].text);
    g_string_append_printf(line, ": %.1f%% at stake", row->cells[table->columns->len - 1].value);
    if (labels[CT_LOOPS_PARTS].text)
        g_string_append_printf(line, " (%s)", labels[CT_LOOPS_PARTS].text);
    fputc('\n', out);
    ct_render_paragraph("", line->str, style, out);
    if (labels[CT_LOOPS_SOURCE].text)
        ct_render_paragraph("  | ", labels[CT_LOOPS_SOURCE].text, style, out);
}

void ct_render_loop_findings(const CtTable *table, const CtStyle *style, FILE *out)
{
    for (guint r = 0; r < table->rows->len && (!style->top || r < style->top); r++) {
        const CtRow *row = table->rows->pdata[r];
        const char *const *finding = row->labels[CT_LOOPS_FINDINGS].list;
        if (*finding)
            print_heading(table, row, style, out);
        for (; *finding; finding += 2) {
            g_autofree char *lead = g_strdup_printf("  %s: ", finding[0]);
            ct_render_paragraph(lead, finding[1], style, out);
        }
    }
}

void ct_render_loops(const CtTable *table, const CtStyle *style, FILE *out)
{
    for (guint i = 0; i < table->title->len; i++)
        ct_render_paragraph("", table->title->pdata[i], style, out);
    if (table->rows->len > 0) {
        fputc('\n', out);
        ct_render_text_rows(table, style, out);
        g_autoptr(GString) legend = g_string_new(NULL);
        if (style->top && table->rows->len > style->top)
            g_string_printf(legend, "%u more with --top 0. ", table->rows->len - (guint)style->top);
        g_string_append_printf(
            legend,
            "%s is %s, and leaves out inner loops and calls. at-stake estimates the percentage of it "
            "that the findings concern. Scalar code has 0 vector-bits.",
            ct_table_column(table, 0)->name, ct_method_name(ct_table_column(table, 0)->method));
        if (!ct_table_heading(table, CT_LOOPS_FED_BY)->not_in_text)
            g_string_append(legend,
                            " strides are bytes a pass, and fed-by is the farthest simulated level that "
                            "supplies a tenth of the bytes.");
        ct_render_paragraph("", legend->str, style, out);
        ct_render_loop_findings(table, style, out);
    }
    ct_render_text_notes(table->notes, style, out);
}
