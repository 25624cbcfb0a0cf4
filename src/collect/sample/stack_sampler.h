/* A thread that reads the stacks which outgrow a sample's copy. At random moments it holds such a thread with
 * ptrace, unwinds it and lets it go. Ingest puts these readings in place of the samples that were cut.
 *
 * For wall-clock time it also holds threads that are much in line for a CPU, or in the kernel: see
 * ready_schedule.h. */
#pragma once

#include "collect/perf/records.h"
#include "collect/sample/plan.h"
#include "collect/sample/rings.h"
#include "collect/target/target.h"

typedef struct CtStackSampler CtStackSampler;

/* Marks the streams that readings can stand in for: those with stacks, whose samples fall evenly in a
 * thread's running time. False if there are none, or the target is whatever runs on some CPUs. */
bool ct_stack_sampler_choose_streams(CtSamplePlan *plan, const CtTarget *target);

/* `launched` is the command's process, or 0. `rings` must outlive it. */
CtStackSampler *ct_stack_sampler_new(const CtSamplePlan *plan, const CtRings *rings, pid_t launched,
                                     GError **error);
void ct_stack_sampler_free(CtStackSampler *stack_sampler);

/* Shows it the kernel's records, so that it can start before ingest has come to them. One thread may call. */
void ct_stack_sampler_follow(CtStackSampler *stack_sampler, const CtRecord *record);

/* Any thread may call the rest, which do not wait. */

/* A sample of that thread has been cut. */
void ct_stack_sampler_request(CtStackSampler *stack_sampler, pid_t pid, pid_t tid);

/* That thread has been much in line for a CPU, or in the kernel. */
void ct_stack_sampler_request_ready(CtStackSampler *stack_sampler, pid_t pid, pid_t tid, CtHoldReason reason);

/* The next reading, which is a sample with a walk and no period, or observation, for g_free; or NULL. */
CtRecord *ct_stack_sampler_take(CtStackSampler *stack_sampler);

void ct_stack_sampler_stop(CtStackSampler *stack_sampler);

/* Says so if the system refused to let a thread be held. */
void ct_stack_sampler_add_notes(const CtStackSampler *stack_sampler, GPtrArray *notes);
