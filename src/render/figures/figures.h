/* The views that have a figure. Each fails, with nothing written, if the table has nothing to draw. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/style.h"

typedef bool CtFigureWriter(const CtTable *table, const CtStyle *style, FILE *out, GError **error);

/* A plot for each column or, if the timeline has keys, one plot of the largest. */
CtFigureWriter ct_figure_timeline;

/* A bar for each row of a table of phases, divided by kind of instruction. */
CtFigureWriter ct_figure_mix;

/* A tree as a flame graph. */
CtFigureWriter ct_figure_flame;
