/* Writes a table as text, CSV, JSON, Markdown or LaTeX. A failed write shows in the stream's error flag. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/style.h"

/* CSV has no place for the table's notes: the caller shows those. */
void ct_render_table(const CtTable *table, const CtStyle *style, FILE *out);
