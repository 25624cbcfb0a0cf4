/* Reads results into a table's cells: walks each event, filters its points and adds them to their rows. */
#pragma once

#include "analysis/query.h"
#include "analysis/query/filter.h"

/* The table has its headings and columns. This leaves its event cells and totals final, with missing values
 * as NAN, and adds the title and the notes that come from the data. */
bool ct_gather(const CtQuery *query, const CtKeyList *keys, CtFilter *filter, CtResults *results,
               CtTable *table, GError **error);
