/* Samples a launched command's time with ptrace, where perf_event_open cannot be used. The pieces:
 *
 *     tracer           a thread that stops the running threads, one sample each
 *     running_threads  which threads there are, and which of them run
 *     stop_reader      makes those samples
 *     wait_poller      where the other threads wait, for wall-clock time
 *     maps             what the sampled processes have mapped
 *     tracee           a stopped thread's registers, and the call that the stop cut short */
#pragma once

#include "collect/sample/plan.h"
#include "collect/session/session.h"

typedef struct CtPtraceSampler CtPtraceSampler;

/* Whether it could stand in: the target is a command, and the events are the default or a timer. */
bool ct_ptrace_sampler_suits(const CtTarget *target, const CtSamplePlan *plan);

/* Takes over from the sampler that gave `refusal`, changes `plan` to what it can do, and says so in a note.
 * If it cannot serve, `error` is the refusal, with whatever there is to add. */
CtPtraceSampler *ct_ptrace_sampler_new(const CtSessionParts *parts, CtSamplePlan *plan, const GError *refusal,
                                       GError **error);
void ct_ptrace_sampler_free(CtPtraceSampler *ptrace_sampler);

CtSource ct_ptrace_sampler_source(CtPtraceSampler *ptrace_sampler);
