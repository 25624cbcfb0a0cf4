/* Divides each function of an exact run into its outermost loops and the rest, and counts their instructions.
 */
#pragma once

#include "analysis/calls/transfers.h"

#define CT_WHOLE_FUNCTION G_MAXUINT32

typedef struct {
    GArray *loops;
    double *in_function; /* by function */
    double *outside_loops;
    double instructions; /* of the run */
} CtFunctionParts;

CtFunctionParts ct_function_parts(const CtTransfers *transfers, CtId function_count);
void ct_function_parts_clear(CtFunctionParts *parts);

/* The number of the loop, from 1, or 0 outside any. */
uint32_t ct_function_parts_find(const CtFunctionParts *parts, const CtLocation *place);

/* `part` may also be CT_WHOLE_FUNCTION. */
double ct_function_parts_instructions(const CtFunctionParts *parts, CtId function, uint32_t part);
