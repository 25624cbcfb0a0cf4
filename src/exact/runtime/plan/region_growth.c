/* A region grows along its hottest open edge until the rest are cold. A call is inlined on trial: the callee
 * grows in a frame of its own, and is taken out again if a usual path through it would leave the region.
 *
 * A short way from another region's entry to an indirect branch, such as an interpreter's dispatch, is copied
 * in the same manner. It then needs no counter of its own, and the processor predicts each copy apart.
 *
 * Frames are only a prediction. The stack holds the program's own return addresses, and an inlined return
 * checks its target, so a thread may leave the region anywhere. */
#include "exact/runtime/cache/cache.h"
#include "exact/runtime/cache/mappings.h"
#include "exact/runtime/cache/sites.h"
#include "exact/runtime/plan/heat.h"
#include "exact/runtime/plan/lanes.h"
#include "exact/runtime/plan/region.h"

enum {
    INLINED_STEPS = 100,
    INLINED_HOT_STEPS = 300, /* at a call that is about as hot as the root */
    THUNK_STEPS = 2,
    TAIL_STEPS = 24,
    /* An edge is cold under these shares of the root, of the threshold and of an inlined call. */
    ROOT_SHARE = 256,
    THRESHOLD_SHARE = 32,
    CALL_SHARE = 32,
    USUAL_SHARE = 8,
    LONG_LOOP = 16, /* trips */
};

typedef struct {
    uint64_t return_address; /* 0 for the outermost, and for a copied tail */
    uint64_t calls;
    uint64_t coldest; /* edge that is followed */
    size_t step_limit;
    uint16_t caller;
    uint16_t depth;
} Frame;

typedef struct {
    CtRegion *region;
    CtDiscover *discover;
    Frame frames[CT_NODE_LIMIT + 1];
    size_t frame_count;
} Growth;

static void open_edge(CtRegionNode *node, CtEdgeKind kind, uint64_t target, unsigned frame)
{
    node->edges[kind] = (CtRegionEdge){true, target, .node = CT_NO_NODE, .frame = frame, .is_open = true};
}

static void add_indirect_edges(const Growth *g, CtRegionNode *node)
{
    const Frame *frame = &g->frames[node->frame];
    node->edges[CT_EDGE_OTHER] = (CtRegionEdge){true, .node = CT_NO_NODE};
    node->taken = CT_CERTAIN;
    bool returns = ct_node_last(node)->shape.kind == CT_SHAPE_RETURN;
    uint64_t expected = returns ? frame->return_address : ct_heat_usual_target(node->block);
    if (!expected || !(returns || ct_site_find_pad(ct_site_of_block(node->block), expected)))
        return;
    open_edge(node, CT_EDGE_NEXT, expected, returns ? frame->caller : node->frame);
    node->taken = 0;
}

static void add_edges(const Growth *g, CtRegionNode *node, CtBlockHeat block)
{
    const CtDecoded *last = ct_node_last(node);
    if (ct_step_is_indirect(last)) {
        add_indirect_edges(g, node);
        return;
    }
    bool jumps = last->shape.kind == CT_SHAPE_JUMP || last->shape.kind == CT_SHAPE_CALL;
    open_edge(node, CT_EDGE_NEXT, jumps ? last->target : ct_step_end(last), node->frame);
    if (last->shape.kind == CT_SHAPE_BRANCH) {
        open_edge(node, CT_EDGE_OTHER, last->target, node->frame);
        node->taken = node->guessed_taken = ct_heat_guess_taken(block, last, g->discover);
    }
}

/* Its fragment has not been discarded, so the bytes are still those that were decoded then. */
static void decode_block(CtRegion *region, uint64_t address, size_t count)
{
    uint64_t start = address;
    uint64_t readable_end = ct_code_mapping_at(address)->end;
    if (ct_code_mapping_at(readable_end))
        readable_end += CT_LONGEST_INSTRUCTION;
    for (size_t i = 0; i < count; i++) {
        CtDecoded *step = &region->steps[region->step_count++];
        *step = (CtDecoded){.address = address};
        ct_decode((const uint8_t *)address, readable_end - address, &region->dependencies, step);
        address = ct_step_end(step);
    }
    ct_dependencies_add(&region->dependencies, start, address);
    CtDecoded *end = region->steps + region->step_count;
    ct_plan_lanes((const uint8_t *)start, end - count, end, &region->dependencies);
}

