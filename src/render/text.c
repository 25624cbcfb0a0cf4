#include "render/text.h"

#include <math.h>

#include "base/brief_name.h"
#include "render/comparison.h"
#include "render/grid.h"
#include "render/mix.h"
#include "render/outline.h"
#include "render/prose.h"

enum {
    BAR_CELLS = 20,
    EIGHTHS = 8,
    LISTED_COLUMNS = 16,
    SECTION_ROWS = 8,
};

/* The parts of the grid that one column of the table takes. */
typedef struct {
    bool number;
    bool share;
    bool margin;
    bool bar;
    bool self;
    bool ranks;
    bool change;
} Parts;

static Parts choose_parts(const CtTable *table, const CtColumn *column, const CtStyle *style)
{
    if (column->not_in_text)
        return (Parts){0};
    if (table->is_comparison)
        return (Parts){.change = true};
    if (!ct_column_has_shares(column) || (column->share_not_in_text && style->show == CT_SHOW_EVENTS))
        return (Parts){.number = true};
    return (Parts){
        .number = style->show == CT_SHOW_EVENTS || style->show == CT_SHOW_SAMPLES,
        .share = true,
        .margin = column->method == CT_METHOD_SAMPLED,
        .bar = style->show == CT_SHOW_BAR,
        .ranks = column->ranks > 0 && column == ct_table_column(table, table->sort_column),
        .self = table->shape == CT_TABLE_TREE,
    };
}

char *ct_render_bar(double share, unsigned cells)
{
    static const char *const blocks[EIGHTHS + 1] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    long eighths = share > 0 ? lround(MIN(share, 1) * cells * EIGHTHS) : 0;
    GString *bar = g_string_new(NULL);
    for (unsigned cell = 0; cell < cells; cell++, eighths -= EIGHTHS)
        g_string_append(bar, blocks[CLAMP(eighths, 0, EIGHTHS)]);
    return g_string_free(bar, FALSE);
}

static void add_number_headings(CtGrid *grid, const CtColumn *column, Parts parts, const CtStyle *style)
{
    bool samples = ct_render_shows_samples(column, style);
    g_autofree char *name = g_strconcat(column->name, samples ? " samples" : "", NULL);
    if (parts.number)
        ct_grid_add_column(grid, name, CT_ALIGN_RIGHT, 2);
    if (parts.share)
        ct_grid_add_column(grid, parts.number ? "share" : name, CT_ALIGN_RIGHT, 2);
    if (parts.margin)
        ct_grid_add_column(grid, "", CT_ALIGN_RIGHT, 1);
    if (parts.bar)
        ct_grid_add_column(grid, "", CT_ALIGN_RIGHT, 1);
    if (parts.self)
        ct_grid_add_column(grid, "self", CT_ALIGN_RIGHT, 2);
    static const char *const of_ranks[] = {"min", "mean", "max", "on rank", "imbalance"};
    for (size_t i = 0; parts.ranks && i < G_N_ELEMENTS(of_ranks); i++)
        ct_grid_add_column(grid, of_ranks[i], CT_ALIGN_RIGHT, 2);
    if (parts.change)
        ct_render_comparison_headings(grid, column);
}

static void add_rank_cells(CtGrid *grid, const CtColumn *column, const CtCell *cell, const CtStyle *style)
{
    const double values[] = {cell->min, ct_cell_mean(column, cell), cell->max};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        ct_grid_add_cell(grid, "%s", ct_render_value(column, values[i], style->numbers).text);
    ct_grid_add_cell(grid, cell->max > 0 ? "%d" : "-", cell->max_rank);
    ct_grid_add_share(grid, ct_cell_imbalance(column, cell));
}

static const char *mark_of(const CtCell *cell)
{
    if (cell->impossible)
        return "!";
    return cell->few_samples ? "~" : "";
}

