/* Writes a region: its nodes in their order, and after them the detours, which are the edges that have code
 * of their own and cannot fall through. */
#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/sites.h"
#include "exact/runtime/plan/cycles.h"
#include "exact/runtime/x86_64/count.h"
#include "exact/runtime/x86_64/count_lanes.h"
#include "exact/runtime/x86_64/lookup.h"
#include "exact/runtime/x86_64/trace_code.h"
#include "exact/runtime/x86_64/translate.h"

enum {
    POSITION_LIMIT = 14 * CT_NODE_LIMIT,
    GROUP_LIMIT = 256, /* of masked instructions, whose counting could otherwise outgrow a translation */
    LOOP_ALIGNMENT = 32,
    OPPOSITE_CONDITION = 1,
    ALWAYS = -1,
    COLD_SHARE = 32,         /* of the hottest node, under which an edge charges the budget at every pass */
    CHARGES_IN_INTERVAL = 8, /* at least */
};

/* A jump to a node. */
typedef struct {
    uint8_t *end;
    uint16_t node;
} Jump;

typedef struct {
    const CtRegionNode *node;
    CtEdgeKind kind;
    uint8_t *jump_ends[2]; /* that lead to it, or NULL */
    CtPiece state;         /* for a failed check */
} Detour;

typedef struct {
    CtEmitter *out;
    const CtRegion *region;
    uint64_t hottest;
    size_t position_count;
    size_t jump_count;
    size_t detour_count;
    CtPosition positions[POSITION_LIMIT];
    uint8_t *starts[CT_NODE_LIMIT];
    Jump jumps[3 * CT_NODE_LIMIT];
    Detour detours[2 * CT_NODE_LIMIT];
    const CtLoopTrace *loops[CT_NODE_LIMIT]; /* by node, or NULL. Copies share theirs */
    CtLoopTrace planned_loops[CT_NODE_LIMIT];
} Writer;

static Writer *begin(const CtRegion *region)
{
    static Writer writer;
    memset(&writer, 0, offsetof(Writer, positions));
    writer.region = region;
    writer.out = ct_emit_begin();
    return writer.out ? &writer : NULL;
}

static unsigned add_position(Writer *w, CtPosition position)
{
    const CtPosition *last = &w->positions[w->position_count ? w->position_count - 1 : 0];
    if (w->position_count == 0 || last->address != position.address || last->block != position.block ||
        last->size != position.size || last->vertex != position.vertex || last->call != position.call)
        w->positions[w->position_count++] = position;
    return w->position_count - 1;
}

static unsigned position_in(Writer *w, const CtRegionNode *node, unsigned vertex)
{
    uint64_t address = node->first->address;
    return add_position(w, (CtPosition){address, node->block, ct_step_end(ct_node_last(node)) - address,
                                        vertex, ct_region_call(w->region, node->frame)});
}

/* The inlined call that a thread is in once it has taken the edge. */
static unsigned call_on(const Writer *w, const CtRegionNode *node, const CtRegionEdge *edge)
{
    if (edge->node != CT_NO_NODE)
        return ct_region_call(w->region, w->region->nodes[edge->node].frame);
    return ct_step_is_call(ct_node_last(node)) ? 0 : ct_region_call(w->region, edge->frame);
}

/* Code outside the region expects every call to be on the shadow stack. */
static void emit_departure(Writer *w)
{
    CtPosition position = w->positions[w->out->state.position];
    if (!position.call)
        return;
    ct_lookup_shadow_inlined(w->out, w->region->calls, position.call);
    position.call = 0;
    w->out->state.position = add_position(w, position);
}

static CtCounterPlan plan_of(const CtRegion *region)
{
    return (CtCounterPlan){region->vertices, region->vertex_count, region->counted, region->counted_count};
}

static unsigned position_on(Writer *w, const CtRegionNode *node, const CtRegionEdge *edge, unsigned vertex)
{
    uint32_t block = edge->node == CT_NO_NODE ? node->block : w->region->nodes[edge->node].block;
    return add_position(w, (CtPosition){edge->target, block, 0, vertex, call_on(w, node, edge)});
}

