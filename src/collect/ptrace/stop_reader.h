/* Turns the tracer's stops into samples and observations. Only the tracer's thread calls. */
#pragma once

#include <signal.h>
#include <stdatomic.h>

#include "collect/ptrace/running_threads.h"
#include "collect/ptrace/wait_poller.h"

typedef struct {
    pid_t launched; /* not released yet */
    pid_t signal_probe;
    uint64_t period;
    size_t stack_size;
    bool is_delayed; /* the command runs for a while before the start */
    bool user_only;  /* leave out the samples that are taken in system calls */
    bool wall;       /* give observations of each stop and of waits */
    /* Called on the tracer's thread, with a record that lasts for the call; and with NULL at the end. */
    void (*emit)(const CtRecord *record, void *data);
    void *data;
} CtTracerOptions;

typedef struct {
    const CtTracerOptions *options;
    CtMaps *maps;
    uint8_t *stack;
    CtStackReader *reader; /* NULL without call stacks */
    CtWaitPoller *poller;  /* NULL without wall-clock time */
    /* Any thread may use these two. */
    _Atomic uint64_t charged_time;
    atomic_bool is_stopped; /* no more samples are wanted */
} CtStopReader;

/* `options` must outlive it, and it must not move. */
void ct_stop_reader_init(CtStopReader *stops, const CtTracerOptions *options);
void ct_stop_reader_clear(CtStopReader *stops);

/* Reads a stopped thread, and lets it go. `thread` is NULL for one that is not known. */
void ct_stop_reader_serve(CtStopReader *stops, const siginfo_t *stop, CtPolledThread *thread);

/* Passes a record on. `data` is the reader. */
void ct_stop_reader_emit(const CtRecord *record, void *data);
