/* Decides when measuring starts and ends: at the delay, the duration, a signal or the target's exit. It has a
 * thread of its own, so that these are punctual however long a symbol table takes to read. */
#pragma once

#include "collect/launch.h"
#include "collect/source.h"
#include "collect/target.h"

typedef enum {
    CT_ENDED_BY_EXIT,
    CT_ENDED_BY_DURATION, /* a launched command is terminated */
    CT_ENDED_BY_SIGNAL,   /* a launched command gets the signal too, and a later one terminates it */
    CT_ENDED_BY_FAILURE,  /* a launched command runs on */
} CtEnding;

typedef struct {
    bool started;
    bool ended;
    CtEnding ending;
    uint64_t end_time;
    int exit_status; /* of the launched command; -1 until there is one */
} CtWatchState;

typedef struct CtWatch CtWatch;

/* Blocks the signals that it handles until it is freed, so make it after `launch`, which may be NULL, and
 * before any thread. The arguments must outlive it. */
CtWatch *ct_watch_new(const CtTarget *target, CtLaunch *launch, GError **error);
void ct_watch_free(CtWatch *watch);

/* Releases the command, and starts and stops `source` when their times come. From here until ct_watch_wait
 * gives true, nothing else may use the launch. Times count from `origin`. */
bool ct_watch_begin(CtWatch *watch, const CtSource *source, uint64_t origin, GError **error);

CtWatchState ct_watch_state(CtWatch *watch);

/* Ends measuring because the recorder cannot go on. */
void ct_watch_fail(CtWatch *watch);

/* Whether measuring has ended and the command has exited, after waiting at most that long for it. */
bool ct_watch_wait(CtWatch *watch, uint64_t nanoseconds);