static void emit_count(Writer *w, const CtRegionEdge *edge, unsigned position, unsigned flags)
{
    /* Samples of every 256th pass could fall into step with the callers. */
    bool charges_every_pass = ct_control()->samples_paths || edge->frequency * COLD_SHARE < w->hottest;
    unsigned period = charges_every_pass ? 1 : CT_LONGEST_PERIOD;
    uint64_t size = edge->instructions < 0 ? -edge->instructions : edge->instructions;
    while (period > 1 && period * size * CHARGES_IN_INTERVAL > ct_control()->resolution)
        period /= 2;
    CtCounterPlan plan = plan_of(w->region);
    int32_t charge = ct_control()->samples_paths ? ct_cycle_weight(&plan, edge->counter) : edge->instructions;
    CtIncrement increment = {w->out->first_counter + edge->counter, charge, period, position, flags};
    if (edge->flags_are_dead)
        ct_count(w->out, &increment);
    else
        ct_count_keeping_flags(w->out, &increment);
}

/* Every loop has a guard, so no thread stays in a region that has been discarded. */
static void emit_jump(Writer *w, const CtRegionNode *node, CtEdgeKind kind, int condition)
{
    CtEmitter *out = w->out;
    const CtRegionEdge *edge = &node->edges[kind];
    if (edge->node == CT_NO_NODE && condition == ALWAYS) {
        emit_departure(w);
        ct_emit_link(out, CT_LINK_BRANCH, edge->target);
        return;
    }
    if (edge->node == CT_NO_NODE) {
        ct_emit_branch(out, condition, edge->target);
        return;
    }
    if (kind != CT_EDGE_ENTRY && w->region->nodes[edge->node].rank <= node->rank)
        ct_emit_guard(out);
    if (condition == ALWAYS)
        CT_EMIT(out, CT_OPCODE_JUMP, CT_LE32(0));
    else
        CT_EMIT(out, 0x0f, 0x80 | condition, CT_LE32(0));
    w->jumps[w->jump_count++] = (Jump){out->at, edge->node};
}

static void start_edge(Writer *w, const CtRegionNode *node, const CtRegionEdge *edge)
{
    unsigned vertex = edge->is_counted ? edge->from_vertex : edge->to_vertex;
    w->out->state = (CtPiece){.position = position_on(w, node, edge, vertex)};
}

/* The traced loop that the edge leads into from outside, or NULL. */
static const CtLoopTrace *loop_entered(const Writer *w, const CtRegionNode *node, CtEdgeKind kind)
{
    unsigned target = node->edges[kind].node;
    if (target == CT_NO_NODE || (kind == CT_EDGE_OTHER && w->region->nodes[target].first == node->first))
        return NULL;
    return w->loops[target];
}

/* The program is at the edge's target by now. */
static void emit_edge(Writer *w, const CtRegionNode *node, CtEdgeKind kind)
{
    const CtRegionEdge *edge = &node->edges[kind];
    start_edge(w, node, edge);
    if (edge->is_counted)
        emit_count(w, edge, position_on(w, node, edge, edge->to_vertex), 0);
    if (loop_entered(w, node, kind))
        ct_trace_enter_loop(w->out, loop_entered(w, node, kind));
    if (!edge->falls_through)
        emit_jump(w, node, kind, ALWAYS);
}

static void emit_entry(Writer *w, const CtRegionNode *node)
{
    uint64_t address = node->first->address;
    start_edge(w, node, &node->edges[CT_EDGE_ENTRY]);
    if (node->is_returned_to || ct_entry_find(address, CT_ENTRY_PAD))
        ct_lookup_pad(w->out, address);
    ct_emit_entry(w->out, CT_ENTRY_HOT, address)->block = node->block;
    emit_edge(w, node, CT_EDGE_ENTRY);
}

