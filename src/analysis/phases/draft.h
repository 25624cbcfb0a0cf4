/* Phases as exact counts or samples give them, before they are put in order. Private to this folder. */
#pragma once

#include "analysis/results.h"
#include "analysis/tally/phase_map.h"
#include "phases/finder.h"
#include "phases/label.h"

typedef struct {
    CtResults *results;
    guint wanted;
    /* One for each result, to fill. Until they are settled their "phases" are pieces + 1. */
    CtPhaseMap **maps;
    CtLabeller *labeller; /* for the keys */

    guint count;
    guint phase_of_piece[CT_PIECE_LIMIT]; /* from 0 */
    double occurrences[CT_PHASE_LIMIT];
    bool spins;
} CtPhaseDraft;

bool ct_phase_draft_from_counts(CtPhaseDraft *draft, GError **error);
bool ct_phase_draft_from_samples(CtPhaseDraft *draft, GError **error);

/* What the innermost function at the location goes by in finding phases and in their keys, and whether it is
 * a library's. The user's names for phases rest on this, so it must never change. The caller frees it. */
char *ct_phase_draft_name(CtResult *result, const CtLocation *location, bool *in_library);

/* That function's name as the result stores it. */
const char *ct_stored_name(CtResult *result, const CtLocation *location);