static bool has_room(const Growth *g, unsigned frame, size_t nodes, size_t steps)
{
    return g->region->node_count + nodes <= CT_NODE_LIMIT &&
           g->region->step_count + steps <= g->frames[frame].step_limit;
}

/* Gives its number, or CT_NO_NODE. `inflow` is how often it is known to be reached. */
static unsigned add_node(Growth *g, uint64_t address, unsigned frame, uint64_t inflow)
{
    CtRegion *region = g->region;
    CtBlockHeat block = ct_heat_at(address, g->discover);
    if (block.number == CT_NO_BLOCK)
        return CT_NO_NODE;
    size_t length = ct_cache_counters()[block.number].instructions;
    if (!has_room(g, frame, 1, length))
        return CT_NO_NODE;
    unsigned number = region->node_count++;
    CtRegionNode *node = &region->nodes[number];
    const CtDecoded *first = region->steps + region->step_count;
    *node = (CtRegionNode){block.number, first, first + length, frame};
    node->edges[CT_EDGE_BLOCK] = (CtRegionEdge){true, address, .node = number};
    decode_block(region, address, length);
    add_edges(g, node, block);
    uint64_t frequency = ct_node_is_self_loop(node) ? inflow * ct_trips_of_share(node->taken) : inflow;
    ct_node_set_frequency(node, frame == CT_OUTERMOST ? CT_MAX(frequency, block.count) : frequency);
    if (ct_node_is_self_loop(node)) {
        node->edges[CT_EDGE_OTHER].node = number;
        node->edges[CT_EDGE_OTHER].is_open = false;
        ct_region_unroll_block(region, number, g->frames[frame].step_limit);
    }
    return number;
}

static unsigned find_node(const CtRegion *region, uint64_t address, unsigned frame)
{
    for (unsigned i = 0; i < region->node_count; i++)
        if (region->nodes[i].edges[CT_EDGE_BLOCK].target == address && region->nodes[i].frame == frame)
            return i;
    return CT_NO_NODE;
}

/* A loop that the limit cut in two would go back and forth between regions. */
static bool is_loop_past_half(const Growth *g, uint64_t address, uint64_t inflow)
{
    return !has_room(g, CT_OUTERMOST, CT_NODE_LIMIT / 2, CT_REGION_STEP_LIMIT / 2) &&
           ct_heat_at(address, g->discover).count > CT_MAX(LONG_LOOP * inflow, ct_heat_threshold());
}

static bool is_tail(const Growth *g, unsigned frame)
{
    return frame != CT_OUTERMOST && !g->frames[frame].return_address;
}

static unsigned reach(Growth *g, uint64_t address, unsigned frame, uint64_t inflow)
{
    unsigned node = find_node(g->region, address, frame);
    if (node == CT_NO_NODE && is_tail(g, frame))
        node = find_node(g->region, address, CT_OUTERMOST);
    if (node != CT_NO_NODE || inflow < g->frames[frame].coldest)
        return node;
    if (frame == CT_OUTERMOST &&
        (ct_entry_find(address, CT_ENTRY_HOT) || is_loop_past_half(g, address, inflow)))
        return CT_NO_NODE;
    return add_node(g, address, frame, inflow);
}

static bool grow(Growth *g, unsigned frame, size_t first_node);

/* How large the region was before a trial. */
typedef struct {
    size_t nodes, steps, frames;
} Checkpoint;

static Checkpoint checkpoint_of(const Growth *g)
{
    return (Checkpoint){g->region->node_count, g->region->step_count, g->frame_count};
}

static void roll_back(Growth *g, Checkpoint checkpoint)
{
    g->region->node_count = checkpoint.nodes;
    g->region->step_count = checkpoint.steps;
    g->frame_count = checkpoint.frames;
}