/* The edge that the branch itself takes is one that cannot fall through, and if possible has no counter. */
static CtEdgeKind branching_edge(const CtRegionNode *node)
{
    const CtRegionEdge *next = &node->edges[CT_EDGE_NEXT];
    const CtRegionEdge *taken = &node->edges[CT_EDGE_OTHER];
    if (next->falls_through || taken->falls_through)
        return next->falls_through ? CT_EDGE_OTHER : CT_EDGE_NEXT;
    if (next->is_counted != taken->is_counted)
        return next->is_counted ? CT_EDGE_OTHER : CT_EDGE_NEXT;
    return taken->frequency >= next->frequency ? CT_EDGE_OTHER : CT_EDGE_NEXT;
}

static void emit_branch(Writer *w, const CtRegionNode *node)
{
    CtEdgeKind branching = branching_edge(node);
    int condition =
        (ct_node_last(node)->shape.opcode & 0x0f) ^ (branching == CT_EDGE_NEXT ? OPPOSITE_CONDITION : 0);
    const CtRegionEdge *edge = &node->edges[branching];
    if (edge->is_counted || loop_entered(w, node, branching) ||
        (edge->node == CT_NO_NODE && call_on(w, node, edge))) {
        CT_EMIT(w->out, 0x0f, 0x80 | condition, CT_LE32(0));
        w->detours[w->detour_count++] = (Detour){node, branching, {w->out->at}};
    } else {
        emit_jump(w, node, branching, condition);
    }
    emit_edge(w, node, branching == CT_EDGE_NEXT ? CT_EDGE_OTHER : CT_EDGE_NEXT);
}

static void emit_instruction(Writer *w, const CtRegionNode *node, const CtDecoded *step)
{
    const uint8_t *code = (const uint8_t *)step->address;
    ct_count_lanes(w->out, code, step, node->block, false);
    ct_emit_instruction(w->out, code, step, step->shape.length);
}

static void emit_lookup(Writer *w, const CtRegionNode *node)
{
    const CtDecoded *step = ct_node_last(node);
    unsigned site = ct_site_of_block(node->block);
    emit_departure(w);
    ct_lookup_begin(w->out, (const uint8_t *)step->address, step);
    ct_lookup_end(w->out, step, node->block, ct_site(site)->is_switch ? CT_NO_SITE : site);
}

static void emit_failed_check(Writer *w, const Detour *detour)
{
    const CtRegionNode *node = detour->node;
    const CtRegionEdge *edge = &node->edges[CT_EDGE_OTHER];
    w->out->state = detour->state;
    ct_emit_restore(w->out, detour->state.spilled);
    if (edge->is_counted)
        emit_count(w, edge, position_in(w, node, edge->to_vertex), CT_PIECE_COUNTED);
    for (const CtDecoded *step = node->compared_at; step && step < ct_node_last(node); step++)
        emit_instruction(w, node, step);
    emit_lookup(w, node);
}

static void emit_comparison(Writer *w, const CtRegionNode *node)
{
    Detour *miss = &w->detours[w->detour_count++];
    *miss = (Detour){node, CT_EDGE_OTHER, .state = w->out->state};
    ct_lookup_compare(w->out, node->return_offset, node->edges[CT_EDGE_NEXT].target, miss->jump_ends);
}

/* An inlined call has a guard, so that a thread which waits in a region cannot enter a stale callee. */
static void emit_transfer(Writer *w, const CtRegionNode *node)
{
    CtEmitter *out = w->out;
    const CtDecoded *last = ct_node_last(node);
    const CtRegionEdge *next = &node->edges[CT_EDGE_NEXT];
    if (last->shape.kind == CT_SHAPE_BRANCH) {
        emit_branch(w, node);
        return;
    }
    if (!next->exists) {
        emit_lookup(w, node);
        return;
    }
    if (ct_step_is_indirect(last) && node->edges[CT_EDGE_OTHER].exists && !node->compared_at) {
        Detour *miss = &w->detours[w->detour_count++];
        *miss = (Detour){.node = node, .kind = CT_EDGE_OTHER};
        miss->jump_ends[0] =
            ct_lookup_check(out, (const uint8_t *)last->address, last, next->target, &miss->state);
    }
    if (ct_step_is_call(last) && next->node != CT_NO_NODE) {
        ct_emit_guard(out);
        ct_lookup_push_inlined(out, last, w->region->calls[call_on(w, node, next)].depth);
    } else if (ct_step_is_call(last)) {
        emit_departure(w);
        ct_lookup_push(out, last, ct_node_call_name(node));
    } else if (last->shape.kind == CT_SHAPE_RETURN) {
        ct_lookup_pop(out, last);
    }
    emit_edge(w, node, CT_EDGE_NEXT);
}

