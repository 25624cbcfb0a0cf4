#include "render/prose.h"

#include <math.h>

#include "base/text.h"
#include "render/markup.h"

/* In Markdown, what has a lead is an item of a list. A paper has its own caption, so LaTeX gets comments. */
static void print_markup_paragraph(const char *lead, const char *text, const CtStyle *style, FILE *out)
{
    g_autofree char *whole = g_strconcat(lead, text, NULL);
    g_autofree char *printable = g_strstrip(ct_text_printable(whole));
    if (style->format == CT_FORMAT_LATEX) {
        ct_markup_latex_comment(printable, out);
        return;
    }
    fputs(*lead ? "- " : "", out);
    ct_markup_markdown(printable, out);
    fputs(*lead ? "\n" : "\n\n", out);
}

void ct_render_paragraph(const char *lead, const char *text, const CtStyle *style, FILE *out)
{
    if (ct_style_is_markup(style)) {
        print_markup_paragraph(lead, text, style, out);
        return;
    }
    g_autofree char *printable = ct_text_printable(text);
    g_auto(GStrv) words = g_strsplit(printable, " ", -1);
    size_t indent = ct_text_width(lead);
    size_t used = indent;
    fputs(lead, out);
    for (char **word = words; *word; word++) {
        size_t width = ct_text_width(*word);
        if (word != words && style->width && used + 1 + width > style->width) {
            fprintf(out, "\n%*s", (int)indent, "");
            used = indent;
        } else if (word != words) {
            fputc(' ', out);
            used++;
        }
        fputs(*word, out);
        used += width;
    }
    fputc('\n', out);
}

CtNumberText ct_render_value(const CtColumn *column, double value, CtNumberStyle numbers)
{
    if (numbers != CT_NUMBERS_SI || !g_str_equal(column->unit, "ns") || !isfinite(value) || value == 0)
        return ct_format_number(value, numbers);
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    for (; unit + 1 < G_N_ELEMENTS(units) && fabs(value) >= 999.5; unit++)
        value /= 1000;
    CtNumberText text = ct_format_number(value, CT_NUMBERS_PLAIN);
    g_strlcat(text.text, units[unit], sizeof text.text);
    return text;
}

static const char *describe_precision(const CtColumn *column)
{
    if (column->sampling->skid == CT_SKID_NONE || column->sampling->precise_samples == column->samples)
        return "precise";
    if (column->sampling->precise_samples > 0)
        return column->sampling->skid_corrected ? "partly precise, the rest corrected for skid"
                                                : "partly precise, raw skid";
    return column->sampling->skid_corrected ? "not precise, corrected for skid" : "not precise, raw skid";
}

static void describe_sampling(const CtColumn *column, const CtStyle *style, GString *line)
{
    g_string_append_printf(line, " from %s sample%s",
                           ct_format_number(column->samples, CT_NUMBERS_GROUPED).text,
                           column->samples == 1 ? "" : "s");
    if (column->sampling->frequency)
        g_string_append_printf(line, " at %s Hz",
                               ct_format_number(column->sampling->frequency, CT_NUMBERS_GROUPED).text);
    if (column->sampling->period)
        g_string_append_printf(line, ", sample-after value %s",
                               style->numbers == CT_NUMBERS_SI && !g_str_equal(column->unit, "ns")
                                   ? ct_format_number(column->sampling->period, CT_NUMBERS_GROUPED).text
                                   : ct_render_value(column, column->sampling->period, style->numbers).text);
    else if (column->samples > 0)
        g_string_append_printf(line, ", mean sample-after value %s",
                               ct_render_value(column, column->total / column->samples, style->numbers).text);
    if (column->samples > 0)
        g_string_append_printf(line, "; %s", describe_precision(column));
    if (column->sampling->under_translator)
        g_string_append(line, "; taken under exact counting");
}

char *ct_render_describe_column(const CtColumn *column, const CtStyle *style)
{
    if (column->sampling && column->sampling->is_total_withheld)
        return g_strdup("no total, since counting slowed the program too much");
    if (isnan(column->total) && (!column->metric || column->coverage == 0))
        return g_strdup("not measured");
    GString *line = g_string_new(ct_render_value(column, column->total, style->numbers).text);
    bool unit_is_shown = g_str_equal(column->unit, "ns") && style->numbers == CT_NUMBERS_SI;
    if (*column->unit && !unit_is_shown && !g_str_equal(column->unit, "events"))
        g_string_append_printf(line, " %s", column->unit);
    if (ct_column_description(column))
        g_string_append_printf(line, " overall, %s: %s", ct_method_name(column->method),
                               ct_column_description(column));
    else if (column->metric)
        g_string_append_printf(line, " overall, derived as %s", column->metric->formula);
    else if (g_str_equal(column->name, CT_WALL_CLOCK))
        g_string_append(line, " summed over threads; states are timed, and places sampled");
    else if (column->method == CT_METHOD_SAMPLED)
        describe_sampling(column, style, line);
    else
        g_string_append_printf(line, "%s, %s", column->is_level ? " on average" : "",
                               ct_method_name(column->method));
    if (column->geometry && column->margin > 0)
        g_string_append_printf(line, " to within %.1f%%", MAX(100 * column->margin / column->total, 0.1));
    if (column->runs > 1 && column->total > 0)
        g_string_append_printf(line, ", standard deviation %.2f%% over %u runs",
                               100 * column->deviation / column->total, column->runs);
    if (column->coverage < 0.9995)
        g_string_append_printf(line, "; measured %.1f%% of the time", 100 * column->coverage);
    if (ct_column_has_shares(column) && column->whole > column->total)
        g_string_append_printf(line, "; this selection is %.1f%% of the whole",
                               100 * column->total / column->whole);
    return g_string_free(line, FALSE);
}

void ct_render_column_line(const CtColumn *column, const char *text, const CtStyle *style, FILE *out)
{
    g_autofree char *name = ct_text_printable(column->name);
    g_autofree char *lead = g_strdup_printf("  %s: ", name);
    ct_render_paragraph(lead, text, style, out);
}

void ct_render_text_header(const CtTable *table, const CtStyle *style, FILE *out)
{
    for (guint i = 0; i < table->title->len; i++)
        ct_render_paragraph("", table->title->pdata[i], style, out);
    const char *geometry = NULL;
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        geometry = column->geometry ?: geometry;
        if (column->not_in_text)
            continue;
        g_autofree char *description = ct_render_describe_column(column, style);
        ct_render_column_line(column, description, style, out);
    }
    if (geometry)
        ct_render_paragraph("  simulated caches: ", geometry, style, out);
}

void ct_render_text_notes(const GPtrArray *notes, const CtStyle *style, FILE *out)
{
    if (notes->len > 0)
        fputc('\n', out);
    for (guint i = 0; i < notes->len; i++)
        ct_render_paragraph("note: ", notes->pdata[i], style, out);
}

void ct_render_text_ending(const CtTable *table, const CtStyle *style, FILE *out)
{
    ct_render_text_notes(table->notes, style, out);
    if (!table->verdict)
        return;
    fputc('\n', out);
    ct_render_paragraph("verdict: ", table->verdict, style, out);
}

void ct_render_padded(const char *text, size_t width, bool to_right, FILE *out)
{
    g_autofree char *printable = ct_text_printable(text);
    int padding = width - MIN(ct_text_width(printable), width);
    fprintf(out, "  %*s%s%*s", to_right ? padding : 0, "", printable, to_right ? 0 : padding, "");
}
