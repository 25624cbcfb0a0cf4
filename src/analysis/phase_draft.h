/* Phases as exact counts or samples give them, before they are put in order. Private to phases.c and its two
 * sources. */
#pragma once

#include "analysis/phases.h"
#include "analysis/site.h"
#include "phases/finder.h"
#include "phases/label.h"

typedef struct {
    CtResults *results;
    guint wanted;
    CtPhaseMap *
        *maps; /* one for each result, to fill. Until they are settled their "phases" are pieces + 1 */
    CtLabeller *labeller;

    guint count;
    guint phase_of_piece[CT_PIECE_LIMIT]; /* from 0 */
    double occurrences[CT_PHASE_LIMIT];
    bool spins;
} CtPhaseDraft;

bool ct_phase_draft_from_counts(CtPhaseDraft *draft, GError **error);
bool ct_phase_draft_from_samples(CtPhaseDraft *draft, GError **error);

/* How a label speaks of the site's function, and whether it is a library's or otherwise says little to the
 * program's author. The caller frees it. */
char *ct_phase_draft_name(CtResult *result, const CtSite *site, bool *in_library);