/* Grows a new frame along the edge. False if it is not worth keeping. */
static bool try_frame(Growth *g, CtRegionEdge *edge, uint64_t return_address, size_t steps)
{
    const Frame *caller = &g->frames[edge->frame];
    unsigned frame = g->frame_count++;
    g->frames[frame] = (Frame){
        .return_address = return_address,
        .calls = edge->frequency,
        .coldest = CT_MAX(edge->frequency / CALL_SHARE, caller->coldest),
        .step_limit = CT_MIN(g->region->step_count + steps, caller->step_limit),
        .caller = edge->frame,
        .depth = caller->depth + 1,
    };
    edge->node = add_node(g, edge->target, frame, edge->frequency);
    return edge->node != CT_NO_NODE && grow(g, frame, edge->node);
}

static bool is_thunk(const CtRegionNode *node)
{
    CtShapeKind kind = ct_node_last(node)->shape.kind;
    return (kind == CT_SHAPE_JUMP || kind == CT_SHAPE_JUMP_INDIRECT) &&
           node->end - node->first <= THUNK_STEPS;
}

/* Whether the whole callee was inlined. If not, a thunk that only jumps on still is. */
static bool inline_call(Growth *g, CtRegionNode *call)
{
    CtRegionEdge *edge = &call->edges[CT_EDGE_NEXT];
    if (g->frames[call->frame].depth == CT_DEEPEST_INLINING ||
        edge->frequency < g->frames[call->frame].coldest)
        return false;
    Checkpoint kept = checkpoint_of(g);
    bool is_hot = 2 * edge->frequency >= g->frames[CT_OUTERMOST].calls;
    size_t steps = is_hot ? INLINED_HOT_STEPS : INLINED_STEPS;
    if (try_frame(g, edge, ct_step_end(ct_node_last(call)), steps))
        return true;
    CtRegionNode *callee = edge->node == CT_NO_NODE ? NULL : &g->region->nodes[edge->node];
    if (callee && is_thunk(callee)) {
        callee->edges[CT_EDGE_NEXT].node = CT_NO_NODE;
        callee->edges[CT_EDGE_NEXT].is_open = false;
        kept = (Checkpoint){kept.nodes + 1, kept.steps + (callee->end - callee->first), kept.frames + 1};
    } else {
        edge->node = CT_NO_NODE;
    }
    roll_back(g, kept);
    return false;
}

static void copy_tail(Growth *g, CtRegionEdge *edge)
{
    Checkpoint kept = checkpoint_of(g);
    if (try_frame(g, edge, 0, TAIL_STEPS))
        return;
    edge->node = CT_NO_NODE;
    roll_back(g, kept);
}

static bool is_usual(const Frame *frame, uint64_t frequency)
{
    return frequency * USUAL_SHARE >= frame->calls;
}

/* Of all the edges that lead where this one does. */
static uint64_t inflow_of(const CtRegion *region, const CtRegionEdge *one)
{
    uint64_t inflow = 0;
    for (const CtRegionNode *node = region->nodes; node < region->nodes + region->node_count; node++)
        for (const CtRegionEdge *edge = &node->edges[CT_EDGE_NEXT]; edge <= &node->edges[CT_EDGE_OTHER];
             edge++)
            inflow += edge->target == one->target && edge->frame == one->frame ? edge->frequency : 0;
    return inflow;
}

/* Whether threads that take the edge stay in the region. */
static bool follow(Growth *g, CtRegionNode *node, CtRegionEdge *edge)
{
    edge->is_open = false;
    if (ct_step_is_call(ct_node_last(node)))
        return inline_call(g, node);
    edge->node = reach(g, edge->target, edge->frame, inflow_of(g->region, edge));
    if (edge->node == CT_NO_NODE && edge->frame == CT_OUTERMOST &&
        is_usual(&g->frames[CT_OUTERMOST], edge->frequency) && ct_entry_find(edge->target, CT_ENTRY_HOT))
        copy_tail(g, edge);
    return edge->node != CT_NO_NODE;
}

