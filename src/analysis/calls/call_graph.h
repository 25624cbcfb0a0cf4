/* Who called whom in an exact run, from which instruction, and how often. */
#pragma once

#include "analysis/calls/transfers.h"

typedef enum {
    CT_CALL_PLAIN,
    CT_CALL_TAIL,     /* a jump to another function's start */
    CT_CALL_SIDEWAYS, /* to another part of the function, or into the middle of another. It is no entry */
} CtCallKind;

/* A call to a PLT stub has a second edge, to the real function, and the stub has none. */
typedef struct {
    CtLocation site; /* its function is 0 for entries that no branch explains, such as a signal handler's */
    CtId callee;
    CtId target; /* a location */
    CtCallKind kind;
    double count;
    guint first_term;
    guint term_count;
} CtCallEdge;

typedef struct {
    CtResult *result;
    CtId run;
    CtTransfers transfers;
    GArray *edges; /* CtCallEdge, by site */
    GArray *terms; /* CtCountTerm */
} CtCallGraph;

/* The run must have an event of edges. `result` must outlive it. */
CtCallGraph *ct_call_graph_new(CtResult *result, CtId run);

/* Of no one run, but of tallies by code of several runs' blocks and edges. */
CtCallGraph *ct_call_graph_of_counts(CtResult *result, const GPtrArray *blocks, const GPtrArray *edges);
void ct_call_graph_free(CtCallGraph *graph);

/* The index of the first edge from `site` or a later one. */
guint ct_call_graph_find(const CtCallGraph *graph, const CtLocation *site);

/* As ct_tally, the entries of functions. A key's `location` is the target. If the scope needs stacks, its
 * `origin` is one more than the index of the edge. */
GPtrArray *ct_call_graph_tally(const CtCallGraph *graph, const CtScope *scope);

static inline const CtCallEdge *ct_call_edge(const CtCallGraph *graph, guint index)
{
    return &g_array_index(graph->edges, CtCallEdge, index);
}

/* `index` may be past the last edge. */
static inline bool ct_call_graph_is_from(const CtCallGraph *graph, guint index, const CtLocation *site)
{
    return index < graph->edges->len && ct_location_compare(&ct_call_edge(graph, index)->site, site) == 0;
}

/* A function's cold part bears its name. */
bool ct_functions_are_namesakes(const CtResult *result, CtId one, CtId other);
