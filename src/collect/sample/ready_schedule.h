/* Decides when to hold a thread that is much in line for a CPU. One that yields in a loop runs too little to
 * be sampled, and /proc does not say where it is, but it stops at that very place when its turn comes. The
 * same goes for one that is much in system calls, if they may not be sampled: it stops as the call returns.
 * One thread makes all the calls. */
#pragma once

#include "collect/perf/records.h"
#include "collect/sample/hold_schedule.h"

typedef struct {
    GArray *wanted; /* of CtWantedThread */
    uint64_t due;
    uint64_t started; /* the last turn */
    uint64_t yielding_until;
    uint64_t in_kernel_until;
} CtReadySchedule;

CtReadySchedule ct_ready_schedule(void);
void ct_ready_schedule_clear(CtReadySchedule *schedule);

/* Each call keeps the thread wanted for a while. */
void ct_ready_schedule_add(CtReadySchedule *schedule, pid_t pid, pid_t tid, CtHoldReason reason);
void ct_ready_schedule_remove(CtReadySchedule *schedule, pid_t tid);

/* The nanoseconds until the next turn. False if no thread is wanted. */
bool ct_ready_schedule_next_turn(CtReadySchedule *schedule, uint64_t *wait);

/* After a next turn: the thread to hold now, and the time that this turn stands for. */
CtWantedThread ct_ready_schedule_start_turn(CtReadySchedule *schedule, uint64_t *weight);
void ct_ready_schedule_end_turn(CtReadySchedule *schedule, bool was_yielding);