/* The code after a call that is not inlined is entered from outside. */
static void add_continuation(Growth *g, const CtRegionNode *call)
{
    uint64_t address = ct_step_end(ct_node_last(call));
    if (call->frame != CT_OUTERMOST || !ct_step_is_call(ct_node_last(call)) ||
        ct_entry_find(address, CT_ENTRY_HOT))
        return;
    uint64_t returns = CT_MIN(ct_heat_at(address, g->discover).count, ct_node_frequency(call));
    unsigned node = reach(g, address, CT_OUTERMOST, returns);
    if (node != CT_NO_NODE)
        g->region->nodes[node].is_returned_to = true;
}

static CtRegionEdge *hottest_open_edge(CtRegion *region, unsigned frame, size_t first_node,
                                       CtRegionNode **owner)
{
    CtRegionEdge *hottest = NULL;
    for (CtRegionNode *node = region->nodes + first_node; node < region->nodes + region->node_count; node++) {
        for (CtRegionEdge *edge = &node->edges[CT_EDGE_NEXT]; edge <= &node->edges[CT_EDGE_OTHER]; edge++) {
            if (edge->is_open && edge->frame == frame && (!hottest || edge->frequency > hottest->frequency)) {
                hottest = edge;
                *owner = node;
            }
        }
    }
    return hottest;
}

/* Whether an inlined node does away with the point of inlining. */
static bool spoils(const Frame *frame, const CtRegionNode *node)
{
    if (!node->edges[CT_EDGE_NEXT].exists)
        return (frame->return_address || ct_step_is_call(ct_node_last(node))) &&
               is_usual(frame, ct_node_frequency(node));
    return ct_node_is_self_loop(node) && ct_trips_of_share(node->taken) > 4 * LONG_LOOP &&
           is_usual(frame, ct_node_frequency(node));
}

/* False if an inlined frame is not worth keeping. */
static bool grow(Growth *g, unsigned frame, size_t first_node)
{
    CtRegion *region = g->region;
    for (size_t checked = first_node;;) {
        for (; checked < region->node_count; checked++) {
            const CtRegionNode *node = &region->nodes[checked];
            if (frame != CT_OUTERMOST && spoils(&g->frames[frame], node))
                return false;
            if (!node->edges[CT_EDGE_NEXT].exists)
                add_continuation(g, node);
        }
        CtRegionNode *node = NULL;
        CtRegionEdge *edge = hottest_open_edge(region, frame, first_node, &node);
        if (!edge)
            return true;
        if (follow(g, node, edge))
            continue;
        if (frame != CT_OUTERMOST && is_usual(&g->frames[frame], edge->frequency))
            return false;
        add_continuation(g, node);
    }
}

/* An inlined block keeps the heat that its other callers gave it. */
static void take_heat(const CtRegionNode *node)
{
    CtHeat *heat = ct_heat_of(node->block);
    heat->count =
        node->frame == CT_OUTERMOST ? 0 : heat->count - CT_MIN(heat->count, ct_node_frequency(node));
    if (!heat->was_promoted)
        heat->taken = node->guessed_taken;
    heat->was_promoted = true;
}

bool ct_region_grow(uint64_t address, CtDiscover *discover, CtRegion *region)
{
    static Growth growth;
    growth.region = region;
    growth.discover = discover;
    growth.frame_count = 1;
    region->node_count = region->step_count = region->dependencies.count = 0;
    uint64_t count = ct_heat_at(address, discover).count;
    uint64_t coldest = CT_MAX(count / ROOT_SHARE, ct_heat_threshold() / THRESHOLD_SHARE);
    growth.frames[CT_OUTERMOST] = (Frame){0, count, CT_MAX(coldest, 1), CT_REGION_STEP_LIMIT};
    if (add_node(&growth, address, CT_OUTERMOST, 0) == CT_NO_NODE)
        return false;
    grow(&growth, CT_OUTERMOST, 0);
    ct_region_add_entries(region);
    for (size_t i = 0; i < region->node_count; i++)
        take_heat(&region->nodes[i]);
    return true;
}
