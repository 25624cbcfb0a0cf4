/* The second step of every query: gives an event's tally to the instructions that are to blame. Samples are
 * corrected for skid, and the executions of a block go to each of its instructions. */
#pragma once

#include "analysis/code/loop_finder.h"
#include "analysis/code/skid.h"
#include "analysis/code/source_position.h"
#include "analysis/phases/phases.h"
#include "analysis/tally/tally.h"
#include "isa/classify.h"

typedef struct {
    bool is_known;
    void *answer;
} CtPointMemo;

/* Part of an event's total, and all that is known about it. Whatever was not needed is 0. */
typedef struct CtPoint {
    CtResult *result;
    guint result_index;
    CtId run;
    CtTallyKey key; /* its `stack` follows the blame; its `location` stays as recorded */
    CtSourcePosition position;
    /* If the blame went down into a callee, the call to it, which `key.stack` lacks. */
    CtLocation entered_from;
    const CtWork *work; /* NULL if the code is not stored or does not decode */
    uint32_t marks;     /* as in CtCell */
    double value;       /* for a block's instruction, its executions */
    double samples;     /* as CtTallyEntry's count, for samples and levels */
    double squares;
    double doubt; /* as in own_time.h */
    double part;  /* `value` over that of its tally entry */
    CtFrameShift shift;
    bool spins;    /* or is blocked, and so is in the phase of waiting */
    bool is_entry; /* it counts calls to the real function, whatever was inlined at its start */
    const CtAxis *axis;
    const CtPhases *phases;
    CtLoopFinder *loops;
    /* A point that has these stands at a loop's statement, and has no `value`. One may be negative, since
     * only their sum has meaning, and is NAN if the counts do not determine that. */
    double entries;
    double iterations;
    /* If it stands for many instructions that the query does not tell apart: what they add to each column. */
    const double *sums;
    /* If not NULL, a place for the visitor's answer, which holds for every point that is given the same one.
     */
    CtPointMemo *memo;
} CtPoint;

typedef void CtPointVisitor(const CtPoint *point, void *data);

typedef struct {
    unsigned needs; /* CtNeed */
    uint64_t from;
    uint64_t to;
    bool raw_skid;
    bool no_inline;
    CtPointVisitor *visit;
    void *data;
    const CtAxis *axis;     /* if set, it stands for `from` and `to` */
    const CtPhases *phases; /* for CT_NEED_PHASE */
} CtWalk;

void ct_walk_event(const CtWalk *walk, CtResult *result, guint result_index, CtId id);

/* The same for entries (CtTallyEntry) that the caller has summed, and that are not corrected for skid. It
 * leaves out the points of loops' counts. */
void ct_walk_entries(const CtWalk *asked, CtResult *result, guint result_index, CtId id,
                     const GPtrArray *entries);

/* Only those, if the walk needs them. The entries must be all of a run's. */
void ct_walk_loop_counts(const CtWalk *asked, CtResult *result, guint result_index, CtId id,
                         const GPtrArray *entries);

/* What a tally of one result's whole run must tell apart for this walk. */
CtScope ct_walk_scope(const CtWalk *walk, guint result_index);
