/* Chooses the rows of a table that text shows, and draws a tree's branches. */
#pragma once

#include "analysis/table.h"

typedef struct {
    const CtRow *row;
    char *branch;     /* what goes in front of its name */
    unsigned repeats; /* how many times over it calls itself, folded into this line */
    /* Its cells for `self`, with those of the folded calls added. */
    CtCell *cells;
} CtOutlineLine;

/* An array of CtOutlineLine that owns its members. A flat table gives its first `top` rows, and a tree the
 * `top` largest that keep it connected. A `top` of 0 gives all. */
GArray *ct_outline_new(const CtTable *table, uint64_t top, guint *left_out);
