/* Pettis and Hansen's method: from the hottest edge down, join the chain that ends at its source to the one
 * that starts at its target. */
#include "exact/runtime/base/sort.h"
#include "exact/runtime/plan/region.h"

enum {
    ALIGNED_TRIPS = 4, /* under which a loop loses more to the padding than it gains */
};

typedef struct {
    uint16_t next[CT_NODE_LIMIT];
    uint16_t other_end[CT_NODE_LIMIT]; /* for the first and last of a chain */
    bool is_reached[CT_NODE_LIMIT];    /* by falling through, from a node or from its entry */
    bool is_inner[CT_NODE_LIMIT];      /* from a node */
} Chains;

/* An edge that cannot fall through needs a jump of its own, unless a conditional branch takes it. */
static size_t sort_edges(CtRegion *region, uint64_t *keys)
{
    size_t count = 0;
    for (unsigned number = 0; number < CT_EDGE_KINDS * region->node_count; number++) {
        const CtRegionEdge *edge = ct_region_edge(region, number);
        CtEdgeKind kind = number % CT_EDGE_KINDS;
        if (!edge->exists || kind == CT_EDGE_BLOCK || edge->node == CT_NO_NODE)
            continue;
        const CtRegionNode *node = &region->nodes[number / CT_EDGE_KINDS];
        bool is_conditional = kind != CT_EDGE_ENTRY && ct_node_last(node)->shape.kind == CT_SHAPE_BRANCH;
        bool leads_back = kind != CT_EDGE_ENTRY && edge->node <= number / CT_EDGE_KINDS;
        uint64_t weight = edge->frequency * (!is_conditional ? 8 : leads_back ? 3 : 4);
        keys[count++] = ct_edge_key(weight, number);
    }
    ct_sort_descending(keys, count);
    return count;
}

static void try_to_join(Chains *chains, unsigned source, CtEdgeKind kind, CtRegionEdge *edge)
{
    unsigned target = edge->node;
    if (chains->is_reached[target])
        return;
    if (kind != CT_EDGE_ENTRY) {
        if (chains->next[source] != CT_NO_NODE || chains->other_end[source] == target)
            return;
        unsigned first = chains->other_end[source];
        unsigned last = chains->other_end[target];
        chains->other_end[first] = last;
        chains->other_end[last] = first;
        chains->next[source] = target;
        chains->is_inner[target] = true;
    }
    chains->is_reached[target] = edge->falls_through = true;
}

static void align_loops(CtRegion *region)
{
    for (const CtRegionNode *node = region->nodes; node < region->nodes + region->node_count; node++) {
        for (const CtRegionEdge *edge = &node->edges[CT_EDGE_NEXT]; edge <= &node->edges[CT_EDGE_OTHER];
             edge++) {
            if (!edge->exists || edge->node == CT_NO_NODE)
                continue;
            CtRegionNode *head = &region->nodes[edge->node];
            bool repeats = edge->frequency * ALIGNED_TRIPS > ct_node_frequency(head) * (ALIGNED_TRIPS - 1);
            head->is_aligned |= repeats && head->rank <= node->rank;
        }
    }
}

void ct_region_lay_out(CtRegion *region)
{
    Chains chains;
    for (unsigned i = 0; i < region->node_count; i++) {
        chains.next[i] = CT_NO_NODE;
        chains.other_end[i] = i;
        chains.is_reached[i] = chains.is_inner[i] = false;
    }
    uint64_t keys[CT_EDGE_KINDS * CT_NODE_LIMIT];
    size_t count = sort_edges(region, keys);
    for (size_t i = 0; i < count; i++) {
        unsigned number = ct_edge_number(keys[i]);
        try_to_join(&chains, number / CT_EDGE_KINDS, number % CT_EDGE_KINDS, ct_region_edge(region, number));
    }

    /* Nodes were found hottest first, so chains go in that order. */
    unsigned rank = 0;
    for (unsigned first = 0; first < region->node_count; first++) {
        for (unsigned node = first; !chains.is_inner[first] && node != CT_NO_NODE; node = chains.next[node]) {
            region->nodes[node].rank = rank;
            region->layout[rank++] = node;
        }
    }
    align_loops(region);
}
