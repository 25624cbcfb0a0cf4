/* Gives each thread and child a context and counters of its own. */
#pragma once

#include "exact/runtime/context.h"

/* The first thread of an address space, whose journal has been adopted. It takes over gs. NULL on failure. */
CtContext *ct_thread_first(void);

/* Gives every thread, and those to come, so many counters. The caller holds the lock. */
bool ct_threads_make_room(uint32_t counters);

/* Makes the program's fork, vfork, clone or clone3 call. Only the parent returns. */
long ct_thread_clone(CtContext *context);

/* Also brings the thread's name up to date. */
void ct_thread_set_state(CtContext *context, CtThreadState state);

/* For just before exit_group. */
void ct_thread_end_process(CtContext *context);

_Noreturn void ct_thread_exit(CtContext *context);
