/* The inside of a grid, and how it is printed as Markdown and LaTeX. */
#pragma once

#include <stdio.h>

#include "render/style.h"

typedef struct {
    CtAlign align;
    unsigned gap;
    unsigned group; /* from 1; or 0 */
    size_t width;   /* of its widest cell */
    size_t shown;
} CtGridColumn;

struct CtGrid {
    GArray *columns;
    GPtrArray *cells; /* row after row, the headings first */
    unsigned groups;
    guint heading_rows;
};

/* The groups from `first` to `last`, and the columns that are in none. */
typedef struct {
    unsigned first, last;
} CtGridPanel;

static inline bool ct_grid_is_in(const CtGridColumn *column, CtGridPanel panel)
{
    return column->group == 0 || (column->group >= panel.first && column->group <= panel.last);
}

void ct_grid_print_markdown(const struct CtGrid *grid, FILE *out);

/* Columns that are shown narrower than they are wrap. */
void ct_grid_print_latex(const struct CtGrid *grid, CtGridPanel panel, FILE *out);
