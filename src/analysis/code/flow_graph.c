#include "analysis/code/flow_graph.h"

#include "base/order.h"

static bool is_jump(const CtInstruction *instruction)
{
    return instruction->flow == CT_FLOW_JUMP || instruction->flow == CT_FLOW_BRANCH;
}

static bool can_continue(const CtInstruction *instruction)
{
    return instruction->flow == CT_FLOW_NEXT || instruction->flow == CT_FLOW_BRANCH ||
           instruction->flow == CT_FLOW_CALL;
}

int ct_flow_target(const CtCode *code, int index)
{
    const CtInstruction *instruction = &code->instructions[index];
    if (!is_jump(instruction) || instruction->operand_kind != CT_OPERAND_TARGET)
        return CT_CODE_NOWHERE;
    return ct_code_containing(code, instruction->operand); /* some jumps skip a lock prefix */
}

static int compare_jumps(const void *left, const void *right)
{
    const CtJump *a = left, *b = right;
    return a->target != b->target ? a->target - b->target : a->source - b->source;
}

static void find_jumps(CtFlowGraph *graph, bool *is_target)
{
    const CtCode *code = graph->code;
    for (int i = 0; i < code->count; i++) {
        const CtInstruction *instruction = &code->instructions[i];
        if (!is_jump(instruction) && instruction->flow != CT_FLOW_RETURN)
            continue;
        CtJump jump = {.target = ct_flow_target(code, i), .source = i};
        if (jump.target != CT_CODE_NOWHERE) {
            g_array_append_val(graph->jumps, jump);
            is_target[jump.target] = true;
        } else if (is_jump(instruction) && instruction->operand_kind != CT_OPERAND_TARGET) {
            g_array_append_val(graph->computed_jumps, i);
        } else {
            g_array_append_val(graph->exits, i);
        }
    }
    g_array_sort(graph->jumps, compare_jumps);
}

/* For an instruction that nothing jumps to. */
static bool continues_block(const CtBasicBlock *block, const CtInstruction *instruction, bool is_dead)
{
    if (block->is_dead)
        return is_dead;
    return can_continue(instruction - 1) && !is_jump(instruction - 1);
}

static void find_blocks(CtFlowGraph *graph, const bool *is_target)
{
    const CtCode *code = graph->code;
    GArray *blocks = g_array_new(false, false, sizeof(CtBasicBlock));
    CtBasicBlock *block = NULL;
    for (int i = 0; i < code->count; i++) {
        const CtInstruction *instruction = &code->instructions[i];
        bool is_fallen_into = !block || (!block->is_dead && can_continue(instruction - 1));
        bool is_dead = instruction->padding && !is_target[i] && !is_fallen_into;
        if (!block || is_target[i] || !continues_block(block, instruction, is_dead)) {
            CtBasicBlock next = {.first = i, .is_dead = is_dead};
            g_array_append_val(blocks, next);
            block = &g_array_index(blocks, CtBasicBlock, blocks->len - 1);
        }
        block->last = i;
        graph->block_of[i] = blocks->len - 1;
    }
    graph->block_count = blocks->len;
    graph->blocks = (CtBasicBlock *)g_array_free(blocks, false);
}

CtFlowGraph *ct_flow_graph_new(const CtCode *code)
{
    CtFlowGraph *graph = g_new(CtFlowGraph, 1);
    *graph = (CtFlowGraph){
        .code = code,
        .block_of = g_new(int, code->count),
        .jumps = g_array_new(false, false, sizeof(CtJump)),
        .computed_jumps = g_array_new(false, false, sizeof(int)),
        .exits = g_array_new(false, false, sizeof(int)),
    };
    g_autofree bool *is_target = g_new0(bool, code->count);
    find_jumps(graph, is_target);
    find_blocks(graph, is_target);
    return graph;
}

void ct_flow_graph_free(CtFlowGraph *graph)
{
    if (!graph)
        return;
    g_free(graph->blocks);
    g_free(graph->block_of);
    g_array_unref(graph->jumps);
    g_array_unref(graph->computed_jumps);
    g_array_unref(graph->exits);
    g_free(graph);
}

const CtJump *ct_flow_jumps_to(const CtFlowGraph *graph, int index, int *count)
{
    const CtJump *jumps = (const CtJump *)graph->jumps->data;
    int total = graph->jumps->len;
    int low = CT_PARTITION_POINT(i, total, jumps[i].target < index);
    *count = 0;
    while (low + *count < total && jumps[low + *count].target == index)
        ++*count;
    return *count > 0 ? jumps + low : NULL;
}

bool ct_flow_falls_into(const CtFlowGraph *graph, int index)
{
    return index > 0 && can_continue(&graph->code->instructions[index - 1]) &&
           !graph->blocks[graph->block_of[index - 1]].is_dead;
}

void ct_flow_successors(const CtFlowGraph *graph, int block, GArray *blocks)
{
    int last = graph->blocks[block].last, target = ct_flow_target(graph->code, last);
    g_array_set_size(blocks, 0);
    if (target != CT_CODE_NOWHERE)
        g_array_append_val(blocks, graph->block_of[target]);
    if (last + 1 < graph->code->count && ct_flow_falls_into(graph, last + 1))
        g_array_append_val(blocks, graph->block_of[last + 1]);
}

void ct_flow_predecessors(const CtFlowGraph *graph, int block, GArray *blocks)
{
    int first = graph->blocks[block].first, count;
    const CtJump *jumps = ct_flow_jumps_to(graph, first, &count);
    g_array_set_size(blocks, 0);
    for (int i = 0; i < count; i++)
        g_array_append_val(blocks, graph->block_of[jumps[i].source]);
    if (ct_flow_falls_into(graph, first))
        g_array_append_val(blocks, graph->block_of[first - 1]);
}
