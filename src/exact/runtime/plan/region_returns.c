/* An inlined return goes where it is expected to if the stack pointer is back where the call left it, and
 * nothing on any path between the two can have stored to the return address. Offsets are of the stack
 * pointer, from that at the outermost inlined call. */
#include "exact/runtime/plan/region.h"

#define UNREACHED INT64_MAX

typedef struct {
    int64_t slot; /* the offset of its return address */
    uint16_t caller;
    bool is_inlined;
    bool is_doubtful;
} Frame;

typedef struct {
    Frame frames[CT_NODE_LIMIT + 1];
    int64_t offsets[CT_NODE_LIMIT]; /* at the start of each node */
} Proof;

/* What may reach a callee's return address may reach its callers' too. */
static void doubt(Proof *proof, unsigned frame)
{
    for (; proof->frames[frame].is_inlined; frame = proof->frames[frame].caller)
        proof->frames[frame].is_doubtful = true;
}

static bool effect_of(const CtDecoded *step, CtStackEffect *effect)
{
    return ct_shape_stack_effect((const uint8_t *)step->address, &step->shape, effect);
}

/* Gives the offset before its closing branch. */
static int64_t walk_block(Proof *proof, const CtRegionNode *node, int64_t offset)
{
    for (const CtDecoded *step = node->first; step < node->end && step->shape.kind <= CT_SHAPE_REPEAT;
         step++) {
        CtStackEffect effect;
        if (!effect_of(step, &effect) ||
            (effect.stores && offset + effect.stored_end > proof->frames[node->frame].slot))
            doubt(proof, node->frame);
        offset += effect.moved;
    }
    return offset;
}

static void walk_node(Proof *proof, const CtRegion *region, unsigned number)
{
    const CtRegionNode *node = &region->nodes[number];
    const Frame *frame = &proof->frames[node->frame];
    const CtDecoded *last = ct_node_last(node);
    int64_t offset = frame->is_inlined ? walk_block(proof, node, proof->offsets[number]) : 0;
    unsigned callee = ct_step_is_call(last) ? node->edges[CT_EDGE_NEXT].node : CT_NO_NODE;
    if (node->edges[CT_EDGE_NEXT].exists && callee != CT_NO_NODE) {
        if (offset > frame->slot)
            doubt(proof, node->frame);
        offset -= sizeof(uint64_t);
        proof->frames[region->nodes[callee].frame] = (Frame){offset, node->frame, true};
    } else if (last->shape.kind == CT_SHAPE_RETURN) {
        if (offset != frame->slot)
            doubt(proof, node->frame);
        offset += sizeof(uint64_t) + last->shape.immediate;
    }
    for (const CtRegionEdge *edge = &node->edges[CT_EDGE_NEXT]; edge <= &node->edges[CT_EDGE_OTHER]; edge++) {
        if (!edge->exists || edge->node == CT_NO_NODE)
            continue;
        if (proof->offsets[edge->node] == UNREACHED)
            proof->offsets[edge->node] = offset;
        else if (proof->offsets[edge->node] != offset)
            doubt(proof, region->nodes[edge->node].frame);
    }
}

/* A comparison is cheaper than a check that keeps the flags. It can be made before the last instruction that
 * replaces them, if nothing is stored from there on. */
static void place_comparison(CtRegionNode *node)
{
    int64_t moved = 0;
    for (const CtDecoded *step = ct_node_last(node); step-- > node->first;) {
        CtStackEffect effect;
        if (!effect_of(step, &effect) || effect.stores)
            return;
        moved += effect.moved;
        if (moved < 0 || moved > INT32_MAX / 2)
            return;
        if (step->shape.all_flags_use == CT_FLAGS_REPLACED) {
            node->compared_at = step;
            node->return_offset = moved;
            return;
        }
    }
}

void ct_region_prove_returns(CtRegion *region)
{
    static Proof proof;
    for (size_t i = 0; i < region->node_count; i++) {
        proof.frames[region->nodes[i].frame] = (Frame){0};
        proof.offsets[i] = UNREACHED;
    }
    proof.frames[0] = (Frame){0};
    /* Each node comes after the one from which it was found. */
    for (size_t i = 0; i < region->node_count; i++)
        walk_node(&proof, region, i);
    for (CtRegionNode *node = region->nodes; node < region->nodes + region->node_count; node++) {
        if (ct_node_last(node)->shape.kind != CT_SHAPE_RETURN || !node->edges[CT_EDGE_NEXT].exists)
            continue;
        if (proof.frames[node->frame].is_doubtful)
            place_comparison(node);
        else
            node->edges[CT_EDGE_OTHER].exists = false;
    }
}
