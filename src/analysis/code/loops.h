/* Finds the loops that the compiler made, in a function's control-flow graph. A jump backwards is not enough
 * to go by: compilers put rare blocks at the end, from where they jump back. */
#pragma once

#include "analysis/code/flow_graph.h"

typedef struct {
    int head;   /* the block that each pass starts with */
    int parent; /* a later loop, or CT_CODE_NOWHERE */
    bool has_children;
    bool starts_at_table; /* passes start wherever a jump table leads, and `head` only jumps through it */
} CtCompiledLoop;

typedef struct {
    CtCompiledLoop *loops;
    int count;
    int *loop_of; /* for each block, its innermost loop or CT_CODE_NOWHERE */
} CtLoopForest;

CtLoopForest *ct_loop_forest_new(const CtFlowGraph *graph);
void ct_loop_forest_free(CtLoopForest *forest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtLoopForest, ct_loop_forest_free)

/* Whether the block is in the loop, or in one inside it. */
bool ct_loop_forest_holds(const CtLoopForest *forest, int loop, int block);

/* Whether an edge leads from the block to one outside the loop. */
bool ct_loop_forest_is_left_at(const CtLoopForest *forest, const CtFlowGraph *graph, int loop, int block);
