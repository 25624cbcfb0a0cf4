/* A thread that samples a launched command with ptrace, and gives records like the kernel's. */
#pragma once

#include "collect/ptrace/stop_reader.h"

enum {
    CT_PTRACE_FREQUENCY = 200,      /* unless the user gives a rate */
    CT_PTRACE_WALL_FREQUENCY = 100, /* leaves time to look for waits */
};

typedef struct CtTracer CtTracer;

/* NULL if this process may trace its children. Otherwise a clause that says why not, which the caller frees.
 */
char *ct_tracer_obstacle(void);

CtTracer *ct_tracer_new(const CtTracerOptions *options, GError **error);
void ct_tracer_free(CtTracer *tracer);

/* Any thread may call these two, which do not wait. */
void ct_tracer_start(CtTracer *tracer);
void ct_tracer_stop(CtTracer *tracer);

/* The CPU time that the samples so far stand for, with those that `user_only` left out. Any thread may call.
 */
uint64_t ct_tracer_charged_time(const CtTracer *tracer);

/* As ct_wait_poller_was_refused. */
bool ct_tracer_was_refused_waits(const CtTracer *tracer);

/* After the end: the name of a program that could not be sampled, or "". */
const char *ct_tracer_refused(const CtTracer *tracer);
