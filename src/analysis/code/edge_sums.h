/* Works out how often some edges of a function's graph were taken, from how often its instructions ran. */
#pragma once

#include "analysis/code/flow_graph.h"

/* `factor` times the runs of an instruction. */
typedef struct {
    int instruction;
    int factor;
} CtRunTerm;

/* Whether the edge between two blocks is to be counted. `from` is CT_CODE_NOWHERE for the calls of the
 * function. */
typedef bool CtEdgeTest(int from, int to, const void *data);

/* Appends to `terms` (CtRunTerm) a sum that equals the traffic on the chosen edges, which all lead to the
 * blocks in `targets` (int). `runs` is by instruction, for a whole run, and the sum also holds for each of
 * its threads. False if the counts do not determine it, and then `terms` is of no use. */
bool ct_edge_sum(const CtFlowGraph *graph, const double *runs, const GArray *targets, CtEdgeTest *is_chosen,
                 const void *data, GArray *terms);
