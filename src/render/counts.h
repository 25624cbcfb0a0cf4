/* Counted totals in text, as a list. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/style.h"

/* A line for each column, between the title and the notes. */
void ct_render_counted_totals(const CtTable *table, const CtStyle *style, FILE *out);
