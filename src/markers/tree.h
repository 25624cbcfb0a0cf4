/* The regions of a run. A region is a name inside another region, so they form a tree, in which 0 stands for
 * "outside any". It needs no C library and no lock, so processes can share it. Start it zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "markers/marker.h"

enum {
    CT_TREE_REGION_LIMIT = 1 << 16,
    CT_TREE_DEPTH_LIMIT = 64,
    CT_UNKNOWN_REGION = CT_TREE_REGION_LIMIT, /* in place of a number that could not be recorded */
};

typedef struct {
    uint32_t parent; /* an earlier one */
    uint16_t depth;
    uint16_t length;
    uint32_t unended;   /* times that it was left without its own end */
    uint32_t unmatched; /* times that this name was ended while it was not open. Only at depth 1 */
    char name[CT_MARKER_NAME_LIMIT];
} CtTreeRegion;

typedef struct {
    uint32_t count;
    bool was_full;
    bool was_too_deep;
    uint32_t index[2 * CT_TREE_REGION_LIMIT];
    CtTreeRegion regions[CT_TREE_REGION_LIMIT];
} CtRegionTree;

/* Where one thread is. Start it zeroed. */
typedef struct {
    uint32_t region;
    uint32_t excess; /* open regions that are past a limit, and count as part of `region` */
    bool was_forked; /* so it may end regions that its parent began */
} CtNesting;

/* Blanks at the end of a name mean nothing. False if the region is past a limit. */
bool ct_nesting_begin(CtNesting *nesting, CtRegionTree *tree, const char *name, size_t length);

/* Ends the innermost region of that name, with all that is open inside it. An empty name fits any. */
void ct_nesting_end(CtNesting *nesting, CtRegionTree *tree, const char *name, size_t length);

/* For a thread that has ended, or executed another program. */
void ct_nesting_abandon(CtNesting *nesting, CtRegionTree *tree);
