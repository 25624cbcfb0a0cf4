/* What the files that build the page data share. */
#pragma once

#include "analysis/page/page_data.h"

/* One of the results, while it is open. */
typedef struct {
    CtPageData *page_data;
    CtResult *result;
    guint index;
} CtPageSource;

/* Each gives an index into its table, adding to it if need be. */
int ct_page_data_function(CtPageData *page_data, const char *name, const char *module);
int ct_page_data_place_at(const CtPageSource *source, const CtLocation *location);
int ct_page_data_position(const CtPageSource *source, const CtPoint *point);

/* The landings of one event. */
typedef struct CtLandings CtLandings;

/* Walks the event, and adds its landings and their shares to the page data. */
CtLandings *ct_landings_new(const CtPageSource *source, CtId id, int column);
void ct_landings_free(CtLandings *landings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtLandings, ct_landings_free)

/* Spin-waiting is a phase of its own, so the shares of a measurement that spin and those that do not are a
 * landing each. CT_PAGE_NONE if it has none of that kind. */
int ct_landings_find(CtLandings *landings, const CtTallyKey *key, bool spins);
