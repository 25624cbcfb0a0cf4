/* Lines up cells of text in columns, and shortens the columns that may be shortened to fit a width. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
    CT_ALIGN_RIGHT, /* never shortened */
    CT_ALIGN_LEFT,  /* may lose its end */
    CT_ALIGN_PATH,  /* left-aligned, and may lose its start */
} CtAlign;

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

/* A `width` of 0 shortens nothing. */
void ct_grid_print(CtGrid *grid, unsigned width, bool bold_headings, FILE *out);
