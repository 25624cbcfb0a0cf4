/* Each thread's memory: its runtime stack, its context, and the slot that holds its counters. Callers hold
 * the lock, unless it says otherwise. */
#pragma once

#include "exact/runtime/base/context.h"

/* A context in use, whose slot the recorder has been told of. NULL if there is no memory. */
CtContext *ct_context_announce(uint32_t space, uint64_t pid_namespace);

/* Gives every thread, and those to come, so many counters. */
bool ct_contexts_make_room(uint32_t counters);

/* Takes the slot out of this address space. Releasing also lets the recorder give it to another thread. */
void ct_context_unmap_slot(CtContext *context);
void ct_context_release_slot(CtContext *context);

/* Says that one more context's `in_use` is clear, or is about to be. It needs no lock. */
void ct_contexts_add_spare(void);

/* For the child of a fork. */
void ct_contexts_keep_only(CtContext *survivor);

/* The head of the list of all, in which those that are not in use have no slot. */
CtContext *ct_contexts_first(void);

/* Also brings the thread's name up to date. It needs no lock. */
void ct_thread_set_state(CtContext *context, CtThreadState state);
