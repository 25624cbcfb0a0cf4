/* The page data's landings, and their shares. */
#pragma once

#include "analysis/page/code_tables.h"
#include "analysis/tally/tally.h"

/* The landings of one event. */
typedef struct CtLandings CtLandings;

/* Walks the event, and adds its landings and their shares to the page data. */
CtLandings *ct_landings_new(const CtPageSource *source, CtId id, int column);
void ct_landings_free(CtLandings *landings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtLandings, ct_landings_free)

/* Spin-waiting is a phase of its own, so the shares of a measurement that spin and those that do not are a
 * landing each. CT_PAGE_NONE if it has none of that kind. */
int ct_landings_find(CtLandings *landings, const CtTallyKey *key, bool spins);
