/* A comparison in text. CSV and JSON come from render/table.h. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/grid.h"
#include "render/style.h"

/* The title, then a line for each column with its two totals. */
void ct_render_comparison_header(const CtTable *table, const CtStyle *style, FILE *out);

/* The parts of a grid that one column takes. */
void ct_render_comparison_headings(CtGrid *grid, const CtColumn *column);
void ct_render_comparison_cells(CtGrid *grid, const CtColumn *column, const CtCell *cell,
                                const CtStyle *style);

/* "+12.5%", "new" or "-". The caller frees it. */
char *ct_render_relative_change(double before, double after);