static void emit_block_count(Writer *w, const CtRegionNode *node)
{
    const CtRegionEdge *edge = &node->edges[CT_EDGE_BLOCK];
    emit_count(w, edge, position_in(w, node, edge->to_vertex), CT_PIECE_COUNTED);
}

static void emit_block(Writer *w, const CtRegionNode *node)
{
    CtEmitter *out = w->out;
    const CtRegionEdge *edge = &node->edges[CT_EDGE_BLOCK];
    if (node->is_aligned) /* as part of the edge that falls through to here, if one does */
        ct_emit_nops(out, -(uintptr_t)out->at % LOOP_ALIGNMENT);
    if (edge->is_counted)
        out->state = (CtPiece){.position = position_in(w, node, edge->from_vertex)};
    else
        out->state = (CtPiece){.position = position_in(w, node, edge->to_vertex), .flags = CT_PIECE_COUNTED};
    w->starts[node - w->region->nodes] = out->at;

    const CtDecoded *counted_at = !edge->is_counted ? NULL : node->counted_at ?: node->first;
    CtBlockTracer *tracer =
        ct_trace_begin_block((const uint8_t *)node->first->address, node->first, node->end, node->block, true,
                             w->loops[node - w->region->nodes]);
    for (const CtDecoded *step = node->first; step < node->end; step++) {
        const uint8_t *code = (const uint8_t *)step->address;
        if (step == counted_at)
            emit_block_count(w, node);
        if (step == node->compared_at)
            emit_comparison(w, node);
        ct_trace_before(out, tracer, code, step);
        if (step->shape.kind < CT_SHAPE_REPEAT)
            emit_instruction(w, node, step);
        else if (step->shape.kind == CT_SHAPE_REPEAT)
            ct_count_repeat(out, code, step, node->block + 1);
        ct_trace_after(out, tracer, step);
    }
    if (counted_at == node->end)
        emit_block_count(w, node);
}

static void emit_node(Writer *w, const CtRegionNode *node)
{
    const CtRegionEdge *entry = &node->edges[CT_EDGE_ENTRY];
    if (entry->falls_through)
        emit_entry(w, node);
    else if (entry->exists)
        w->detours[w->detour_count++] = (Detour){node, CT_EDGE_ENTRY};
    emit_block(w, node);
    emit_transfer(w, node);
}

static void emit_detour(Writer *w, const Detour *detour)
{
    if (detour->kind == CT_EDGE_ENTRY) {
        emit_entry(w, detour->node);
        return;
    }
    for (int i = 0; i < 2 && detour->jump_ends[i]; i++)
        ct_emit_aim(detour->jump_ends[i], w->out->at);
    if (ct_step_is_indirect(ct_node_last(detour->node)))
        emit_failed_check(w, detour);
    else
        emit_edge(w, detour->node, detour->kind);
}

