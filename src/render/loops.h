/* The table of ct_loop_table in text. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/style.h"

void ct_render_loops(const CtTable *table, const CtStyle *style, FILE *out);

/* The findings alone, of the first `top` loops. */
void ct_render_loop_findings(const CtTable *table, const CtStyle *style, FILE *out);
