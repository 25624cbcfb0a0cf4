/* Lines up cells of text in columns, and shortens the columns that may be shortened to fit a width. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "render/style.h"

typedef struct CtGrid CtGrid;

CtGrid *ct_grid_new(void);
void ct_grid_free(CtGrid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtGrid, ct_grid_free)

/* All columns come before the first cell. `gap` is the number of spaces in front of it. */
void ct_grid_add_column(CtGrid *grid, const char *heading, CtAlign align, unsigned gap);

guint ct_grid_column_count(const CtGrid *grid);

/* Makes a group of the columns added so far, from `first` on. A grid that is too wide even when shortened is
 * printed as panels, one below another. Each has some of the groups, and all the columns that are in none. */
void ct_grid_group_from(CtGrid *grid, guint first);

/* Fills the rows from left to right. The text is made printable. */
void ct_grid_add_text(CtGrid *grid, const char *text);
void ct_grid_add_cell(CtGrid *grid, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A cell that shows a share, from 0 to 1, as a percentage. */
void ct_grid_add_share(CtGrid *grid, double share);

/* The rows so far are all part of the headings. */
void ct_grid_end_headings(CtGrid *grid);

/* As text, Markdown or LaTeX. Only text is shortened, and only if the style has a width. */
void ct_grid_print(CtGrid *grid, const CtStyle *style, FILE *out);
