/* Counts over intervals, a line at a time as they come. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/style.h"

/* The rows of a timeline as text or CSV, laid out so that those of a later table line up below them. */
void ct_render_intervals(const CtTable *table, const CtStyle *style, bool with_headings, FILE *out);
