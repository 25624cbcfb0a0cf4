/* Counts every instruction that a command runs. The pieces, in the order that they act:
 *
 *     executor         starts the command under the runtime
 *     runtime/         lives in the target: loads the program, translates it and counts its blocks
 *     shared_memory    where the runtime writes and the recorder reads (protocol.h)
 *     threads          the target's threads, and `spaces` their address spaces
 *     translated_code  what an address space has translated, and where that is in the program
 *     counters         a thread's intervals, as the runtime logs them
 *     thread_counts    its counts by cluster of intervals, with `history` for when each cluster ran
 *     path_samples     its call paths, with -g
 *     miss_counts      its simulated misses, with --simulate, and `data_names` for what they fell in
 *     count_writer     writes those to the result
 *     native_timing    takes the time from a second run, if that is asked for
 *
 *     exact = ct_exact_new(...);
 *     plan.executor = ct_exact_executor(exact);
 *     counting = ct_counting_new(exact, session, ...);                in the plan's `open`
 *     ct_session_add_source(session, ct_counting_source(counting)); */
#pragma once

#include "collect/session/session.h"
#include "events/host/cache_spec.h"

typedef struct CtExact CtExact;

/* Says why if this machine cannot do it. `resolution` is the instructions in an interval. */
CtExact *ct_exact_new(uint64_t resolution, bool samples_paths, GError **error);
void ct_exact_free(CtExact *exact);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtExact, ct_exact_free)

/* Adds a model of these caches. Call it once at most, before anything else. */
void ct_exact_simulate(CtExact *exact, const CtCacheSpec *caches);

CtExecutor ct_exact_executor(CtExact *exact);

/* For when the command could not be run. False, with the reason, if that is because it cannot be counted. */
bool ct_exact_check_start(const CtExact *exact, const char *program, GError **error);

/* Whether the command has called markers that a native run does not see: timers such as GPTL's, and
 * MPI_Pcontrol. */
bool ct_exact_saw_timers(const CtExact *exact);
bool ct_exact_saw_levels(const CtExact *exact);

typedef struct CtCounting CtCounting;

/* It samples time too, `frequency` times a second (0 for the default), or leaves a note on why it cannot.
 * With `has_native_times`, those samples only divide another run's between phases. The arguments must outlive
 * it. */
CtCounting *ct_counting_new(const CtExact *exact, CtSession *session, uint64_t frequency,
                            bool has_native_times, GError **error);
void ct_counting_free(CtCounting *counting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtCounting, ct_counting_free)

CtSource ct_counting_source(CtCounting *counting);
uint64_t ct_counting_instructions(const CtCounting *counting);
