#include "render/grid.h"

#include <math.h>

#include "base/text.h"

enum {
    NARROWEST_SHORTENED = 18,
};

typedef struct {
    CtAlign align;
    unsigned gap;
    size_t width;
} Column;

struct CtGrid {
    GArray *columns;
    GPtrArray *cells; /* row after row, the headings first */
};

CtGrid *ct_grid_new(void)
{
    CtGrid *grid = g_new(CtGrid, 1);
    *grid = (CtGrid){g_array_new(FALSE, FALSE, sizeof(Column)), g_ptr_array_new_with_free_func(g_free)};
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
    g_array_append_vals(grid->columns, &(Column){align, grid->columns->len ? gap : 0}, 1);
    ct_grid_add_cell(grid, "%s", heading);
}

void ct_grid_add_cell(CtGrid *grid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *printable = ct_text_printable(text);
    Column *column = &g_array_index(grid->columns, Column, grid->cells->len % grid->columns->len);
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

static void fit(CtGrid *grid, size_t width)
{
    size_t total = 0;
    for (guint i = 0; i < grid->columns->len; i++)
        total += g_array_index(grid->columns, Column, i).gap + g_array_index(grid->columns, Column, i).width;
    for (; total > width; total--) {
        Column *widest = NULL;
        for (guint i = 0; i < grid->columns->len; i++) {
            Column *column = &g_array_index(grid->columns, Column, i);
            if (column->align != CT_ALIGN_RIGHT && (!widest || column->width > widest->width))
                widest = column;
        }
        if (!widest || widest->width <= NARROWEST_SHORTENED)
            return;
        widest->width--;
    }
}

static char *shorten(const char *text, const Column *column)
{
    if (ct_text_width(text) <= column->width)
        return g_strdup(text);
    long length = g_utf8_strlen(text, -1);
    for (long kept = MIN(length, (long)column->width - 1);; kept--) {
        bool keep_end = column->align == CT_ALIGN_PATH;
        g_autofree char *part =
            g_utf8_substring(text, keep_end ? length - kept : 0, keep_end ? length : kept);
        if (ct_text_width(part) < column->width)
            return g_strdup_printf(keep_end ? "…%s" : "%s…", part);
    }
}

void ct_grid_print(CtGrid *grid, unsigned width, bool bold_headings, FILE *out)
{
    if (width)
        fit(grid, width);
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < grid->cells->len; i++) {
        const Column *column = &g_array_index(grid->columns, Column, i % grid->columns->len);
        g_autofree char *text = shorten(grid->cells->pdata[i], column);
        int padding = column->width - ct_text_width(text);
        int before = column->align == CT_ALIGN_RIGHT ? padding : 0;
        g_string_append_printf(line, "%*s%s%*s", (int)column->gap + before, "", text, padding - before, "");
        if ((i + 1) % grid->columns->len == 0) {
            bool bold = bold_headings && i < grid->columns->len;
            fprintf(out, bold ? "\033[1m%s\033[0m\n" : "%s\n", g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
}
