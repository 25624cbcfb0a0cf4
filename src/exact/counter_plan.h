/* Which edges of a hot region carry a counter, and how the counts of all its blocks follow from those.
 *
 * Take the region as a graph in which each block is an edge, as is each branch, and everything outside is one
 * vertex. As much flows out of a vertex as into it, so the edges of a spanning tree need no counters (Knuth;
 * Ball and Larus). Vertices that the tree joins by a branch are merged here, since only blocks are reported.
 * An indirect branch that is sure of its target is reported too, and goes by its CtEdgeRecord's counter.
 *
 * A counted edge closes one cycle with the tree, and its counter stands for a trip round that cycle. A thread
 * that is at a vertex has made one trip more than its counters say: along the tree, from outside to there. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define CT_NO_BLOCK UINT32_MAX

enum {
    CT_OUTSIDE = 0, /* the vertex at the root of the tree */
    CT_VERTEX_LIMIT = 512,
    CT_COUNTED_EDGE_LIMIT = 1536,
};

/* It comes after its parent. */
typedef struct {
    uint32_t block; /* between the two */
    uint16_t parent;
    int8_t direction; /* 1 if the block leads here from the parent, and -1 if it leads there */
    uint8_t call;     /* the CtInlinedCall that the block is in */
} CtVertex;

typedef struct {
    uint32_t block; /* or CT_NO_BLOCK, for a branch */
    uint32_t from : 12;
    uint32_t to : 12;
    uint32_t call : 8;
} CtCountedEdge;

typedef struct {
    const CtVertex *vertices;
    size_t vertex_count;
    const CtCountedEdge *edges; /* one for each of the region's counters */
    size_t edge_count;
} CtCounterPlan;
