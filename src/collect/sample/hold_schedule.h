/* Decides which thread to hold next, and when. One thread makes all the calls but the first and the last. */
#pragma once

#include "collect/sample/rings.h"

typedef struct CtHoldSchedule CtHoldSchedule;

typedef struct {
    pid_t pid, tid;
    uint64_t until;
    bool is_on_own_cpu; /* the one that the caller is on */
    unsigned refusals;  /* for the caller to count */
} CtWantedThread;

/* `period` is the nanoseconds between a thread's samples. `rings` must outlive it. */
CtHoldSchedule *ct_hold_schedule_new(const CtRings *rings, uint64_t period);
void ct_hold_schedule_free(CtHoldSchedule *schedule);

/* Each call keeps the thread wanted for a while longer. */
void ct_hold_schedule_add(CtHoldSchedule *schedule, pid_t pid, pid_t tid);
void ct_hold_schedule_remove(CtHoldSchedule *schedule, pid_t tid);
bool ct_hold_schedule_has(const CtHoldSchedule *schedule, pid_t tid);

/* The nanoseconds until the next turn. False if no thread is wanted. */
bool ct_hold_schedule_next_turn(const CtHoldSchedule *schedule, uint64_t *wait);

/* The thread to hold now, which lasts until it is removed; or NULL. Either way, end the turn. */
CtWantedThread *ct_hold_schedule_start_turn(CtHoldSchedule *schedule);
void ct_hold_schedule_end_turn(CtHoldSchedule *schedule);
