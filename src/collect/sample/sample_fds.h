/* A plan's events, opened on a target. An inherited event can only write to a ring if it is tied to one CPU,
 * so there is a descriptor, a tap, for each event on each CPU for each thread that was there at the start. */
#pragma once

#include "collect/sample/plan.h"
#include "collect/sample/rings.h"

typedef struct {
    int fd;
    uint64_t id; /* as its records, and those of its inherited copies, carry it */
    pid_t tid;
    CtStream *stream;
    uint64_t head_start; /* a tracker's time running when sampling began */
} CtTap;

typedef struct CtTaps CtTaps;

/* Opens them disabled. For a command, `launched` is the process that is yet to exec it: tracking starts at
 * that exec, and so does sampling unless the target has a delay. The arguments must outlive the taps. */
CtTaps *ct_taps_open(CtPlan *plan, const CtTarget *target, pid_t launched, const CtRings *rings,
                     GPtrArray *notes, GError **error);
void ct_taps_free(CtTaps *taps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtTaps, ct_taps_free)

/* Any thread may call the rest. */
void ct_taps_start_tracking(const CtTaps *taps);
void ct_taps_start_sampling(const CtTaps *taps);
void ct_taps_stop(const CtTaps *taps);

/* Of CtTap; those of one thread are adjacent, and on each CPU the tracker's comes first. */
const GArray *ct_taps_list(const CtTaps *taps);

/* NULL for an id that is not one of these. */
const CtTap *ct_taps_find(const CtTaps *taps, uint64_t id);
