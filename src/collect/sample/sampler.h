/* Samples a session's target with perf_event_open. The pieces, in the order that they act:
 *
 *     plan             which events, how often, with which fields
 *     rings            the buffers that the kernel writes to
 *     sample_fds       the events, opened on each thread and CPU
 *     drain            a thread that reads the rings and sorts their records
 *     stack_sampler    a thread that reads the stacks that are too large for a sample
 *     wait_watcher     a thread that finds where threads wait, for wall-clock time
 *     feed             records to ingest
 *     sample_loss      coverage, and what was lost */
#pragma once

#include "collect/sample/plan.h"
#include "collect/session/session.h"

typedef struct CtSampler CtSampler;

/* Opens everything, or hands over to ptrace_sampler.h, or says why it cannot. `session` and `plan` must
 * outlive it.
 */
CtSampler *ct_sampler_new(CtSession *session, CtSamplePlan *plan, GError **error);
void ct_sampler_free(CtSampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtSampler, ct_sampler_free)

CtSource ct_sampler_source(CtSampler *sampler);
