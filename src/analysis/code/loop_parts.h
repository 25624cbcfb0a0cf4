/* Tells apart the body, peel and remainder that a compiler made of one loop. */
#pragma once

#include "analysis/code/function_loops.h"

/* Sets each block's part. It also gives a loop the blocks between its parts, and those of a remainder that
 * was unrolled. */
void ct_find_loop_parts(CtResult *result, CtFunctionLoops *loops);

/* The width of the vectors that the instruction computes or stores; 0 for the packed copies and sign masks
 * that scalar code has too. */
static inline unsigned ct_vector_bits_used(const CtWork *work)
{
    bool uses =
        work->flops || work->operation == CT_OPERATION_ARITHMETIC || work->store_bytes > sizeof(double);
    return uses ? ct_class_bits(work->class) : 0;
}
