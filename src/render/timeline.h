/* Draws a timeline in the terminal: a strip for each column or, if it has keys, for each of the largest. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/style.h"

/* The table is a query's, with that many buckets. */
void ct_render_timeline(const CtTable *table, const CtStyle *style, FILE *out);

/* The strips and their scale alone. */
void ct_render_strips(const CtTable *table, const CtStyle *style, FILE *out);

/* One strip that shows each bucket's largest phase by its number, from a timeline by phase. */
void ct_render_phase_strip(const CtTable *table, const CtStyle *style, FILE *out);

/* How many buckets fit beside the names. */
unsigned ct_timeline_fitting_buckets(const CtStyle *style);
