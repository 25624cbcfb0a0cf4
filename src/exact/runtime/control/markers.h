/* A marker cuts a thread's open interval, and logs what was counted since the last cut. The counters stay as
 * they are, so markers move neither the intervals nor the promotion of code. */
#pragma once

#include "exact/runtime/base/context.h"

/* The thread is at the first instruction of a function that is a marker. */
void ct_markers_call(CtContext *context, const CtWatchedFunction *function);

/* Prepares a new thread. The caller holds the runtime's lock, or is alone. */
void ct_markers_start(CtContext *context, bool was_forked);

/* Before an interval closes, and so its marks are cleared. The caller holds the log's lock. */
void ct_markers_forget_cuts(CtContext *context);

/* After that, with no lock: follows a pause or a resumption by another process. */
void ct_markers_follow_others(CtContext *context);
