/* The second tier: a region is a graph of hot blocks that is translated as a whole. A block may stand in it
 * several times, since small functions are inlined and short loops unrolled. Six steps prepare it, in the
 * order below, and none knows the processor. Callers hold the lock. */
#pragma once

#include "exact/runtime/plan/heat.h"
#include "exact/translation.h"

enum {
    CT_NODE_LIMIT = 160,
    CT_REGION_STEP_LIMIT = 1200,
    CT_NO_NODE = CT_NODE_LIMIT,
    CT_OUTERMOST = 0, /* the frame of what is not inlined */
};

typedef enum {
    CT_EDGE_ENTRY, /* from outside the region */
    CT_EDGE_BLOCK, /* through the block itself */
    CT_EDGE_NEXT,  /* its only or expected way on, or a branch that is not taken */
    CT_EDGE_OTHER, /* a branch that is taken, or an indirect one that has to be looked up */
    CT_EDGE_KINDS,
} CtEdgeKind;

typedef struct {
    bool exists;
    uint64_t target;    /* an address, unless it is looked up */
    uint64_t frequency; /* an estimate */
    uint16_t node;      /* that it leads to, or CT_NO_NODE if it leaves the region */
    uint16_t frame;     /* the inlined call that its target is in */
    bool is_open;       /* while it grows: its target has not been looked at */

    bool falls_through; /* its node comes next in the layout */

    bool is_reported; /* an indirect branch that is sure of its target */
    uint32_t report;  /* then the counter of its CtEdgeRecord */

    bool flags_are_dead;
    bool is_counted;
    uint16_t counter;     /* among the region's */
    int32_t instructions; /* that a count stands for */
    uint16_t from_vertex; /* of the counter plan */
    uint16_t to_vertex;
} CtRegionEdge;

typedef struct {
    uint32_t block;
    const CtDecoded *first;
    const CtDecoded *end;
    uint16_t frame;
    bool is_copy;           /* a later pass of an unrolled loop */
    bool is_returned_to;    /* from a call that is not inlined */
    uint16_t guessed_taken; /* the share of its block's branch */
    uint16_t taken;         /* that of this copy */
    CtRegionEdge edges[CT_EDGE_KINDS];

    const CtDecoded *compared_at; /* where an inlined return's address can be compared, or NULL */
    int32_t return_offset;        /* of that address, from the stack pointer there */

    uint16_t rank; /* in the layout */
    bool is_aligned;

    const CtDecoded *counted_at; /* where the flags are dead, or NULL */
} CtRegionNode;

typedef struct {
    CtRegionNode nodes[CT_NODE_LIMIT]; /* the first is where it grew from */
    size_t node_count;
    CtDecoded steps[CT_REGION_STEP_LIMIT];
    size_t step_count;
    CtDependencies dependencies;

    uint16_t layout[CT_NODE_LIMIT];

    CtInlinedCall calls[CT_NODE_LIMIT + 1]; /* by frame, with a depth of 0 for one that is no call */
    size_t call_count;

    CtVertex vertices[2 * CT_NODE_LIMIT + 1];
    size_t vertex_count;
    CtCountedEdge counted[CT_EDGE_KINDS * CT_NODE_LIMIT];
    size_t counted_count;
} CtRegion;

/* Chooses its blocks, and takes their heat. False if the block at `address` cannot be in a region. */
bool ct_region_grow(uint64_t address, CtDiscover *discover, CtRegion *region);

/* Chooses the nodes at which threads may enter it. Growth ends with this. */
void ct_region_add_entries(CtRegion *region);

/* Does away with the checks of inlined returns where it can, and makes others cheaper. */
void ct_region_prove_returns(CtRegion *region);

/* Copies the usual paths round short loops. Growth does so at once for a node that leads to itself. */
void ct_region_unroll_loops(CtRegion *region);
void ct_region_unroll_block(CtRegion *region, unsigned node, size_t step_limit);

/* Orders its nodes so that hot edges fall through. */
void ct_region_lay_out(CtRegion *region);

/* Lists its inlined calls, if paths are sampled. The caller has marked the edges that are reported. */
void ct_region_list_calls(CtRegion *region);

/* Chooses the edges that are counted. */
void ct_region_place_counters(CtRegion *region);

/* Also divides it between the edges that leave the node. */
void ct_node_set_frequency(CtRegionNode *node, uint64_t frequency);
void ct_node_copy(CtRegion *region, unsigned original, unsigned number);

/* Of a loop in which this share of the passes is followed by another. */
unsigned ct_trips_of_share(unsigned stays);

/* An edge's number is CT_EDGE_KINDS times that of its node, and its kind. */
static inline CtRegionEdge *ct_region_edge(CtRegion *region, unsigned number)
{
    return &region->nodes[number / CT_EDGE_KINDS].edges[number % CT_EDGE_KINDS];
}

static inline const CtDecoded *ct_node_last(const CtRegionNode *node)
{
    return node->end - 1;
}

static inline bool ct_node_is_self_loop(const CtRegionNode *node)
{
    const CtDecoded *last = ct_node_last(node);
    return last->shape.kind == CT_SHAPE_BRANCH && last->target == node->first->address;
}

/* What a path names the node's closing call by. */
static inline uint32_t ct_node_call_name(const CtRegionNode *node)
{
    const CtRegionEdge *next = &node->edges[CT_EDGE_NEXT];
    return next->is_reported ? next->report : node->block;
}

/* The number of the frame's CtInlinedCall. */
static inline unsigned ct_region_call(const CtRegion *region, unsigned frame)
{
    return region->calls[frame].depth ? frame : 0;
}

static inline uint64_t ct_node_frequency(const CtRegionNode *node)
{
    return node->edges[CT_EDGE_BLOCK].frequency;
}

/* Keys that sort edges by a weight, and among equals by their numbers. */
enum {
    CT_EDGE_NUMBERS = 1024,
};
#define CT_HEAVIEST_EDGE (UINT64_MAX / CT_EDGE_NUMBERS)

static inline uint64_t ct_edge_key(uint64_t weight, unsigned number)
{
    return weight * CT_EDGE_NUMBERS + (CT_EDGE_NUMBERS - 1 - number);
}

static inline unsigned ct_edge_number(uint64_t key)
{
    return CT_EDGE_NUMBERS - 1 - key % CT_EDGE_NUMBERS;
}
