/* The control-flow graph of one function. Instructions go by their index in its CtCode. */
#pragma once

#include "analysis/code/code.h"

/* Instructions that run one after another. A call does not end a block. */
typedef struct {
    int first;
    int last;
    bool is_dead; /* padding that nothing leads to */
} CtBasicBlock;

/* A direct jump or branch that stays in the function. */
typedef struct {
    int target;
    int source;
} CtJump;

typedef struct {
    const CtCode *code;
    CtBasicBlock *blocks; /* by address */
    int block_count;
    int *block_of;          /* for each instruction */
    GArray *jumps;          /* CtJump, by target */
    GArray *computed_jumps; /* int: through a register or memory, to anywhere */
    GArray *exits;          /* int: returns, and direct jumps and branches that leave the function */
} CtFlowGraph;

/* `code` must outlive it. */
CtFlowGraph *ct_flow_graph_new(const CtCode *code);
void ct_flow_graph_free(CtFlowGraph *graph);

/* The jumps that land on an instruction, and how many they are. */
const CtJump *ct_flow_jumps_to(const CtFlowGraph *graph, int index, int *count);

/* Whether control can reach an instruction from the one above it, if need be by way of a call. */
bool ct_flow_falls_into(const CtFlowGraph *graph, int index);

/* Where a direct jump or branch lands within the function, or CT_CODE_NOWHERE. */
int ct_flow_target(const CtCode *code, int index);

/* Both set `blocks` (int) to a block's neighbours by direct jumps and by falling through. */
void ct_flow_successors(const CtFlowGraph *graph, int block, GArray *blocks);
void ct_flow_predecessors(const CtFlowGraph *graph, int block, GArray *blocks);
