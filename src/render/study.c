#include "render/study.h"

#include "analysis/code/exact_columns.h"
#include "render/mix.h"
#include "render/prose.h"
#include "render/text.h"
#include "render/timeline.h"

static const double LEAST_EXTENSION_SHARE = 0.0005;

static double total_of(const CtTable *table, const char *name)
{
    return ct_table_column(table, ct_table_find_column(table, name))->total;
}

static void print_totals(const CtTable *table, const CtStyle *style, FILE *out)
{
    double spin = total_of(table, ct_exact_columns[CT_EXACT_SPIN].name);
    double flops = total_of(table, "flops");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s, counted exactly",
                    ct_format_number(total_of(table, "instructions"), style->numbers).text);
    if (spin > 0)
        g_string_append_printf(line, "; %s of them spin-waiting, which the mix leaves out",
                               ct_format_number(spin, style->numbers).text);
    ct_render_paragraph("  instructions: ", line->str, style, out);

    g_string_assign(line, ct_format_number(flops, style->numbers).text);
    if (flops > 0)
        g_string_append_printf(line, ", %.1f%% of them vectorised",
                               100 * total_of(table, ct_exact_columns[CT_EXACT_VECTOR_FLOPS].name) / flops);
    ct_render_paragraph("  FLOPs:        ", line->str, style, out);
}

static void print_extensions(const CtTable *table, const CtStyle *style, FILE *out)
{
    g_autoptr(GString) line = g_string_new(NULL);
    guint rare = 0;
    for (guint r = 0; r < table->rows->len; r++) {
        const CtRow *row = table->rows->pdata[r];
        double share = row->cells[0].value / ct_table_column(table, 0)->total;
        g_autofree char *name = ct_label_to_string(&row->labels[0]);
        if (share >= LEAST_EXTENSION_SHARE)
            g_string_append_printf(line, "%s%s %.1f%%", line->len ? ", " : "", name, 100 * share);
        else
            rare++;
    }
    if (rare)
        g_string_append_printf(line, ", and %u rarer", rare);
    ct_render_paragraph("  extensions:   ", line->str, style, out);
}

void ct_render_study(const CtStudy *study, const CtStyle *style, FILE *out)
{
    for (guint i = 0; i < study->phases->title->len; i++)
        ct_render_paragraph("", study->phases->title->pdata[i], style, out);
    print_totals(study->phases, style, out);
    print_extensions(study->extensions, style, out);
    ct_render_paragraph(
        "  times:        ", "the program's own in the tables; the time axis is that of the counted run",
        style, out);
    fputc('\n', out);
    ct_render_overview(study->timeline, study->strip, study->close_up, style, out);
    fputc('\n', out);
    ct_render_text_rows(study->phases, style, out);
    ct_render_mix(study->phases, style, out);
    ct_render_os_counters(study->phases, style, out);
    if (study->findings->len > 0)
        fputc('\n', out);
    for (guint i = 0; i < study->findings->len; i++)
        ct_render_paragraph("loops: ", study->findings->pdata[i], style, out);
    ct_render_text_notes(study->phases->notes, style, out);
}
