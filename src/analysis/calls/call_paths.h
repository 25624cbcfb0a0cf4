/* How the work of each function in an exact run divides between the call paths that lead to it. */
#pragma once

#include "analysis/calls/path_shares.h"

typedef struct CtCallPaths CtCallPaths;

/* The run must have an event of paths. The arguments must outlive it. */
CtCallPaths *ct_call_paths_new(const CtCallGraph *graph, CtRoutes *routes);
void ct_call_paths_free(CtCallPaths *paths);

/* The samples of each thread, cluster or phase that `scope` tells apart; NULL if it tells none apart. The
 * caller frees them. */
CtPathShares *ct_call_paths_sample(const CtCallPaths *paths, const CtScope *scope);

/* The paths of the code at `place`: those that `sampled` has in the context of `key`, or else the whole
 * run's. There is at least one. */
CtPathList ct_call_paths_at(const CtCallPaths *paths, const CtPathShares *sampled, const CtTallyKey *key,
                            const CtLocation *place);

/* Likewise, those of the function that makes the edge's calls. */
CtPathList ct_call_paths_to(const CtCallPaths *paths, const CtPathShares *sampled, const CtTallyKey *key,
                            const CtCallEdge *edge);

/* Whether the edges allow only one path to the function. */
bool ct_call_paths_is_certain(const CtCallPaths *paths, CtId function);

/* Of the whole run. */
double ct_call_paths_instructions(const CtCallPaths *paths);
