/* Samples a thread's call path, from the shadow stack that its calls and returns keep (lookup.c). Unless
 * paths are wanted, none of these does anything. */
#pragma once

#include "exact/runtime/cache/cache.h"

/* `parent` is the thread whose calls the new one will return from, or NULL. */
void ct_paths_start(CtContext *context, CtContext *parent);

/* Cuts the thread's new budget down, so that it runs out when the next sample is due. */
void ct_paths_limit_budget(CtContext *context);

/* The budget has run out at this link. It takes the lock. */
void ct_paths_sample(CtContext *context, const CtTranslationRecord *translation, const CtLink *link);

/* The call that has just been made is that of the edge with this counter. */
void ct_paths_name_call(CtContext *context, uint32_t counter);

/* A handler starts with this stack pointer, and will return although it was not called. */
void ct_paths_enter_handler(CtContext *context, uint64_t stack_pointer);
