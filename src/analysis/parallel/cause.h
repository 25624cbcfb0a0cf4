/* Which ranks, and which of their code, the waiting is for.
 *
 * wait-caused shows what a late rank ran at the end of each step, which need not be what made it late. So
 * where the same ranks are always late, the cause is the code in which they spend longer than the rest. */
#pragma once

#include "analysis/parallel/wait_point.h"

typedef struct {
    GPtrArray *late;  /* the processes that always are, in order; empty if none stands out */
    char *code;       /* "radiate", or "advect (40%) and diffuse (30%)"; NULL if it is spread thinly */
    bool is_one_name; /* then `excess` is of that function, and otherwise of all code */
    double excess;    /* the nanoseconds that a late process works longer than another, on average */
    char *meanwhile;  /* the function with most of wait-caused, if there is one and it is not `code` */
} CtCause;

void ct_cause_clear(CtCause *cause);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtCause, ct_cause_clear)

typedef struct CtCauseSums CtCauseSums;

CtCauseSums *ct_cause_sums_new(const CtSurvey *survey);
void ct_cause_sums_free(CtCauseSums *sums);
void ct_cause_sums_add(CtCauseSums *sums, const CtWaitPoint *point);
CtCause ct_cause_find(const CtCauseSums *sums);
