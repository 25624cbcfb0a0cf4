/* Accounts for the whole life of each thread, as the event CT_WALL_CLOCK. The pieces:
 *
 *     wall_clock        gives each record to the account of its thread
 *     switched_account  times a thread's states by the kernel's records of switches
 *     polled_account    or by its totals in /proc, where only ptrace works
 *     account           charges its time running to its samples, and pools the rest
 *     time_pool         divides time among the places where the thread was seen
 *     site              a place, and the writing of measurements
 *
 * One thread calls all of these but ct_wall_clock_start. Times are nanoseconds from the start of the run. */
#pragma once

#include "collect/perf/records.h"
#include "collect/session/session.h"

typedef struct {
    uint64_t period;   /* of the samples of running threads */
    bool has_switches; /* or else the samples are the ptrace sampler's */
    bool sees_kernel;
    /* With switches: asks for an observation of where a thread is in line for a CPU, or in the kernel. */
    void (*request_hold)(pid_t pid, pid_t tid, CtHoldReason reason, void *data);
    void *data;
} CtWallClockOptions;

typedef struct CtWallClock CtWallClock;

/* Adds the event to the result, which must have the sampler's own by now: a run's first sampled event stands
 * for the code that ran. `parts` must outlive it. */
CtWallClock *ct_wall_clock_new(const CtSessionParts *parts, const CtWallClockOptions *options);
void ct_wall_clock_free(CtWallClock *wall_clock);

/* Measuring starts now. Any thread may call. */
void ct_wall_clock_start(CtWallClock *wall_clock);

/* For a thread that was there before its switches were recorded. */
void ct_wall_clock_add_thread(CtWallClock *wall_clock, pid_t pid, pid_t tid);

/* Takes a fork, exec, exit or switch, before ingest is told of it. */
void ct_wall_clock_follow(CtWallClock *wall_clock, const CtRecord *record, uint64_t time);

/* These take the place of ct_ingest_sample. The observation's times are those of the run. */
bool ct_wall_clock_sample(CtWallClock *wall_clock, CtRawSample *sample);
void ct_wall_clock_observe(CtWallClock *wall_clock, CtRawSample *place,
                           const CtThreadObservation *observation);

/* For the source's `account`. `was_refused` is as ct_wait_poller_was_refused gives it. */
void ct_wall_clock_account(CtWallClock *wall_clock, bool last, bool was_refused);
