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
    uint64_t turns_when_seized;
    bool is_seized;
    unsigned refusals;
    char name[CT_PROCESS_NAME_SIZE];
} CtCensusThread;

typedef struct {
    void (*running)(CtCensusThread *thread, const CtTaskStat *stat, void *data);
    void (*gone)(const CtCensusThread *thread, void *data);
    void *data;
} CtCensusVisitor;

typedef struct CtCensus CtCensus;

/* `launched` has one thread and no children yet. Orphans that this process adopts are counted in, and
 * its other child, `witness`, is not. */
CtCensus *ct_census_new(pid_t launched, pid_t witness, CtCensusVisitor visitor);
void ct_census_free(CtCensus *census);

/* One round. */
void ct_census_take(CtCensus *census);

/* Charges every thread for its time so far. */
void ct_census_charge_all(CtCensus *census);

/* Or NULL. */
CtCensusThread *ct_census_find(const CtCensus *census, pid_t tid);
