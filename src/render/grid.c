#include "render/grid.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "render/grid_markup.h"

enum {
    NARROWEST_SHORTENED = 18,
    LATEX_WIDTH = 80, /* characters, about a page's */
};

CtGrid *ct_grid_new(void)
{
    CtGrid *grid = g_new(CtGrid, 1);
    *grid = (CtGrid){g_array_new(FALSE, FALSE, sizeof(CtGridColumn)), g_ptr_array_new_with_free_func(g_free),
                     .heading_rows = 1};
    return grid;
}

void ct_grid_free(CtGrid *grid)
{
    g_array_unref(grid->columns);
    g_ptr_array_unref(grid->cells);
    g_free(grid);
}

void ct_grid_add_column(CtGrid *grid, const char *heading, CtAlign align, unsigned gap)
{
    g_array_append_vals(grid->columns, &(CtGridColumn){align, gap}, 1);
    ct_grid_add_cell(grid, "%s", heading);
}

guint ct_grid_column_count(const CtGrid *grid)
{
    return grid->columns->len;
}

void ct_grid_group_from(CtGrid *grid, guint first)
{
    grid->groups += first < grid->columns->len;
    for (guint i = first; i < grid->columns->len; i++)
        g_array_index(grid->columns, CtGridColumn, i).group = grid->groups;
}

void ct_grid_end_headings(CtGrid *grid)
{
    grid->heading_rows = grid->cells->len / grid->columns->len;
}

void ct_grid_add_cell(CtGrid *grid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    ct_grid_add_text(grid, text);
}

void ct_grid_add_text(CtGrid *grid, const char *text)
{
    char *printable = ct_text_printable(text);
    CtGridColumn *column = &g_array_index(grid->columns, CtGridColumn, grid->cells->len % grid->columns->len);
    column->width = MAX(column->width, ct_text_width(printable));
    g_ptr_array_add(grid->cells, printable);
}

void ct_grid_add_share(CtGrid *grid, double share)
{
    if (!isfinite(share))
        ct_grid_add_cell(grid, "-");
    else if (share > 0 && share < 0.0005)
        ct_grid_add_cell(grid, "<0.1%%");
    else
        ct_grid_add_cell(grid, "%.1f%%", 100 * share);
}

/* Sets the widths to show. False if the panel is still too wide. */
static bool fit(CtGrid *grid, CtGridPanel panel, size_t width)
{
    size_t total = 0;
    for (guint i = 0; i < grid->columns->len; i++) {
        CtGridColumn *column = &g_array_index(grid->columns, CtGridColumn, i);
        column->shown = column->width;
        if (ct_grid_is_in(column, panel))
            total += (total > 0 ? column->gap : 0) + column->width;
    }
    for (; width > 0 && total > width; total--) {
        CtGridColumn *widest = NULL;
        for (guint i = 0; i < grid->columns->len; i++) {
            CtGridColumn *column = &g_array_index(grid->columns, CtGridColumn, i);
            if (column->align != CT_ALIGN_RIGHT && ct_grid_is_in(column, panel) &&
                (!widest || column->shown > widest->shown))
                widest = column;
        }
        if (!widest || widest->shown <= NARROWEST_SHORTENED)
            return false;
        widest->shown--;
    }
    return true;
}

static char *shorten(const char *text, const CtGridColumn *column)
{
    long length = g_utf8_strlen(text, -1);
    for (long kept = MIN(length, (long)column->shown - 1);; kept--) {
        bool keep_end = column->align == CT_ALIGN_PATH;
        g_autofree char *part =
            g_utf8_substring(text, keep_end ? length - kept : 0, keep_end ? length : kept);
        if (ct_text_width(part) < column->shown)
            return g_strdup_printf(keep_end ? "…%s" : "%s…", part);
    }
}

static void append_spaces(GString *line, size_t count)
{
    g_string_set_size(line, line->len + count);
    memset(line->str + line->len - count, ' ', count);
}

static void append_cell(GString *line, const char *text, const CtGridColumn *column)
{
    size_t width = ct_text_width(text);
    g_autofree char *shortened = width > column->shown ? shorten(text, column) : NULL;
    size_t padding = column->shown - (shortened ? ct_text_width(shortened) : width);
    size_t before = column->align == CT_ALIGN_RIGHT ? padding : 0;
    append_spaces(line, before);
    g_string_append(line, shortened ?: text);
    append_spaces(line, padding - before);
}

static void print_panel(const CtGrid *grid, CtGridPanel panel, bool bold_headings, FILE *out)
{
    g_autoptr(GString) line = g_string_new(NULL);
    bool is_first = true;
    for (guint i = 0; i < grid->cells->len; i++) {
        const CtGridColumn *column = &g_array_index(grid->columns, CtGridColumn, i % grid->columns->len);
        if (ct_grid_is_in(column, panel)) {
            append_spaces(line, is_first ? 0 : column->gap);
            append_cell(line, grid->cells->pdata[i], column);
            is_first = false;
        }
        if ((i + 1) % grid->columns->len == 0) {
            bool bold = bold_headings && i < grid->columns->len;
            fprintf(out, bold ? "\033[1m%s\033[0m\n" : "%s\n", g_strchomp(line->str));
            g_string_truncate(line, 0);
            is_first = true;
        }
    }
}

void ct_grid_print(CtGrid *grid, const CtStyle *style, FILE *out)
{
    if (style->format == CT_FORMAT_MARKDOWN) {
        ct_grid_print_markdown(grid, out);
        return;
    }
    bool is_latex = style->format == CT_FORMAT_LATEX;
    unsigned width = is_latex ? LATEX_WIDTH : style->width;
    for (CtGridPanel panel = {1, 1}; panel.first <= MAX(grid->groups, 1); panel.first = ++panel.last) {
        while (panel.last < grid->groups && fit(grid, (CtGridPanel){panel.first, panel.last + 1}, width))
            panel.last++;
        fit(grid, panel, width);
        if (panel.first > 1)
            fputc('\n', out);
        if (is_latex)
            ct_grid_print_latex(grid, panel, out);
        else
            print_panel(grid, panel, style->colour, out);
    }
}