static void add_value_cell(CtGrid *grid, const CtColumn *column, const CtCell *cell, const CtStyle *style)
{
    if (!ct_render_shows_samples(column, style)) {
        ct_grid_add_cell(grid, "%s%s", mark_of(cell),
                         ct_render_value(column, cell->value, style->numbers).text);
        return;
    }
    double samples = isnan(cell->value) ? NAN : cell->samples;
    CtNumberStyle numbers = style->numbers == CT_NUMBERS_SI ? CT_NUMBERS_GROUPED : style->numbers;
    ct_grid_add_cell(grid, "%s", ct_format_number(samples, numbers).text);
}

static void add_number_cells(CtGrid *grid, const CtColumn *column, const CtCell *cell, Parts parts,
                             const CtStyle *style)
{
    double share = cell->value / column->total;
    if (parts.number)
        add_value_cell(grid, column, cell, style);
    if (parts.share)
        ct_grid_add_share(grid, share);
    double margin = ct_column_margin(column, cell->value);
    if (parts.margin && isfinite(margin))
        ct_grid_add_cell(grid, "±%.1f", MAX(margin, 0.1));
    else if (parts.margin)
        ct_grid_add_cell(grid, " ");
    if (parts.bar) {
        g_autofree char *bar = ct_render_bar(share, BAR_CELLS);
        ct_grid_add_cell(grid, "%s", bar);
    }
    if (parts.self)
        ct_grid_add_share(grid, cell->self / column->total);
    if (parts.ranks)
        add_rank_cells(grid, column, cell, style);
    if (parts.change)
        ct_render_comparison_cells(grid, column, cell, style);
}

static void add_label_headings(CtGrid *grid, const CtTable *table, bool leading)
{
    const CtRow *first = table->rows->pdata[0];
    for (guint i = 0; i < table->headings->len; i++) {
        const CtLabelHeading *heading = ct_table_heading(table, i);
        CtLabelType type = first->labels[i].type;
        bool is_number = type == CT_LABEL_INTEGER || type == CT_LABEL_HEX || type == CT_LABEL_REAL;
        CtAlign align = is_number ? CT_ALIGN_RIGHT : heading->is_path ? CT_ALIGN_PATH : CT_ALIGN_LEFT;
        if (!heading->not_in_text && heading->leads == leading)
            ct_grid_add_column(grid, heading->name, align, 2);
    }
}

static char *kinds_of(const char *const *findings)
{
    GString *kinds = g_string_new(*findings ? NULL : "-");
    for (; *findings; findings += 2)
        g_string_append_printf(kinds, "%s%s", kinds->len ? ", " : "", *findings);
    return g_string_free(kinds, false);
}

static char *label_text(const CtLabel *label)
{
    switch (label->type) {
    case CT_LABEL_MISSING:
        return g_strdup("-");
    case CT_LABEL_FLAG:
        return g_strdup(label->integer ? "yes" : "no");
    case CT_LABEL_REAL:
        return g_strdup(ct_format_number(label->real, CT_NUMBERS_PLAIN).text);
    case CT_LABEL_FINDINGS:
        return kinds_of(label->list);
    case CT_LABEL_LIST:
        return g_strjoinv(", ", (char **)label->list);
    default:
        return ct_label_to_string(label);
    }
}

static long inferred_percent(const CtRow *row)
{
    return row->inferred > 0 ? lround(100 * row->inferred / row->samples) : 0;
}

static void add_function_cell(CtGrid *grid, const char *name, const CtOutlineLine *line)
{
    const CtRow *row = line->row;
    g_autoptr(GString) text = g_string_new(line->branch);
    g_autofree char *brief = ct_name_brief(name);
    if (line->skips_frames)
        g_string_append(text, "… ");
    g_string_append(text, brief);
    if (row->inlined)
        g_string_append(text, " (inlined)");
    if (line->is_recursive)
        g_string_append(text, " (recursive)");
    if (line->folds_kernel)
        g_string_append(text, " (folded)");
    long inferred = inferred_percent(row);
    if (inferred == 100)
        g_string_append(text, " (inferred)");
    else if (inferred > 0)
        g_string_append_printf(text, " (%ld%% inferred)", inferred);
    ct_grid_add_cell(grid, "%s", text->str);
}

