#include "render/gutter.h"

#include <math.h>

#include "analysis/annotate/hot_spots.h"
#include "analysis/code/skid.h"
#include "base/text.h"
#include "render/text.h"

enum {
    SHARE_WIDTH = 6, /* "100.0%" */
    NARROW_BAR_CELLS = 5,
    WIDE_BAR_CELLS = 20,
};

static const double least_shown_share = 0.0005;

/* The least sure first: a cell shows the first that it carries. */
static const struct {
    CtBlame blame;
    char symbol;
    const char *meaning;
} marks[] = {
    {CT_BLAME_NO_CODE, '!', "left where they landed, as the result has no code here"},
    {CT_BLAME_UNKNOWN, '?', "some samples were left where they landed, as what ran before is not known"},
    {CT_BLAME_SPLIT, '*',
     "partly an estimate: samples at a branch target are split by how often each way in ran"},
    {CT_BLAME_LIKELY, '^', "samples from where this indirect call or jump most likely led"},
    {CT_BLAME_REPEATING, 'r', "interrupted part-way through its repeats, so the samples are its own"},
};

static const char candidate_symbol = '<';

struct CtMargin {
    const CtAnnotation *annotation;
    const CtStyle *style;
    size_t *widths;  /* of each column's number; 0 if it shows none */
    double peak;     /* the heat that fills the bar */
    bool has_window; /* so there is a place for the candidates' mark */
    bool shown_marks[G_N_ELEMENTS(marks)];
    bool shown_few_samples;
};

static bool shows_samples(const CtColumn *column, const CtStyle *style)
{
    return style->show == CT_SHOW_SAMPLES && column->method == CT_METHOD_SAMPLED;
}

static bool shows_number(const CtColumn *column, const CtStyle *style)
{
    return !ct_column_has_shares(column) || style->show == CT_SHOW_EVENTS || style->show == CT_SHOW_SAMPLES;
}

static char *heading_text(const CtColumn *column, const CtStyle *style)
{
    g_autofree char *name = ct_text_printable(column->name);
    return g_strconcat(name, shows_samples(column, style) ? " samples" : "", NULL);
}

/* Blank for none at all, so that the eye goes to what was hit. */
static char *number_text(const CtColumn *column, const CtCell *cell, const CtStyle *style)
{
    bool is_nothing = cell && cell->value == 0 && (ct_column_has_shares(column) || cell->few_samples);
    if (!cell || is_nothing || (column->formula && isnan(cell->value)))
        return g_strdup("");
    CtNumberText number = shows_samples(column, style) && !isnan(cell->value)
                              ? ct_format_number(cell->samples, style->numbers)
                              : ct_render_value(column, cell->value, style->numbers);
    return g_strconcat(cell->few_samples ? "~" : "", number.text, NULL);
}

static char *share_text(const CtColumn *column, const CtCell *cell)
{
    if (!cell || cell->value == 0)
        return g_strdup("");
    double share = cell->value / column->total;
    if (!isfinite(share))
        return g_strdup("-");
    return share < least_shown_share ? g_strdup("<0.1%") : g_strdup_printf("%.1f%%", 100 * share);
}

static size_t column_width(const CtTable *table, guint index, const CtStyle *style)
{
    const CtColumn *column = ct_table_column(table, index);
    g_autofree char *heading = heading_text(column, style);
    size_t width = ct_text_width(heading);
    if (!shows_number(column, style))
        return MAX(width, SHARE_WIDTH);
    for (guint r = 0; r < table->rows->len; r++) {
        g_autofree char *text =
            number_text(column, &((const CtRow *)table->rows->pdata[r])->cells[index], style);
        width = MAX(width, ct_text_width(text));
    }
    return width;
}

