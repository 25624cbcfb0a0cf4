/* Decides how often to sample, and turns that into the kernel's terms. */
#pragma once

#include <stdatomic.h>

#include "collect/perf/perf.h"
#include "events/spec.h"

/* What the user asked for. Zeros choose the defaults. */
typedef struct {
    uint64_t frequency;
    uint64_t period;
    size_t stack_size; /* the bytes of stack to copy for unwinding, or 0 for no stacks */
    bool has_default_events;
    bool wall; /* also account for the threads' elapsed time. The events must include a timer */
} CtSampling;

/* One event to sample, on however many threads and CPUs, and what has come of it. */
typedef struct {
    const CtEventSpec *spec; /* NULL for a dummy, such as the tracker of forks, execs and mappings */
    struct perf_event_attr attr;
    bool is_settled;   /* it has opened once, so `attr` is final */
    bool is_alone;     /* taken out of its weak group */
    bool is_read_held; /* a held thread's stack stands in for those that outgrow their copies */
    CtId event;
    uint64_t samples;
    uint64_t exact_samples; /* those that the hardware vouched for */
    uint64_t lost;          /* by the ring's own account */
    uint64_t dropped;       /* by the hardware */
    uint64_t throttled;
    atomic_uint_least64_t shed;    /* by this process, because it had fallen too far behind */
    atomic_uint_least64_t thinned; /* likewise, but at random, and the others make up their weight */
} CtStream;

typedef struct {
    GPtrArray *specs;
    CtStream *streams; /* the tracker, then one for each spec */
    size_t stream_count;
    /* For wall-clock time, or else NULL: the timer, and the dummy that reports switches. That follows the
     * other streams, and is not in their count. */
    CtStream *timer, *switches;
    size_t stack_size;
    CtSampling asked;
} CtSamplePlan;

/* Why the default has to be cpu-clock, or NULL if cycles can be sampled. The caller frees it. */
char *ct_sample_plan_why_no_cycles(void);

/* The most samples a second that the kernel allows, and its timer can be set to. */
uint64_t ct_sample_plan_highest_frequency(void);

/* Keeps a reference to `specs`, which holds CtEventSpec. */
CtSamplePlan *ct_sample_plan_new(GPtrArray *specs, const CtSampling *sampling, GPtrArray *notes,
                                 GError **error);
void ct_sample_plan_free(CtSamplePlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtSamplePlan, ct_sample_plan_free)

/* Makes the default events cpu-clock, at the rate that was asked for. Others stay. */
bool ct_sample_plan_keep_to_time(CtSamplePlan *plan, GError **error);

/* The bytes of ring that would let its reader fall well behind without loss. */
size_t ct_sample_plan_ring_size(const CtSamplePlan *plan);

/* Copies less stack, with a note, if a ring of that size would hold too few samples. */
void ct_sample_plan_fit_ring(CtSamplePlan *plan, size_t ring_size, GPtrArray *notes);

/* The streams to open: all, with that of switches. */
static inline size_t ct_sample_plan_open_count(const CtSamplePlan *plan)
{
    return plan->stream_count + (plan->switches != NULL);
}

/* The fixed sample-after value, or 0 if the kernel varies it. */
uint64_t ct_stream_period(const CtStream *stream);
