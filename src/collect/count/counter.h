/* Counts events on a session's target. A thread of its own reads them, so intervals are punctual whatever
 * else the session is busy with. */
#pragma once

#include "collect/session/session.h"

typedef struct {
    GPtrArray *specs;       /* of CtEventSpec, as a pass of a schedule has them */
    uint64_t interval;      /* nanoseconds between readings; 0 reads only at the end */
    bool per_cpu;           /* tell the CPUs apart even for a command or a process */
    bool by_region;         /* which makes each marker wait for a reading. Not with `per_cpu` */
    bool is_beside_sampler; /* which then answers for the run: it may count nothing */
} CtCounterOptions;

/* Fine enough for a timeline. */
#define CT_USUAL_COUNTING_INTERVAL (UINT64_C(100) * 1000 * 1000)

typedef struct CtCounter CtCounter;

/* An event that cannot be counted is stored as not measured, with a note. It is an error if that leaves
 * the run nothing to measure. `session` and the specs must outlive the counter. */
CtCounter *ct_counter_new(CtSession *session, const CtCounterOptions *options, GError **error);
void ct_counter_free(CtCounter *counter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtCounter, ct_counter_free)

CtSource ct_counter_source(CtCounter *counter);

/* Of uint64_t: when counting started, and the time of each reading as of the last commit. */
const GArray *ct_counter_times(const CtCounter *counter);

/* The count so far of the events with this name, before their unit's scale; NAN if they never ran. */
double ct_counter_total(CtCounter *counter, const char *name);
