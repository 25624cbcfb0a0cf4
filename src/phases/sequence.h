/* Splits a thread's samples into stretches of one phase. */
#pragma once

#include "phases/finder.h"

/* How well each symbol (a function) fits each phase. */
typedef struct {
    guint phase_count; /* at most CT_PHASE_LIMIT */
    guint symbol_count;
    double *seen; /* for each symbol, how often it was seen in each phase */
    float *fits;  /* laid out likewise; set by ct_phase_fit_settle */
} CtPhaseFit;

void ct_phase_fit_init(CtPhaseFit *fit, guint phase_count, guint symbol_count);
void ct_phase_fit_clear(CtPhaseFit *fit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtPhaseFit, ct_phase_fit_clear)

static inline void ct_phase_fit_see(CtPhaseFit *fit, guint symbol, guint phase, double times)
{
    fit->seen[symbol * fit->phase_count + phase] += times;
}

/* Moves what was seen in a phase to another, wherever the two differ no more than chance would make them. */
void ct_phase_fit_merge_alike(CtPhaseFit *fit);

/* Turns what was seen into the fits, and forgets it. A phase with less than `least_share` of all that was
 * seen, unless it is the largest, will not be chosen again. */
void ct_phase_fit_settle(CtPhaseFit *fit, double least_share);

/* The likeliest phase of each sample, given that phases last: a few stray samples do not end one. */
void ct_phase_fit_label(const CtPhaseFit *fit, const uint32_t *symbols, size_t count, uint8_t *phases);
