#include "exact/runtime/plan/region.h"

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

unsigned ct_trips_of_share(unsigned stays)
{
    unsigned leaves = CT_MAX(CT_CERTAIN - stays, 1);
    return (CT_CERTAIN + leaves / 2) / leaves;
}
