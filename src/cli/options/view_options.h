/* The options that every view shares. A command lists the tables that apply to it, and adds its own `by`. */
#pragma once

#include <stdio.h>

#include "analysis/query.h"
#include "cli/command.h"
#include "render/figures/figures.h"
#include "render/style.h"

/* -i, --where, --time, --skid, --no-inline and --phases. */
extern const CtOption ct_filter_options[];

/* --columns, --category, --metric, --cpu, --show and --numbers. */
extern const CtOption ct_column_options[];

/* --analysis. */
extern const CtOption ct_analysis_options[];

/* --sort and --top. */
extern const CtOption ct_order_options[];

/* --format. */
extern const CtOption ct_format_options[];

/* --format and --width, for a view that has a figure. */
extern const CtOption ct_figure_options[];

/* The query borrows from the arguments. */
bool ct_view_read_query(const CtArguments *arguments, CtQuery *query, GError **error);

/* Sets the query's analysis, and the keys that this prefers if the query has none. ct_view_read_query does it
 * too. */
bool ct_view_read_analysis(const CtArguments *arguments, CtQuery *query, GError **error);

/* Fits the style to `out`, which may be a terminal. */
bool ct_view_read_style(const CtArguments *arguments, FILE *out, CtStyle *style, GError **error);

/* The same, for a view that has a figure. */
bool ct_view_read_figure_style(const CtArguments *arguments, FILE *out, CtStyle *style, GError **error);

/* The operands and -i, or the newest run here: see ct_inputs_choose. Starts the budget for them. */
CtResults *ct_view_read_results(const CtArguments *arguments);

/* Renders to `out`. The notes and verdict of CSV and LaTeX go to standard error. */
void ct_view_print(const CtTable *table, const CtStyle *style, FILE *out);

/* Writes a figure to standard output, and the notes and verdict to standard error. */
void ct_view_draw(CtFigureWriter *write, const CtTable *table, const CtStyle *style, GError **error);

/* The table's notes and verdict alone, on standard error. */
void ct_view_say_ending(const CtTable *table);
