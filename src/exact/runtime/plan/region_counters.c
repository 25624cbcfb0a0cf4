/* Kruskal's method finds the spanning tree whose edges would cost most to count, and the rest get counters.
 * counter_plan.h says how the counts follow. Until it is merged with others, a vertex is the outside, or the
 * start or the end of a node. */
#include "exact/runtime/base/pool.h"
#include "exact/runtime/base/sort.h"
#include "exact/runtime/plan/region.h"

enum {
    POINT_LIMIT = 2 * CT_NODE_LIMIT + 1,
    UNNUMBERED = UINT16_MAX,
    /* What a count costs. */
    PLAIN_COST = 2,
    DETOUR_COST = 2,
    KEEPING_FLAGS_COST = 5,
};

_Static_assert(POINT_LIMIT <= (int)CT_VERTEX_LIMIT, "the recorder would refuse the plan");
_Static_assert(CT_EDGE_KINDS *CT_NODE_LIMIT <= (int)CT_COUNTED_EDGE_LIMIT, "and likewise");

/* Disjoint sets of points. */
typedef struct {
    uint16_t parents[POINT_LIMIT];
} Sets;

static void init_sets(Sets *sets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sets->parents[i] = i;
}

static unsigned find(Sets *sets, unsigned point)
{
    while (sets->parents[point] != point)
        point = sets->parents[point] = sets->parents[sets->parents[point]];
    return point;
}

/* False if they were in one set already. */
static bool unite(Sets *sets, unsigned a, unsigned b)
{
    a = find(sets, a);
    b = find(sets, b);
    sets->parents[a] = b;
    return a != b;
}

static unsigned start_of(unsigned node)
{
    return node == CT_NO_NODE ? CT_OUTSIDE : 2 * node + 1;
}

static unsigned source_of(unsigned number)
{
    CtEdgeKind kind = number % CT_EDGE_KINDS;
    if (kind == CT_EDGE_ENTRY)
        return CT_OUTSIDE;
    return start_of(number / CT_EDGE_KINDS) + (kind != CT_EDGE_BLOCK);
}

static unsigned target_of(CtRegion *region, unsigned number)
{
    return start_of(ct_region_edge(region, number)->node) + (number % CT_EDGE_KINDS == CT_EDGE_BLOCK);
}

static bool is_lookup(const CtRegionNode *node, CtEdgeKind kind)
{
    return kind == CT_EDGE_OTHER && ct_step_is_indirect(ct_node_last(node));
}

static bool leaves_function(const CtRegionNode *node)
{
    return ct_step_is_call(ct_node_last(node)) || ct_node_last(node)->shape.kind == CT_SHAPE_RETURN;
}

/* A look-up that is the only way on has nowhere to count. A reported edge must have been counted by the time
 * that a signal finds the program at its target, and a sample after a call or return out of the region would
 * not know whose it is. No node has two of these, so they make no cycle. */
static bool must_be_in_tree(const CtRegionNode *node, CtEdgeKind kind)
{
    if (kind == CT_EDGE_NEXT)
        return node->edges[kind].is_reported ||
               (ct_control()->samples_paths && leaves_function(node) && node->edges[kind].node == CT_NO_NODE);
    return is_lookup(node, kind) && !node->edges[CT_EDGE_NEXT].exists;
}

/* What the recorder is told an edge's count as, or CT_NO_BLOCK. */
static uint32_t block_of(CtRegion *region, unsigned number)
{
    const CtRegionEdge *edge = ct_region_edge(region, number);
    if (number % CT_EDGE_KINDS == CT_EDGE_BLOCK)
        return region->nodes[number / CT_EDGE_KINDS].block;
    return edge->is_reported ? edge->report : CT_NO_BLOCK;
}

static unsigned call_of(const CtRegion *region, unsigned number)
{
    return ct_region_call(region, region->nodes[number / CT_EDGE_KINDS].frame);
}

static int32_t instructions_of(const CtRegion *region, unsigned number)
{
    const CtRegionNode *node = &region->nodes[number / CT_EDGE_KINDS];
    return number % CT_EDGE_KINDS == CT_EDGE_BLOCK ? node->end - node->first : 0;
}

