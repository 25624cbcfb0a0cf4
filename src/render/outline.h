/* Chooses the rows of a table that are shown, and draws a tree's branches. */
#pragma once

#include "analysis/table.h"
#include "render/style.h"

typedef struct {
    const CtRow *row;
    char *branch;      /* what goes in front of its name */
    bool is_recursive; /* its calls to itself are folded into this line */
    bool folds_kernel; /* so is what it called in the kernel */
    bool skips_frames; /* some between it and the line that it hangs from are left out */
    /* Its cells for `self`, with those of the folded calls added. */
    CtCell *cells;
} CtOutlineLine;

/* An array of CtOutlineLine that owns its members. A flat table gives its first `top` rows, and a tree its
 * largest. `left_out` counts the rows that are neither shown nor folded into a line. */
GArray *ct_outline_new(const CtTable *table, const CtStyle *style, guint *left_out);

/* The rows for CSV and JSON, which fold nothing: all, unless the user set `top`. The table owns them. */
GPtrArray *ct_outline_rows(const CtTable *table, const CtStyle *style);
