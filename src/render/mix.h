/* The instruction mix of a table's rows, side by side. */
#pragma once

#include <stdio.h>

#include "analysis/code/exact_columns.h"
#include "analysis/table.h"
#include "render/style.h"

enum {
    CT_MIX_PARTS = CT_USE_COUNT + 3,
};

/* Where a table has the columns of the mix. */
typedef struct {
    int parts[CT_MIX_PARTS];
    bool is_shown[CT_MIX_PARTS]; /* it is more than a trace of some row */
    int flops;
    int vector_flops;
} CtMix;

/* False if the table lacks some of them. */
bool ct_mix_find(const CtTable *table, CtMix *mix);
const char *ct_mix_part_name(int part);

/* A NULL row stands for all. */
double ct_mix_instructions(const CtTable *table, const CtMix *mix, const CtRow *row);
double ct_mix_share(const CtTable *table, const CtMix *mix, const CtRow *row, int part);

/* For each row, the share of each class and of vectorised FLOPs, and then those of all rows. Nothing if the
 * table does not have the columns of the mix. */
void ct_render_mix(const CtTable *table, const CtStyle *style, FILE *out);

/* Prints the OS counters of a table of phases, which its rows leave out for room. Nothing if it has none. */
void ct_render_os_counters(const CtTable *table, const CtStyle *style, FILE *out);
