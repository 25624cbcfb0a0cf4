/* Moves the blame for a sample from where it landed to the instruction that ran before. A model serves one
 * event of one result: give it all the samples, then resolve. One thread at a time may call. */
#pragma once

#include "analysis/code/code_cache.h"

/* How a share came to its instruction, from the surest to the least sure. */
typedef enum {
    CT_BLAME_UNMOVED,   /* the event has no skid */
    CT_BLAME_CERTAIN,   /* nothing else can have run before */
    CT_BLAME_REPEATING, /* left on a `rep` instruction, which is interrupted part-way */
    CT_BLAME_LIKELY,    /* an indirect call or jump, whose target was not recorded */
    CT_BLAME_SPLIT,     /* one of several predecessors, in proportion to their weights */
    CT_BLAME_UNKNOWN,   /* left where it landed: the predecessor cannot be known */
    CT_BLAME_NO_CODE,   /* left where it landed: the result has no code there, as for the kernel */
    CT_BLAME_COUNT,
} CtBlame;

/* What becomes of the sample's stack of callers. */
typedef enum {
    CT_SHIFT_NONE,
    CT_SHIFT_TO_CALLER, /* the share lies in the innermost caller: drop that frame */
    CT_SHIFT_TO_CALLEE, /* the sampled function called it: add a frame at the sampled address less one */
} CtFrameShift;

typedef struct {
    CtId function;
    uint64_t address; /* of an instruction's first byte */
    double weight;
    CtBlame blame;
    CtFrameShift shift;
} CtSkidShare;

typedef struct CtSkidModel CtSkidModel;

/* `code` must outlive it, and may serve the models of all the result's events. */
CtSkidModel *ct_skid_model_new(CtCodeCache *code, CtId event);
void ct_skid_model_free(CtSkidModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtSkidModel, ct_skid_model_free)

/* Counts samples that landed at `location`. Cheap: it decodes nothing. */
void ct_skid_model_add(CtSkidModel *model, CtId location, uint64_t samples);

/* The shares of a sample that is not precise: at least one, with weights that sum to 1. `origin` is
 * CtMeasurement.origin. They are worked out anew on each call, and last until the next. */
const CtSkidShare *ct_skid_model_resolve(CtSkidModel *model, CtId location, CtId origin, size_t *count);
