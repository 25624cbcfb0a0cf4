/* Spreads independent work over the CPUs that the process may use. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    void *(*make)(guint index, void *data); /* on any thread, several at once */
    /* On the calling thread, in order. It owns what was made, and gives false to stop. */
    bool (*take)(guint index, void *made, void *data);
    GDestroyNotify drop; /* for what was made in vain, unless that is NULL. May be NULL */
    void *data;
} CtParallelWork;

/* Makes and takes `count` items, of which only a few wait at a time. False if it was stopped. Where no thread
 * can be started, the caller does it all. */
bool ct_parallel_run(guint count, const CtParallelWork *work);

/* How many CPUs the process may use. */
guint ct_parallel_cpus(void);
