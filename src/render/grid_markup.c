#include "render/grid_markup.h"

#include "base/text.h"
#include "render/markup.h"

enum {
    LATEX_LINES = 36, /* about a page, since a tabular cannot break */
};

static const CtGridColumn *column_at(const struct CtGrid *grid, guint index)
{
    return &g_array_index(grid->columns, CtGridColumn, index);
}

static const char *cell_at(const struct CtGrid *grid, size_t row, guint column)
{
    return grid->cells->pdata[row * grid->columns->len + column];
}

static char *trimmed_cell(const struct CtGrid *grid, guint row, guint column)
{
    return g_strchomp(g_strdup(cell_at(grid, row, column)));
}

static char *heading_in_one_line(const struct CtGrid *grid, guint column)
{
    GString *heading = g_string_new(NULL);
    for (guint row = 0; row < grid->heading_rows; row++)
        g_string_append_printf(heading, "%s ", cell_at(grid, row, column));
    return g_strstrip(g_string_free(heading, false));
}

static guint row_count(const struct CtGrid *grid)
{
    return grid->cells->len / grid->columns->len;
}

void ct_grid_print_markdown(const struct CtGrid *grid, FILE *out)
{
    for (guint row = grid->heading_rows - 1; row < row_count(grid); row++) {
        bool is_heading = row < grid->heading_rows;
        for (guint i = 0; i < grid->columns->len; i++) {
            g_autofree char *text = is_heading ? heading_in_one_line(grid, i) : trimmed_cell(grid, row, i);
            fputs(i ? " | " : "| ", out);
            ct_markup_markdown(text, out);
        }
        fputs(" |\n", out);
        for (guint i = 0; is_heading && i < grid->columns->len; i++)
            fputs(column_at(grid, i)->align == CT_ALIGN_RIGHT ? "|--:" : "|:--", out);
        fputs(is_heading ? "|\n" : "", out);
    }
    fputc('\n', out);
}

static void print_latex_row(const struct CtGrid *grid, CtGridPanel panel, guint row, FILE *out)
{
    const char *separator = "";
    for (guint i = 0; i < grid->columns->len; i++) {
        const CtGridColumn *column = column_at(grid, i);
        if (!ct_grid_is_in(column, panel))
            continue;
        g_autofree char *text = trimmed_cell(grid, row, i);
        bool wraps = column->shown < column->width;
        fprintf(out, "%s%s", separator, wraps ? "\\rightskip=0pt plus 1fil\\relax " : "");
        ct_markup_latex(text, wraps, out);
        separator = " & ";
    }
    fputs(" \\\\\n", out);
}

/* The row after the last that fits on a page with `first`. */
static guint end_of_page(const struct CtGrid *grid, guint first)
{
    guint row = first;
    for (size_t lines = 0; row < row_count(grid); row++) {
        size_t height = 1;
        for (guint i = 0; i < grid->columns->len; i++) {
            const CtGridColumn *column = column_at(grid, i);
            if (column->shown < column->width)
                height = MAX(height, 1 + ct_text_width(cell_at(grid, row, i)) * 4 / 3 /
                                             column->shown); /* lines end early */
        }
        lines += height;
        if (lines > LATEX_LINES && row > first)
            break;
    }
    return row;
}

void ct_grid_print_latex(const struct CtGrid *grid, CtGridPanel panel, FILE *out)
{
    for (guint first = grid->heading_rows, end; first < row_count(grid); first = end) {
        end = end_of_page(grid, first);
        fputs(first > grid->heading_rows ? "\n\\noindent\\begin{tabular}{" : "\\noindent\\begin{tabular}{",
              out);
        for (guint i = 0; i < grid->columns->len; i++) {
            const CtGridColumn *column = column_at(grid, i);
            if (ct_grid_is_in(column, panel) && column->shown < column->width)
                fprintf(out, "p{%.1fem}", 0.45 * column->shown);
            else if (ct_grid_is_in(column, panel))
                fputc(column->align == CT_ALIGN_RIGHT ? 'r' : 'l', out);
        }
        fputs("}\n\\hline\n", out);
        for (guint row = 0; row < grid->heading_rows; row++)
            print_latex_row(grid, panel, row, out);
        fputs("\\hline\n", out);
        for (guint row = first; row < end; row++)
            print_latex_row(grid, panel, row, out);
        fputs("\\hline\n\\end{tabular}\\medskip\n", out);
    }
}
