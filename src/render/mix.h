/* The instruction mix of a table's rows, side by side. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/style.h"

/* For each row, the share of each class and of vectorised FLOPs, and then those of all rows. Nothing if the
 * table does not have the columns of the mix. */
void ct_render_mix(const CtTable *table, const CtStyle *style, FILE *out);

/* Prints the OS counters of a table of phases, which its rows leave out for room. Nothing if it has none. */
void ct_render_os_counters(const CtTable *table, const CtStyle *style, FILE *out);
