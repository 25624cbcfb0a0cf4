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

/* It serves all the results that share the code of `result`, one run at a time. */
CtCallCounts *ct_call_counts_new(CtResult *result);
void ct_call_counts_free(CtCallCounts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtCallCounts, ct_call_counts_free)

/* The calls that a block of an executable makes, as a number for ct_call_counts_add; 0 if it makes none. */
guint ct_call_counts_find_sites(CtCallCounts *counts, CtResult *result, CtId location, uint32_t extent);
void ct_call_counts_add(CtCallCounts *counts, guint sites, guint phase, double executions);

/* Makes what has been added since the last call the counts that the questions below are about. */
void ct_call_counts_end_run(CtCallCounts *counts);

/* CtCallCount. Tail calls count. The parts of a function that share its name, such as its
 * parallel regions, share its callers. */
const GArray *ct_calls_to(const CtCallCounts *counts, CtId function);

/* Likewise, the program's calls through its PLT. Which function each reached is not known. */
const GArray *ct_calls_to_libraries(const CtCallCounts *counts);

/* Whether it lies in anything but an executable. */
bool ct_function_is_in_library(const CtResult *result, CtId function);
