#include "exact/runtime/plan/region.h"

enum {
    ENTERED_SHARE = 8, /* a node is an entry if over this part of its executions come from outside */
};

static void sum_inflows(const CtRegion *region, uint64_t *inflows, bool *heads_loop)
{
    memset(inflows, 0, (CT_NO_NODE + 1) * sizeof *inflows);
    for (const CtRegionNode *node = region->nodes; node < region->nodes + region->node_count; node++) {
        for (const CtRegionEdge *edge = &node->edges[CT_EDGE_NEXT]; edge <= &node->edges[CT_EDGE_OTHER];
             edge++) {
            if (!edge->exists)
                continue;
            inflows[edge->node] += edge->frequency;
            heads_loop[edge->node] |= node->frame == CT_OUTERMOST && edge->target <= node->first->address;
        }
    }
}

/* A loop's head is an entry too, for the threads that a signal or a cold path has left in its fragments. */
void ct_region_add_entries(CtRegion *region)
{
    uint64_t inflows[CT_NO_NODE + 1];
    bool heads_loop[CT_NO_NODE + 1] = {0};
    sum_inflows(region, inflows, heads_loop);
    for (unsigned i = 0; i < region->node_count; i++) {
        CtRegionNode *node = &region->nodes[i];
        uint64_t frequency = ct_node_frequency(node);
        if (inflows[i] > frequency && !heads_loop[i])
            ct_node_set_frequency(node, inflows[i]);
        uint64_t entries = frequency - CT_MIN(inflows[i], frequency);
        bool is_wanted =
            i == 0 || node->is_returned_to || heads_loop[i] || entries * ENTERED_SHARE > frequency;
        if (is_wanted && node->frame == CT_OUTERMOST && !node->is_copy)
            node->edges[CT_EDGE_ENTRY] = (CtRegionEdge){true, node->first->address, entries, i};
    }
}
