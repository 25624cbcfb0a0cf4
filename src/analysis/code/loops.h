/* Finds a function's loops in its control-flow graph. A jump backwards is not enough to go by: compilers put
 * rare blocks at the end, from where they jump back. */
#pragma once

#include "analysis/code/flow_graph.h"

/* For each block, the block at the head of the innermost loop that it is in, or CT_CODE_NOWHERE. The caller
 * frees the array. */
int *ct_loop_heads(const CtFlowGraph *graph);
