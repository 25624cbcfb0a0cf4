/* Builds the page data from results. */
#pragma once

#include "analysis/page/page_data.h"
#include "analysis/query.h"

/* Takes the query's metrics, phases and inlining, and none of its filters. The results must outlive it. */
CtPageData *ct_page_data_new(const CtQuery *query, CtResults *results, GError **error);
void ct_page_data_free(CtPageData *page_data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtPageData, ct_page_data_free)