static void add_brief_cell(CtGrid *grid, const char *name)
{
    g_autofree char *brief = ct_name_brief(name);
    ct_grid_add_text(grid, brief);
}

static void add_label_cells(CtGrid *grid, const CtTable *table, const CtOutlineLine *line, bool leading)
{
    for (guint i = 0; i < table->headings->len; i++) {
        if (ct_table_heading(table, i)->not_in_text || ct_table_heading(table, i)->leads != leading)
            continue;
        g_autofree char *text = label_text(&line->row->labels[i]);
        if (g_str_equal(ct_table_heading(table, i)->name, "function"))
            add_function_cell(grid, text, line);
        else if (g_str_equal(ct_table_heading(table, i)->name, "label"))
            add_brief_cell(grid, text);
        else
            ct_grid_add_text(grid, text);
    }
}

static void print_rows(const CtTable *table, const GArray *lines, const CtStyle *style, FILE *out)
{
    g_autoptr(CtGrid) grid = ct_grid_new();
    add_label_headings(grid, table, true);
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        guint first = ct_grid_column_count(grid);
        add_number_headings(grid, column, choose_parts(table, column, style), style);
        ct_grid_group_from(grid, first);
    }
    add_label_headings(grid, table, false);
    for (guint l = 0; l < lines->len; l++) {
        const CtOutlineLine *line = &g_array_index(lines, CtOutlineLine, l);
        add_label_cells(grid, table, line, true);
        for (guint i = 0; i < table->columns->len; i++) {
            const CtColumn *column = ct_table_column(table, i);
            add_number_cells(grid, column, &line->cells[i], choose_parts(table, column, style), style);
        }
        add_label_cells(grid, table, line, false);
    }
    ct_grid_print(grid, style, out);
}

static bool shortens_names(const CtTable *table, const GArray *lines)
{
    int heading = ct_table_find_heading(table, "function");
    for (guint l = 0; heading >= 0 && l < lines->len; l++) {
        g_autofree char *name = label_text(&g_array_index(lines, CtOutlineLine, l).row->labels[heading]);
        g_autofree char *brief = ct_name_brief(name);
        if (!g_str_equal(name, brief))
            return true;
    }
    return false;
}

static void explain_folding(const GArray *lines, GString *legend)
{
    bool folds_kernel = false, skips_frames = false;
    for (guint l = 0; l < lines->len; l++) {
        folds_kernel |= g_array_index(lines, CtOutlineLine, l).folds_kernel;
        skips_frames |= g_array_index(lines, CtOutlineLine, l).skips_frames;
    }
    if (folds_kernel)
        g_string_append(legend, " --unfold shows the kernel's frames.");
    if (skips_frames)
        g_string_append(legend, " … stands for calls that only lead there.");
}

/* The marks that the rows show, and the legend must explain. */
typedef struct {
    bool margins;
    bool few_samples;
    bool simulated; /* some of those are */
    bool noise;
    bool repeats;
    bool inferred;
} Marks;

static Marks find_marks(const CtTable *table, const GArray *lines, const CtStyle *style)
{
    Marks marks = {0};
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        marks.repeats |= ct_column_compares_repeats(column) && !column->not_in_text;
        marks.margins |= choose_parts(table, column, style).margin;
        for (guint l = 0; l < lines->len && !column->not_in_text; l++) {
            const CtCell *cell = &g_array_index(lines, CtOutlineLine, l).cells[i];
            marks.few_samples |= cell->few_samples;
            marks.simulated |= cell->few_samples && column->geometry;
            marks.noise |= cell->verdict == CT_VERDICT_NOISE && cell->value != cell->before;
        }
    }
    for (guint l = 0; l < lines->len; l++)
        marks.inferred |= inferred_percent(g_array_index(lines, CtOutlineLine, l).row) > 0;
    return marks;
}

