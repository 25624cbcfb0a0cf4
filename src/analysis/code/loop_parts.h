/* Tells apart the body, peel and remainder that a compiler made of one loop. */
#pragma once

#include "analysis/code/function_loops.h"

/* Sets each block's part and each loop's `vector_bits`. It also gives a loop the blocks between its parts,
 * and those of a remainder that was unrolled. */
void ct_find_loop_parts(CtResult *result, CtFunctionLoops *loops);
