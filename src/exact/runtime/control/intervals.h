/* Cuts a thread's run into intervals of about equal numbers of instructions, by its own progress alone, so
 * that a deterministic program is cut in the same places every time. */
#pragma once

#include "exact/runtime/base/context.h"

/* Gives a new thread the budget for its first interval. */
void ct_interval_open(CtContext *context);

/* Whether a budget that has run out was the last of the interval. */
static inline bool ct_interval_is_over(const CtContext *context)
{
    return (int64_t)context->reserve + context->budget <= 0;
}

/* The budget has run out: moves the thread's counts to its log, and opens the next interval. */
void ct_interval_close(CtContext *context);
