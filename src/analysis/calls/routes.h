/* Makes call stacks for an exact run, which become frames of its result in memory. */
#pragma once

#include "analysis/calls/call_graph.h"

typedef struct CtRoutes CtRoutes;

/* `graph` must outlive it. */
CtRoutes *ct_routes_new(const CtCallGraph *graph);
void ct_routes_free(CtRoutes *routes);

/* The stack of the edge's callee, if its caller has `stack`. */
CtId ct_routes_follow(CtRoutes *routes, CtId stack, const CtCallEdge *edge);

/* A sampled stack of `function`, with the functions put back that made tail calls, and without the calls that
 * cannot have led on. `*outermost` is the function that it starts in. */
CtId ct_routes_repair(CtRoutes *routes, CtId sampled, CtId function, CtId *outermost);
