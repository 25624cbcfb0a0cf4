/* A table in text, and its pieces for the views that lay out their own rows. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/style.h"

void ct_render_text(const CtTable *table, const CtStyle *style, FILE *out);

/* The headings and rows alone. */
void ct_render_text_rows(const CtTable *table, const CtStyle *style, FILE *out);

static inline bool ct_render_shows_samples(const CtColumn *column, const CtStyle *style)
{
    return style->show == CT_SHOW_SAMPLES && column->method == CT_METHOD_SAMPLED;
}

/* `share` (0 to 1) of `cells` terminal cells, padded with spaces to that many. The caller frees it. */
char *ct_render_bar(double share, unsigned cells);
