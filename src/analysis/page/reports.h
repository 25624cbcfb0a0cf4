/* The analyses that a page shows as they are, for the whole run. */
#pragma once

#include "analysis/query.h"

typedef struct {
    char *name;
    const char *argument; /* of --analysis */
    CtTable *table;
} CtPageAnalysis;

/* A CtPageAnalysis for the query's analysis or, if it has none, for each built-in one whose hardware events
 * the results hold. */
GArray *ct_page_analyses(const CtQuery *query, CtResults *results, GError **error);
