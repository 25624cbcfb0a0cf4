/* Turns the sums that were gathered in a table's cells into the rows' values. */
#pragma once

#include "analysis/query.h"

/* Gives each cell its value and samples, from its own sums and those of the rows below it. */
void ct_rows_sum_children(CtTable *table);

/* For a column that is a level, such as resident memory: replaces its sums by their means over time. */
void ct_rows_average_level(CtTable *table, guint index);

/* Removes the rows of code that hold nothing. The order of the rest may change. */
void ct_rows_drop_empty(CtTable *table);