static bool end(const Writer *w, const CtCounterPlan *plan, const CtDependencies *dependencies)
{
    size_t positions_size = w->position_count * sizeof(CtPosition);
    size_t vertices_size = plan->vertex_count * sizeof(CtVertex);
    size_t edges_size = plan->edge_count * sizeof(CtCountedEdge);
    size_t call_count = w->region ? w->region->call_count : 0;
    size_t calls_size = call_count * sizeof(CtInlinedCall);
    size_t size = sizeof(CtRegionRecord) + positions_size + vertices_size + edges_size + calls_size;
    CtRegionRecord *record = ct_emit_record(w->out, CT_JOURNAL_REGION, size, 0);
    if (!record)
        return false;
    *record = (CtRegionRecord){record->translation, w->position_count, plan->vertex_count, call_count};
    CtCounterPlan stored = ct_translation_plan(&record->translation);
    memcpy((void *)ct_region_positions(record), w->positions, positions_size);
    memcpy((void *)stored.vertices, plan->vertices, vertices_size);
    memcpy((void *)stored.edges, plan->edges, edges_size);
    if (call_count)
        memcpy((void *)ct_translation_calls(&record->translation), w->region->calls, calls_size);
    CtLinkMark first = ct_links_mark();
    ct_emit_end(w->out, &record->translation, dependencies);
    ct_links_redirect(first);
    return true;
}

static unsigned count_groups(const CtRegion *region)
{
    unsigned groups = 0;
    for (const CtRegionNode *node = region->nodes; node < region->nodes + region->node_count; node++)
        for (const CtDecoded *step = node->first; step < node->end; step++)
            groups += step->lanes.is_last;
    return groups;
}

static void plan_loops(Writer *w)
{
    const CtRegionNode *nodes = w->region->nodes;
    for (size_t i = 0; i < w->region->node_count; i++) {
        w->loops[i] = NULL;
        if (!ct_control()->caches.is_on || !ct_node_is_self_loop(&nodes[i]))
            continue;
        size_t original = 0;
        while (nodes[original].first != nodes[i].first)
            original++;
        if (original < i)
            w->loops[i] = w->loops[original];
        else if (ct_plan_loop_trace(nodes[i].first, nodes[i].end, nodes[i].block, &w->planned_loops[i]))
            w->loops[i] = &w->planned_loops[i];
    }
}

/* Tracing can make a region outgrow a translation. This leaves room for one more block, and the charges. */
static bool has_room(const CtEmitter *out)
{
    return !ct_control()->caches.is_on || (ct_emit_place(out) - out->host < CT_TRANSLATION_BYTES / 2 &&
                                           out->piece_count < CT_PIECE_LIMIT / 2);
}

bool ct_translate_region(const CtRegion *region)
{
    Writer *w = count_groups(region) <= GROUP_LIMIT ? begin(region) : NULL;
    if (!w)
        return false;
    for (const CtRegionNode *node = region->nodes; node < region->nodes + region->node_count; node++) {
        w->hottest = CT_MAX(w->hottest, ct_node_frequency(node));
        for (const CtRegionEdge *edge = node->edges; edge < node->edges + CT_EDGE_KINDS; edge++)
            if (edge->is_counted)
                ct_emit_counter(w->out, CT_COUNTS_EDGE, edge->instructions);
    }
    plan_loops(w);
    for (size_t i = 0; i < region->node_count && has_room(w->out); i++)
        emit_node(w, &region->nodes[region->layout[i]]);
    for (size_t i = 0; i < w->detour_count && has_room(w->out); i++)
        emit_detour(w, &w->detours[i]);
    if (!has_room(w->out))
        return false;
    ct_count_finish(w->out);
    for (size_t i = 0; i < w->jump_count; i++)
        ct_emit_aim(w->jumps[i].end, w->starts[w->jumps[i].node]);
    CtCounterPlan plan = plan_of(region);
    return end(w, &plan, &region->dependencies);
}

/* It is a region of no blocks, whose link follows whatever becomes of the code. */
bool ct_translate_pad(const CtCacheEntry *entry)
{
    Writer *w = begin(NULL);
    if (!w)
        return false;
    add_position(w, (CtPosition){entry->address, entry->block});
    ct_lookup_pad(w->out, entry->address);
    ct_emit_link(w->out, CT_LINK_BRANCH, entry->address);
    return end(w, &(CtCounterPlan){&(CtVertex){0}, 1, &(CtCountedEdge){0}, 0}, &(CtDependencies){0});
}