CtMargin *ct_margin_new(const CtAnnotation *annotation, const CtStyle *style)
{
    const CtTable *table = annotation->table;
    CtMargin *margin = g_new(CtMargin, 1);
    *margin =
        (CtMargin){annotation, style, g_new0(size_t, table->columns->len), ct_heat_of_top(annotation, 1)};
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (column->not_in_text)
            continue;
        margin->widths[i] = column_width(table, i, style);
        margin->has_window |= ct_column_has_window(column);
    }
    return margin;
}

void ct_margin_free(CtMargin *margin)
{
    g_free(margin->widths);
    g_free(margin);
}

static void append_right(GString *line, const char *text, size_t width)
{
    g_string_append_printf(line, "%*s%s", (int)(width - MIN(width, ct_text_width(text))), "", text);
}

/* A column is its number, its share, or both, and then a place for a mark. */
static void append_column(const CtMargin *margin, guint index, const char *number, const char *share,
                          char mark, GString *line)
{
    const CtColumn *column = ct_table_column(margin->annotation->table, index);
    bool has_number = shows_number(column, margin->style);
    append_right(line, has_number ? number : share, margin->widths[index]);
    if (has_number && ct_column_has_shares(column))
        append_right(line, share, SHARE_WIDTH + 1);
    g_string_append_printf(line, "%c ", mark);
}

static void append_bar(const CtMargin *margin, const CtListingEntry *entry, GString *line)
{
    double heat = entry ? ct_annotation_heat(margin->annotation, entry) : 0;
    g_autofree char *bar =
        ct_render_bar(heat > 0 ? heat / margin->peak : 0,
                      margin->style->show == CT_SHOW_BAR ? WIDE_BAR_CELLS : NARROW_BAR_CELLS);
    g_string_append(line, bar);
    if (margin->has_window)
        g_string_append_printf(line, " %c", entry && entry->is_candidate ? candidate_symbol : ' ');
}

void ct_margin_append_headings(const CtMargin *margin, GString *line)
{
    const CtTable *table = margin->annotation->table;
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        g_autofree char *heading = heading_text(column, margin->style);
        if (!column->not_in_text)
            append_column(margin, i, heading, shows_number(column, margin->style) ? "share" : heading, ' ',
                          line);
    }
    append_bar(margin, NULL, line);
}

static char choose_mark(CtMargin *margin, const CtCell *cell)
{
    for (size_t i = 0; cell && i < G_N_ELEMENTS(marks); i++) {
        if (cell->marks & 1U << marks[i].blame) {
            margin->shown_marks[i] = true;
            return marks[i].symbol;
        }
    }
    return ' ';
}

void ct_margin_append(CtMargin *margin, const CtListingEntry *entry, GString *line)
{
    const CtTable *table = margin->annotation->table;
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (column->not_in_text)
            continue;
        const CtCell *cell = entry && entry->row ? &entry->row->cells[i] : NULL;
        g_autofree char *number = number_text(column, cell, margin->style);
        g_autofree char *share = share_text(column, cell);
        margin->shown_few_samples |= *number == '~';
        append_column(margin, i, number, share, choose_mark(margin, column->formula ? NULL : cell), line);
    }
    append_bar(margin, entry, line);
}

static void explain(const CtMargin *margin, char symbol, const char *meaning, FILE *out)
{
    const char lead[] = {symbol, ' ', '\0'};
    ct_render_paragraph(lead, meaning, margin->style, out);
}

void ct_margin_print_legend(const CtMargin *margin, FILE *out)
{
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (margin->shown_marks[i])
            explain(margin, marks[i].symbol, marks[i].meaning, out);
    if (margin->shown_few_samples)
        explain(margin, '~', "a ratio that rests on too few samples", out);
    if (margin->has_window) {
        g_autofree char *meaning = g_strdup_printf(
            "a candidate: a counter that is not precise interrupts late, so the cause of a hot instruction's "
            "samples may be any of the %d that ran up to it, or an earlier one. To be sure, record the event "
            "with :pp if the processor allows it",
            CT_SKID_WINDOW_LENGTH);
        explain(margin, candidate_symbol, meaning, out);
    }
}
