/* Counts in text: totals as a list, and intervals a line at a time as they come. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/style.h"

/* Whether the table is one row of totals, of counted events and their metrics. */
bool ct_table_is_counted_totals(const CtTable *table);

/* A line for each column, between the title and the notes. */
void ct_render_counted_totals(const CtTable *table, const CtStyle *style, FILE *out);

/* The rows of a timeline as text or CSV, laid out so that those of a later table line up below them. */
void ct_render_intervals(const CtTable *table, const CtStyle *style, bool with_headings, FILE *out);
