#include "render/gutter.h"

#include <math.h>

#include "analysis/annotate/hot_spots.h"
#include "analysis/code/skid.h"
#include "base/text.h"
#include "render/prose.h"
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

struct CtGutter {
    const CtAnnotation *annotation;
    const CtStyle *style;
    size_t *widths;  /* of each column's number; 0 if it shows none */
    double peak;     /* the heat that fills the bar */
    bool has_window; /* so there is a place for the candidates' mark */
    bool shown_marks[G_N_ELEMENTS(marks)];
    bool shown_few_samples;
};

static bool shows_number(const CtColumn *column, const CtStyle *style)
{
    return !ct_column_has_shares(column) || style->show == CT_SHOW_EVENTS || style->show == CT_SHOW_SAMPLES;
}

static char *heading_text(const CtColumn *column, const CtStyle *style)
{
    g_autofree char *name = ct_text_printable(column->name);
    return g_strconcat(name, ct_render_shows_samples(column, style) ? " samples" : "", NULL);
}

/* Blank for none at all, so that the eye goes to what was hit. */
static char *number_text(const CtColumn *column, const CtCell *cell, const CtStyle *style)
{
    bool is_nothing = cell && cell->value == 0 && (ct_column_has_shares(column) || cell->few_samples);
    if (!cell || is_nothing || (column->metric && isnan(cell->value)))
        return g_strdup("");
    CtNumberText number = ct_render_shows_samples(column, style) && !isnan(cell->value)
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

CtGutter *ct_gutter_new(const CtAnnotation *annotation, const CtStyle *style)
{
    const CtTable *table = annotation->table;
    CtGutter *gutter = g_new(CtGutter, 1);
    *gutter =
        (CtGutter){annotation, style, g_new0(size_t, table->columns->len), ct_heat_of_top(annotation, 1)};
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (column->not_in_text)
            continue;
        gutter->widths[i] = column_width(table, i, style);
        gutter->has_window |= ct_column_has_window(column);
    }
    return gutter;
}

void ct_gutter_free(CtGutter *gutter)
{
    g_free(gutter->widths);
    g_free(gutter);
}

static void append_right(GString *line, const char *text, size_t width)
{
    g_string_append_printf(line, "%*s%s", (int)(width - MIN(width, ct_text_width(text))), "", text);
}

/* A column is its number, its share, or both, and then a place for a mark. */
static void append_column(const CtGutter *gutter, guint index, const char *number, const char *share,
                          char mark, GString *line)
{
    const CtColumn *column = ct_table_column(gutter->annotation->table, index);
    bool has_number = shows_number(column, gutter->style);
    append_right(line, has_number ? number : share, gutter->widths[index]);
    if (has_number && ct_column_has_shares(column))
        append_right(line, share, SHARE_WIDTH + 1);
    g_string_append_printf(line, "%c ", mark);
}

static void append_bar(const CtGutter *gutter, const CtListingEntry *entry, GString *line)
{
    double heat = entry ? ct_annotation_heat(gutter->annotation, entry) : 0;
    g_autofree char *bar =
        ct_render_bar(heat > 0 ? heat / gutter->peak : 0,
                      gutter->style->show == CT_SHOW_BAR ? WIDE_BAR_CELLS : NARROW_BAR_CELLS);
    g_string_append(line, bar);
    if (gutter->has_window)
        g_string_append_printf(line, " %c", entry && entry->is_candidate ? candidate_symbol : ' ');
}

void ct_gutter_append_headings(const CtGutter *gutter, GString *line)
{
    const CtTable *table = gutter->annotation->table;
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        g_autofree char *heading = heading_text(column, gutter->style);
        if (!column->not_in_text)
            append_column(gutter, i, heading, shows_number(column, gutter->style) ? "share" : heading, ' ',
                          line);
    }
    append_bar(gutter, NULL, line);
}

static char choose_mark(CtGutter *gutter, const CtCell *cell)
{
    for (size_t i = 0; cell && i < G_N_ELEMENTS(marks); i++) {
        if (cell->marks & 1U << marks[i].blame) {
            gutter->shown_marks[i] = true;
            return marks[i].symbol;
        }
    }
    return ' ';
}

void ct_gutter_append(CtGutter *gutter, const CtListingEntry *entry, GString *line)
{
    const CtTable *table = gutter->annotation->table;
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (column->not_in_text)
            continue;
        const CtCell *cell = entry && entry->row ? &entry->row->cells[i] : NULL;
        g_autofree char *number = number_text(column, cell, gutter->style);
        g_autofree char *share = share_text(column, cell);
        gutter->shown_few_samples |= *number == '~';
        append_column(gutter, i, number, share, choose_mark(gutter, column->metric ? NULL : cell), line);
    }
    append_bar(gutter, entry, line);
}

static void explain(const CtGutter *gutter, char symbol, const char *meaning, FILE *out)
{
    const char lead[] = {symbol, ' ', '\0'};
    ct_render_paragraph(lead, meaning, gutter->style, out);
}

void ct_gutter_print_legend(const CtGutter *gutter, FILE *out)
{
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (gutter->shown_marks[i])
            explain(gutter, marks[i].symbol, marks[i].meaning, out);
    if (gutter->shown_few_samples)
        explain(gutter, '~', "a ratio that rests on too few samples", out);
    if (gutter->has_window) {
        g_autofree char *meaning = g_strdup_printf(
            "a candidate: a counter that is not precise interrupts late, so the cause of a hot instruction's "
            "samples may be any of the %d that ran up to it, or an earlier one. To be sure, record the event "
            "with :pp if the processor allows it",
            CT_SKID_WINDOW_LENGTH);
        explain(gutter, candidate_symbol, meaning, out);
    }
}
