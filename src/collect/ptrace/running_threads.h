/* Keeps track of a command's threads, and its descendants', from /proc, and finds those that are running at a
 * cost that does not grow with those that sleep. One thread at a time may call. */
#pragma once

#include "collect/os/task.h"

typedef struct {
    pid_t pid;
    pid_t tid;
    uint64_t busy_until; /* it is looked at every round until then */
    uint64_t seen_time;
    /* The rest is the caller's, and starts as 0. */
    uint64_t charged_time;
    uint64_t cost_of_waits; /* that has not been charged, as of these two readings */
    int64_t kernel_time;
    uint64_t turns;
    CtTaskSchedule when_seized;
    uint64_t seized_at;
    bool is_seized;
    unsigned refusals;
    char name[CT_PROCESS_NAME_SIZE];
    CtTaskSchedule when_stopped; /* the last time */
    bool has_brief_turns;
} CtPolledThread;

typedef struct {
    void (*found)(const CtPolledThread *thread, void *data);
    void (*running)(CtPolledThread *thread, const CtTaskStat *stat, void *data);
    void (*gone)(const CtPolledThread *thread, void *data);
    void *data;
} CtRunningThreadsVisitor;

typedef struct CtRunningThreads CtRunningThreads;

/* `launched` has one thread and no children yet. Orphans that this process adopts are counted in, and
 * its other child, `signal_probe`, is not. */
CtRunningThreads *ct_running_threads_new(pid_t launched, pid_t signal_probe, CtRunningThreadsVisitor visitor);
void ct_running_threads_free(CtRunningThreads *running_threads);

/* The first step of a round. */
void ct_running_threads_find_new(CtRunningThreads *running_threads);

/* One round. */
void ct_running_threads_poll(CtRunningThreads *running_threads);

/* Charges every thread for its time so far. */
void ct_running_threads_charge_all(CtRunningThreads *running_threads);

/* Or NULL. */
CtPolledThread *ct_running_threads_find(const CtRunningThreads *running_threads, pid_t tid);
