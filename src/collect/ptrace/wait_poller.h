/* Looks at threads in rounds, through /proc, and gives a CT_RECORD_OBSERVATION of each wait that it finds,
 * with its stack. It never stops a thread. One thread at a time may call. */
#pragma once

#include "collect/ptrace/maps.h"
#include "collect/ptrace/stack_reader.h"

typedef struct {
    CtMaps *maps;          /* kept up to date for each wait; or NULL */
    CtStackReader *reader; /* which follows those; NULL without call stacks */
    bool has_no_switches;  /* to go by, so give `age` and, where that is cheap, `waits` */
    void (*emit)(const CtRecord *record, void *data);
    void *data;
} CtWaitPollerOptions;

typedef struct CtWaitPoller CtWaitPoller;

CtWaitPoller *ct_wait_poller_new(const CtWaitPollerOptions *options);
void ct_wait_poller_free(CtWaitPoller *poller);

/* Adding a thread again does nothing. One that exits is removed by a round, with a last observation. */
void ct_wait_poller_add(CtWaitPoller *poller, pid_t pid, pid_t tid);
void ct_wait_poller_remove(CtWaitPoller *poller, pid_t tid);

/* Makes a round. Returns when the next is due, on ct_perf_now's clock. */
uint64_t ct_wait_poller_poll(CtWaitPoller *poller);

/* Sets the observation's `waited_until` for a thread that the caller has stopped, and so is in no wait. */
void ct_wait_poller_see_stop(CtWaitPoller *poller, pid_t tid, CtThreadObservation *observation);

/* Whether the place of some wait was hidden, for want of a debugger's rights. Any thread may call. */
bool ct_wait_poller_was_refused(const CtWaitPoller *poller);
