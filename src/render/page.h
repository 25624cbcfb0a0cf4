/* The parts of the page's profile, which page/model/profile.js describes and reads. */
#pragma once

#include "analysis/page/page_data.h"
#include "analysis/query.h"
#include "render/document.h"
#include "render/export.h"

/* Refuses the metrics that need more than the page has: the vendors' own, and facts about the machine. */
bool ct_page_check_metrics(const CtQuery *query, const CtTable *table, GError **error);

/* `columns` and `blockColumns`. `cpu_id` says whose events they are. */
void ct_page_write_columns(CtDocument *document, const CtTable *table, const char *cpu_id);

/* The page data's tables, other than its contexts. Those that grow with the samples are appended to `bulk`,
 * and the document says where. */
void ct_page_write_tables(CtDocument *document, const CtPageData *page_data, GByteArray *bulk);

/* The loops, the roofline and the analyses, as far as the results have them. `summed` is the page data's. */
bool ct_page_write_reports(CtDocument *document, const CtExport *export, CtResults *summed, GError **error);
