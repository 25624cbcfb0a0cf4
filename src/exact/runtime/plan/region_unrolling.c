/* A loop needs a counter, and raising one in memory takes longer than a pass through a short loop. So the
 * usual path round it is copied, and only a trip through all the copies is counted. A loop of few trips gets
 * a copy for each, and then needs no counter at all. Edges off the path lead to the same nodes from every
 * copy. */
#include "exact/runtime/base/sort.h"
#include "exact/runtime/plan/heat.h"
#include "exact/runtime/plan/region.h"

enum {
    FEW_TRIPS = 6,
    MOST_COPIES = 8,
    UNROLLED_STEPS = 96,
    LONGEST_PATH = 12,   /* nodes */
    SURPRISE_SHARE = 16, /* of a loop of few trips, that makes another number */
};

/* Its nodes in order from the loop's head, and the edge by which each leads to the next. */
typedef struct {
    uint16_t nodes[LONGEST_PATH];
    uint8_t edges[LONGEST_PATH];
    size_t length;
    size_t steps;
    unsigned trips;
    size_t exit; /* the place of the node where it is left most often */
} Path;

static CtEdgeKind opposite(CtEdgeKind kind)
{
    return kind == CT_EDGE_NEXT ? CT_EDGE_OTHER : CT_EDGE_NEXT;
}

static CtEdgeKind hotter_edge(const CtRegionNode *node)
{
    const CtRegionEdge *other = &node->edges[CT_EDGE_OTHER];
    return other->exists && other->frequency > node->edges[CT_EDGE_NEXT].frequency ? CT_EDGE_OTHER
                                                                                   : CT_EDGE_NEXT;
}

static void add_to_path(const CtRegion *region, unsigned number, CtEdgeKind kind, Path *path)
{
    path->nodes[path->length] = number;
    path->edges[path->length++] = kind;
    path->steps += region->nodes[number].end - region->nodes[number].first;
}

static void estimate_trips(const CtRegion *region, Path *path)
{
    uint64_t stays = CT_CERTAIN;
    uint64_t least = CT_CERTAIN;
    for (size_t i = 0; i < path->length; i++) {
        const CtRegionNode *node = &region->nodes[path->nodes[i]];
        uint64_t share = path->edges[i] == CT_EDGE_OTHER ? node->taken : CT_CERTAIN - node->taken;
        stays = stays * share / CT_CERTAIN;
        if (share < least) {
            least = share;
            path->exit = i;
        }
    }
    path->trips = ct_trips_of_share(stays);
}

/* False unless the hotter edges lead back to `head`, through nodes that were found after it. */
static bool find_path(const CtRegion *region, unsigned head, Path *path)
{
    *path = (Path){0};
    for (unsigned number = head; path->length < LONGEST_PATH;) {
        CtEdgeKind kind = hotter_edge(&region->nodes[number]);
        add_to_path(region, number, kind, path);
        const CtRegionEdge *edge = &region->nodes[number].edges[kind];
        if (!edge->exists || edge->node == CT_NO_NODE || edge->node < head)
            return false;
        number = edge->node;
        if (number == head)
            return true;
    }
    return false;
}

static unsigned copies_for(const CtRegion *region, const Path *path, size_t step_limit)
{
    size_t most = CT_MIN(UNROLLED_STEPS / path->steps, 1 + (step_limit - region->step_count) / path->steps);
    most = CT_MIN(most, 1 + (CT_NODE_LIMIT - region->node_count) / path->length);
    if (path->trips <= FEW_TRIPS && path->trips <= most)
        return path->trips;
    unsigned copies = MOST_COPIES;
    while (copies > 1 && (copies > most || copies > path->trips))
        copies /= 2;
    return copies;
}

static void expect(CtRegionNode *node, CtEdgeKind kind)
{
    node->taken =
        kind == CT_EDGE_OTHER ? CT_CERTAIN - CT_CERTAIN / SURPRISE_SHARE : CT_CERTAIN / SURPRISE_SHARE;
}

/* Copies share their steps, but take as much room as if they did not. */
static void unroll(CtRegion *region, Path *path, size_t step_limit)
{
    estimate_trips(region, path);
    unsigned copies = copies_for(region, path, step_limit);
    if (copies == 1)
        return;
    uint16_t numbers[MOST_COPIES * LONGEST_PATH];
    size_t count = copies * path->length;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = i < path->length ? path->nodes[i] : region->node_count++;
        if (i >= path->length)
            ct_node_copy(region, path->nodes[i % path->length], numbers[i]);
    }
    region->step_count += (copies - 1) * path->steps;
    for (size_t i = 0; i < count; i++) {
        CtRegionNode *node = &region->nodes[numbers[i]];
        CtEdgeKind onward = path->edges[i % path->length];
        node->edges[onward].node = numbers[(i + 1) % count];
        if (copies == path->trips && i % path->length == path->exit)
            expect(node, i + path->length < count ? onward : opposite(onward));
        ct_node_set_frequency(node, ct_node_frequency(node) / copies);
    }
}

void ct_region_unroll_block(CtRegion *region, unsigned node, size_t step_limit)
{
    Path path = {0};
    add_to_path(region, node, CT_EDGE_OTHER, &path);
    unroll(region, &path, step_limit);
}

static bool is_one_block(const CtRegion *region, const Path *path)
{
    return region->nodes[path->nodes[0]].first == region->nodes[path->nodes[path->length - 1]].first;
}

/* The hottest first, since they are the innermost. */
void ct_region_unroll_loops(CtRegion *region)
{
    uint64_t keys[CT_NODE_LIMIT];
    size_t count = region->node_count;
    for (size_t i = 0; i < count; i++)
        keys[i] = ct_edge_key(ct_node_frequency(&region->nodes[i]), i);
    ct_sort_descending(keys, count);
    for (size_t i = 0; i < count; i++) {
        Path path;
        if (find_path(region, ct_edge_number(keys[i]), &path) && !is_one_block(region, &path))
            unroll(region, &path, CT_REGION_STEP_LIMIT);
    }
}
