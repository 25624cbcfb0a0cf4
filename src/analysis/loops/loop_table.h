/* The table that `loops` shows: the hot loops, and what holds each back. */
#pragma once

#include "analysis/query.h"

/* Its headings. */
enum {
    CT_LOOPS_LOOP, /* missing for the costly calls that a function makes outside its loops */
    CT_LOOPS_NEST,
    CT_LOOPS_FUNCTION,
    CT_LOOPS_MODULE,
    CT_LOOPS_SOURCE,
    CT_LOOPS_VECTOR_BITS,
    CT_LOOPS_STRIDES,
    CT_LOOPS_FED_BY,
    CT_LOOPS_PARTS,
    CT_LOOPS_FINDINGS,
    CT_LOOPS_HEADING_COUNT,
};

/* Takes the query's filters and order. The first column is the cost that it goes by, and the last is
 * `at-stake`. With `hosts`, it keeps only the loops in the real functions with those names. */
CtTable *ct_loop_table(const CtQuery *query, CtResults *results, GHashTable *hosts, GError **error);

/* Adds to `lines` the findings of the first `count` loops that have any, each with its loop and stake. */
void ct_loop_table_summarise(const CtTable *table, guint count, GPtrArray *lines);
