/* What a query's columns do not say of each row: the widths of its arithmetic, and how many threads ran it at
 * once. */
#pragma once

#include "analysis/query.h"
#include "result/ceilings.h"

typedef struct {
    double flops[CT_CEILING_L1];   /* with every lane active */
    double unfused[CT_CEILING_L1]; /* those of them that no fused multiply-add did */
    double all_flops;              /* those without a ceiling too */
    double instructions;
    double spinning;
    double threads; /* in a run that is no rank */
    double threads_of_ranks;
} CtRowArithmetic;

typedef struct CtArithmetic CtArithmetic;

CtArithmetic *ct_arithmetic_new(void);
void ct_arithmetic_free(CtArithmetic *arithmetic);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtArithmetic, ct_arithmetic_free)

/* For the query. */
const CtQueryObserver *ct_arithmetic_observer(CtArithmetic *arithmetic);

/* After it. NULL for a row in which no instruction was counted. */
const CtRowArithmetic *ct_arithmetic_of(CtArithmetic *arithmetic, const CtRow *row);

/* On each host. */
double ct_arithmetic_threads(const CtArithmetic *arithmetic, const CtRowArithmetic *row);
