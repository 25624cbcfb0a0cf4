/* Groups pieces of a run, each with a signature and a weight, into phases. Deterministic. */
#pragma once

#include "phases/signature.h"

enum {
    CT_PIECE_LIMIT = 384,
    CT_PHASE_LIMIT = 60,
};

typedef struct CtPhaseFinder CtPhaseFinder;

CtPhaseFinder *ct_phase_finder_new(void);
void ct_phase_finder_free(CtPhaseFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtPhaseFinder, ct_phase_finder_free)

/* Gives the piece's index, below CT_PIECE_LIMIT. One that is much like an earlier piece, or that comes once
 * the finder is full, joins the nearest and gets its index. */
guint ct_phase_finder_add(CtPhaseFinder *finder, const CtSignature *signature, double weight);

/* The nearest piece, of which there must be one, without adding anything. */
guint ct_phase_finder_nearest(const CtPhaseFinder *finder, const CtSignature *signature);

/* Execution went from one piece straight to the other so many times. */
void ct_phase_finder_link(CtPhaseFinder *finder, guint from, guint to, double times);

/* Sets each piece's phase, from 0, and gives their number: `wanted`, if there are that many pieces, or with
 * 0 as many as the run seems to have. `grain` is the weight of the least that was observed, one interval. */
guint ct_phase_finder_run(const CtPhaseFinder *finder, guint wanted, double grain,
                          guint phases[CT_PIECE_LIMIT]);
