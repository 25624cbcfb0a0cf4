/* Answers a query: makes its columns, gathers its rows, and sorts them. */
#pragma once

#include "analysis/query.h"

/* The table is sorted, and has its title and notes. Its headings are the keys and what they bring:
 * `function` brings `module`, `line` brings `file`, and `address` brings `function` and `module`. */
CtTable *ct_query_run(const CtQuery *asked, CtResults *results, GError **error);
