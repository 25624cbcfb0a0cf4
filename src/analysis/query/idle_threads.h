/* Finds the threads that only waited for work, such as those of an unused pool. Their wall-clock time would
 * drown that of the rest, so views leave it out unless they ask about threads, states or particular code. */
#pragma once

#include "analysis/query/filter.h"

typedef struct CtIdleThreads CtIdleThreads;

bool ct_idle_threads_are_omitted(const CtQuery *query, const CtKeyList *keys, const CtFilter *filter);

CtIdleThreads *ct_idle_threads_new(void);
void ct_idle_threads_free(CtIdleThreads *idle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtIdleThreads, ct_idle_threads_free)

/* Turns to the threads of a wall-clock event. Its points must then have these needs. */
#define CT_IDLE_THREADS_NEEDS (CT_NEED_THREAD | CT_NEED_STATE)
void ct_idle_threads_find(CtIdleThreads *idle, CtResult *result, CtId event);

/* Whether the point is of an idle thread's wait. It is counted either way. */
bool ct_idle_threads_take(CtIdleThreads *idle, const CtPoint *point);

/* Says what was left out, and in the title how the rest divides among the states. */
void ct_idle_threads_describe(const CtIdleThreads *idle, CtTable *table);
