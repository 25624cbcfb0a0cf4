/* Counted totals in text, as a list. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/style.h"

/* Whether the table is one row of totals, of counted events and their metrics. */
bool ct_table_is_counted_totals(const CtTable *table);

/* A line for each column, between the title and the notes. */
void ct_render_counted_totals(const CtTable *table, const CtStyle *style, FILE *out);
