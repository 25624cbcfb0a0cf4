/* Which ranks, and which of their code, the waiting is for.
 *
 * Where the same ranks or threads are always late, the cause is the code in which they spend longer than the
 * rest. That holds even if the waits are too short for wait-caused to follow. */
#pragma once

#include "analysis/parallel/code_name.h"
#include "analysis/parallel/wait_point.h"

typedef struct {
    GPtrArray
        *late; /* the processes that always are, in order; empty if none stands out, or there is only one */
    CtCodeName code; /* if some are late, its weight is how many nanoseconds longer each works than another */
    double explained; /* the waiting that `code` accounts for */
} CtCause;

void ct_cause_clear(CtCause *cause);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtCause, ct_cause_clear)

typedef struct CtCauseSums CtCauseSums;

CtCauseSums *ct_cause_sums_new(const CtSurvey *survey);
void ct_cause_sums_free(CtCauseSums *sums);
void ct_cause_sums_add(CtCauseSums *sums, const CtWaitPoint *point);
CtCause ct_cause_find(const CtCauseSums *sums);
