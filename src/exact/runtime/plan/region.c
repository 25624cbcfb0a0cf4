#include "exact/runtime/plan/region.h"

#include "exact/runtime/base/pool.h"
#include "exact/runtime/plan/heat.h"

/* So that weights cannot overflow. */
#define HIGHEST_FREQUENCY (1ULL << 40)

void ct_node_set_frequency(CtRegionNode *node, uint64_t frequency)
{
    frequency = CT_MIN(frequency, HIGHEST_FREQUENCY);
    node->edges[CT_EDGE_BLOCK].frequency = frequency;
    node->edges[CT_EDGE_OTHER].frequency = frequency * node->taken / CT_CERTAIN;
    node->edges[CT_EDGE_NEXT].frequency = frequency - node->edges[CT_EDGE_OTHER].frequency;
}

void ct_node_copy(CtRegion *region, unsigned original, unsigned number)
{
    CtRegionNode *copy = &region->nodes[number];
    *copy = region->nodes[original];
    copy->is_copy = true;
    copy->edges[CT_EDGE_ENTRY] = (CtRegionEdge){0};
    copy->edges[CT_EDGE_BLOCK].node = number;
}

/* Each node comes after the one from which it was found. */
void ct_region_list_calls(CtRegion *region)
{
    memset(region->calls, 0, sizeof region->calls);
    region->call_count = 0;
    if (!ct_control()->samples_paths)
        return;
    for (const CtRegionNode *node = region->nodes; node < region->nodes + region->node_count; node++) {
        const CtRegionEdge *next = &node->edges[CT_EDGE_NEXT];
        if (!ct_step_is_call(ct_node_last(node)) || !next->exists || next->node == CT_NO_NODE)
            continue;
        size_t frame = region->nodes[next->node].frame;
        region->calls[frame] = (CtInlinedCall){ct_node_call_name(node), ct_region_call(region, node->frame),
                                               region->calls[node->frame].depth + 1};
        region->call_count = CT_MAX(region->call_count, frame + 1);
    }
}

unsigned ct_trips_of_share(unsigned stays)
{
    unsigned leaves = CT_MAX(CT_CERTAIN - stays, 1);
    return (CT_CERTAIN + leaves / 2) / leaves;
}
