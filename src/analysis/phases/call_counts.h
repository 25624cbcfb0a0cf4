/* Who called each function, and how often in each phase, from the exact counts of the direct calls. */
#pragma once

#include "analysis/code/source_position.h"
#include "analysis/tally/tally.h"

typedef struct {
    CtSourcePosition position;
    guint phase;
    double count;
} CtCallCount;

typedef struct CtCallCounts CtCallCounts;

/* `blocks` is a tally of the exact counts by phase. */
CtCallCounts *ct_call_counts_new(CtResult *result, const GPtrArray *blocks);
void ct_call_counts_free(CtCallCounts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtCallCounts, ct_call_counts_free)

/* CtCallCount, or NULL for none. Tail calls count. The parts of a function that share its name, such as its
 * parallel regions, share its callers. */
const GArray *ct_calls_to(const CtCallCounts *counts, CtId function);

/* Likewise, the program's calls through its PLT. Which function each reached is not known. */
const GArray *ct_calls_to_libraries(const CtCallCounts *counts);

/* Whether it lies in anything but an executable. */
bool ct_function_is_in_library(const CtResult *result, CtId function);
