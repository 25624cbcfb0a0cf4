/* Arranges a selection in groups, which the kernel puts on the counters whole or not at all, and in runs. */
#pragma once

#include "events/schedule/selection.h"

/* Whether these specs, all of one PMU, can be on its counters at the same time. */
typedef bool CtFitTest(const GPtrArray *specs, void *data);

/* An array of passes, one for each run of the program. A pass is an array of CtEventSpec in which `group` is
 * final; they borrow their strings from the selection. Without `multi_run` there is one pass, whose groups
 * the kernel multiplexes. With it each pass fits the counters, and has every event that needs none. */
GPtrArray *ct_schedule(const CtSelection *selection, bool multi_run, CtFitTest *fits, void *data,
                       GPtrArray *notes);
