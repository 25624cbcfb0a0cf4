/* Works out how far sampling may have left each simulated number from what the whole model would give. */
#pragma once

#include "analysis/table.h"

typedef struct CtMargins CtMargins;

CtMargins *ct_margins_new(void);
void ct_margins_free(CtMargins *margins);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtMargins, ct_margins_free)

/* Adds to a cell, its callers' and the column's total. `flags` are the measurement's. */
void ct_margins_add(CtMargins *margins, const CtRow *row, guint column, uint32_t flags, double value);

/* Says that `value` of what was added to `whole` goes to `part`, which may be the same row, and that only
 * such parts count. */
void ct_margins_divide(CtMargins *margins, const CtRow *whole, const CtRow *part, guint column, double value);

/* Sets the margins of a column and its cells, whose values are final, and marks those that are too wide. */
void ct_margins_finish(const CtMargins *margins, guint column, CtTable *table);