static void list_hidden_columns(const CtTable *table, GString *legend)
{
    guint count = 0;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (!column->not_in_text || column->is_background)
            continue;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", column->name);
        count++;
    }
    if (count > LISTED_COLUMNS)
        g_string_append_printf(legend, " --format csv has %u more columns, which --columns can show.", count);
    else if (count > 0)
        g_string_append_printf(legend, " --columns can also show %s.", names->str);
}

static void print_legend(const CtTable *table, const GArray *lines, guint left_out, const CtStyle *style,
                         FILE *out)
{
    Marks marks = find_marks(table, lines, style);
    g_autoptr(GString) legend = g_string_new(NULL);
    if (left_out > 0)
        g_string_append_printf(legend, " %s more row%s with --top 0.",
                               ct_format_number(left_out, CT_NUMBERS_GROUPED).text, left_out == 1 ? "" : "s");
    explain_folding(lines, legend);
    if (marks.margins)
        g_string_append(legend, " ± is the share's 95% interval, in points.");
    if (table->columns->len > 0 &&
        choose_parts(table, ct_table_column(table, table->sort_column), style).ranks)
        g_string_append(legend,
                        " min, mean and max are over ranks; imbalance is how far max exceeds the mean.");
    if (marks.repeats)
        g_string_append(legend, " ± is the standard deviation between runs.");
    if (marks.noise)
        g_string_append_printf(legend, " ~ marks a change that is within %s.",
                               marks.repeats ? "the runs' spread" : "sampling noise");
    if (marks.few_samples && !table->is_comparison)
        g_string_append(legend,
                        marks.simulated
                            ? " ~ marks a number that rests on too few samples to be within a quarter."
                            : " ~ marks a ratio that rests on too few samples.");
    if (marks.inferred)
        g_string_append(legend,
                        " An inferred frame lay beyond the sample's copy of the stack, and was recovered.");
    if (shortens_names(table, lines))
        g_string_append(legend, " <…> stands for template arguments, which --format csv shows.");
    list_hidden_columns(table, legend);
    if (legend->len > 0)
        ct_render_paragraph("", legend->str + 1, style, out);
}

void ct_render_text_rows(const CtTable *table, const CtStyle *style, FILE *out)
{
    guint left_out;
    g_autoptr(GArray) lines = ct_outline_new(table, style, &left_out);
    if (lines->len > 0)
        print_rows(table, lines, style, out);
}

static void print_section(const CtTable *section, const CtStyle *style, FILE *out)
{
    CtStyle brief = *style;
    brief.top = style->top_was_set ? style->top : SECTION_ROWS;
    guint left_out;
    g_autoptr(GArray) lines = ct_outline_new(section, &brief, &left_out);
    if (lines->len == 0)
        return;
    fputc('\n', out);
    ct_render_paragraph("", section->title->pdata[0], style, out);
    print_rows(section, lines, style, out);
    g_autofree char *more = g_strdup_printf("%u more with --top 0.", left_out);
    if (left_out > 0)
        ct_render_paragraph("", more, style, out);
}

void ct_render_text(const CtTable *table, const CtStyle *style, FILE *out)
{
    if (table->is_comparison)
        ct_render_comparison_header(table, style, out);
    else
        ct_render_text_header(table, style, out);
    if (table->rows->len > 0) {
        if (table->title->len + table->columns->len > 0)
            fputc('\n', out);
        guint left_out;
        g_autoptr(GArray) lines = ct_outline_new(table, style, &left_out);
        print_rows(table, lines, style, out);
        print_legend(table, lines, left_out, style, out);
        ct_render_mix(table, style, out);
        ct_render_os_counters(table, style, out);
    }
    for (guint i = 0; i < table->sections->len; i++)
        print_section(table->sections->pdata[i], style, out);
    ct_render_text_ending(table, style, out);
}
