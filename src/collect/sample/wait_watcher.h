/* A thread that looks for waits while perf events sample and record switches. */
#pragma once

#include "collect/perf/records.h"

typedef struct CtWaitWatcher CtWaitWatcher;

CtWaitWatcher *ct_wait_watcher_new(bool stacks, GError **error);
void ct_wait_watcher_free(CtWaitWatcher *watcher);

/* Any thread may call the rest, which do not wait. */

void ct_wait_watcher_add(CtWaitWatcher *watcher, pid_t pid, pid_t tid);

/* Takes note of a thread's start or end. Other records are ignored. */
void ct_wait_watcher_follow(CtWaitWatcher *watcher, const CtRecord *record);

void ct_wait_watcher_start(CtWaitWatcher *watcher);
void ct_wait_watcher_stop(CtWaitWatcher *watcher);

/* The next observation, for g_free; or NULL. Its times are on the clock of the kernel's records. */
CtRecord *ct_wait_watcher_take(CtWaitWatcher *watcher);

/* As ct_wait_poller_was_refused. */
bool ct_wait_watcher_was_refused(const CtWaitWatcher *watcher);
