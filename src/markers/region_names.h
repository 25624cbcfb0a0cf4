/* Names a tree's regions in a result, as "outer/inner", and words what was wrong with their markers. One
 * thread at a time may call. */
#pragma once

#include "markers/tree.h"
#include "result/writer.h"

/* In place of a region's number or of its name's id: collection was paused. */
#define CT_PAUSED UINT32_MAX

typedef struct CtRegionNames CtRegionNames;

/* The arguments must outlive them. */
CtRegionNames *ct_region_names_new(const CtRegionTree *tree, CtWriter *writer);
void ct_region_names_free(CtRegionNames *names);

/* Adds the name to the result when it is first asked for. 0 for region 0. */
CtId ct_region_names_id(CtRegionNames *names, uint32_t region);

void ct_region_tree_add_notes(const CtRegionTree *tree, GPtrArray *notes);