static uint64_t cost_of_counting(CtRegion *region, CtRegionNode *node, CtEdgeKind kind)
{
    CtRegionEdge *edge = &node->edges[kind];
    if (must_be_in_tree(node, kind))
        return CT_HEAVIEST_EDGE;
    if (kind == CT_EDGE_BLOCK) {
        node->counted_at = ct_find_dead_flags(node->first, node->end, true, &region->dependencies);
        edge->flags_are_dead = node->counted_at;
    } else if (is_lookup(node, kind)) {
        edge->flags_are_dead = node->compared_at;
    } else {
        edge->flags_are_dead = ct_flags_are_dead(edge->target, true, &region->dependencies);
    }
    bool is_branch = kind >= CT_EDGE_NEXT && ct_node_last(node)->shape.kind == CT_SHAPE_BRANCH;
    unsigned cost = PLAIN_COST;
    cost += is_branch && !edge->falls_through ? DETOUR_COST : 0;
    cost += edge->flags_are_dead ? 0 : KEEPING_FLAGS_COST;
    return (edge->frequency + 1) * cost;
}

/* Also merges the points that the tree joins by an edge which is not reported. */
static void choose_tree(CtRegion *region, Sets *merged)
{
    uint64_t keys[CT_EDGE_KINDS * CT_NODE_LIMIT];
    size_t count = 0;
    for (unsigned number = 0; number < CT_EDGE_KINDS * region->node_count; number++) {
        CtRegionNode *node = &region->nodes[number / CT_EDGE_KINDS];
        if (ct_region_edge(region, number)->exists)
            keys[count++] = ct_edge_key(cost_of_counting(region, node, number % CT_EDGE_KINDS), number);
    }
    ct_sort_descending(keys, count);

    Sets spanned;
    init_sets(&spanned, 2 * region->node_count + 1);
    init_sets(merged, 2 * region->node_count + 1);
    for (size_t i = 0; i < count; i++) {
        unsigned number = ct_edge_number(keys[i]);
        if (!unite(&spanned, source_of(number), target_of(region, number)))
            ct_region_edge(region, number)->is_counted = true;
        else if (block_of(region, number) == CT_NO_BLOCK)
            unite(merged, source_of(number), target_of(region, number));
    }
}

/* Numbers the merged points from the outside on, and adds up the instructions on the way to each. */
static void number_vertices(CtRegion *region, Sets *merged, uint16_t *numbers, int32_t *distances)
{
    for (size_t i = 0; i < 2 * region->node_count + 1; i++)
        numbers[i] = UNNUMBERED;
    numbers[find(merged, CT_OUTSIDE)] = CT_OUTSIDE;
    region->vertices[CT_OUTSIDE] = (CtVertex){0};
    region->vertex_count = 1;
    distances[CT_OUTSIDE] = 0;
    for (size_t known = 0; known < region->vertex_count;) {
        known = region->vertex_count;
        for (unsigned number = 0; number < CT_EDGE_KINDS * region->node_count; number++) {
            uint32_t block = block_of(region, number);
            if (block == CT_NO_BLOCK || ct_region_edge(region, number)->is_counted)
                continue;
            uint16_t *start = &numbers[find(merged, source_of(number))];
            uint16_t *end = &numbers[find(merged, target_of(region, number))];
            if ((*start == UNNUMBERED) == (*end == UNNUMBERED))
                continue;
            int direction = *end == UNNUMBERED ? 1 : -1;
            uint16_t parent = direction > 0 ? *start : *end;
            unsigned vertex = *(direction > 0 ? end : start) = region->vertex_count++;
            region->vertices[vertex] = (CtVertex){block, parent, direction, call_of(region, number)};
            distances[vertex] = distances[parent] + direction * instructions_of(region, number);
        }
    }
}

void ct_region_place_counters(CtRegion *region)
{
    Sets merged;
    uint16_t numbers[POINT_LIMIT];
    int32_t distances[POINT_LIMIT];
    choose_tree(region, &merged);
    number_vertices(region, &merged, numbers, distances);

    region->counted_count = 0;
    for (unsigned number = 0; number < CT_EDGE_KINDS * region->node_count; number++) {
        CtRegionEdge *edge = ct_region_edge(region, number);
        if (!edge->exists)
            continue;
        edge->from_vertex = numbers[find(&merged, source_of(number))];
        edge->to_vertex = numbers[find(&merged, target_of(region, number))];
        if (!edge->is_counted)
            continue;
        edge->instructions = distances[edge->from_vertex] - distances[edge->to_vertex];
        edge->instructions += instructions_of(region, number);
        edge->counter = region->counted_count++;
        region->counted[edge->counter] = (CtCountedEdge){block_of(region, number), edge->from_vertex,
                                                         edge->to_vertex, call_of(region, number)};
    }
}
