#include "analysis/calls/call_tally.h"

#include <math.h>

#include "analysis/calls/call_paths.h"
#include "analysis/calls/job_entries.h"

/* Every block on every path would be too many. A block is cut in this many parts at least, if it has the
 * paths, and the parts beyond those are shared out by instructions. */
enum {
    LEAST_PARTS = 8,
    FURTHER_PARTS = 100000,
};

/* They are kept for the latest run only, since a job has too many. */
typedef struct {
    CtCallGraph *graph;
    CtRoutes *routes;
    CtCallPaths *paths; /* NULL until they are needed */
} Calls;

typedef struct {
    Calls *calls;
    GPtrArray *parts;
    CtTallyEntry whole;
    const CtCallEdge *edge; /* that it counts, or NULL */
} Division;

static void free_calls(void *data)
{
    Calls *calls = data;
    g_clear_pointer(&calls->paths, ct_call_paths_free);
    ct_routes_free(calls->routes);
    ct_call_graph_free(calls->graph);
    g_free(calls);
}

static Calls *calls_of(CtResult *result, CtId run)
{
    Calls *calls = g_datalist_get_data(ct_result_derived_from_code(result), "calls");
    if (calls && calls->graph->result == result && calls->graph->run == run)
        return calls;
    calls = g_new0(Calls, 1);
    calls->graph = ct_call_graph_new(result, run);
    calls->routes = ct_routes_new(calls->graph);
    g_datalist_set_data_full(ct_result_derived_from_code(result), "calls", calls, free_calls);
    return calls;
}

/* Rounding the running total keeps the parts whole and their sum exact. */
static void add_part(CtId stack, double from, double to, void *data)
{
    const Division *division = data;
    CtTallyEntry part = division->whole;
    part.value = round(part.value * to) - round(part.value * from);
    if (part.value == 0)
        return;
    part.key.stack =
        division->edge ? ct_routes_follow(division->calls->routes, stack, division->edge) : stack;
    g_ptr_array_add(division->parts, g_memdup2(&part, sizeof part));
}

static void divide(Division *division, const CtPathShares *sampled, guint turn)
{
    const CtCallPaths *paths = division->calls->paths;
    CtTallyEntry *whole = &division->whole;
    CtLocation own = *ct_result_location(division->calls->graph->result, whole->key.location);
    whole->key.stack_end = CT_STACK_COMPLETE;
    whole->key.flags |= ct_call_paths_is_certain(paths, own.function) ? 0 : CT_TALLY_ESTIMATED_PATH;
    double share = fabs(whole->value) * MAX(whole->key.extent, 1) / MAX(ct_call_paths_instructions(paths), 1);
    CtPathList list = division->edge ? ct_call_paths_to(paths, sampled, &whole->key, division->edge)
                                     : ct_call_paths_at(paths, sampled, &whole->key, &own);
    ct_path_list_visit(list, LEAST_PARTS + (guint)(MIN(share, 1) * FURTHER_PARTS), turn, add_part, division);
}

GPtrArray *ct_tally_with_calls(CtResult *result, CtId id, const CtScope *scope)
{
    const CtEvent *event = ct_result_event(result, id);
    bool is_edges = event->kind == CT_EVENT_EDGES;
    bool needs_stacks = ct_needs(scope->needs, CT_NEED_STACK);
    bool divides = needs_stacks && ct_method_is_of_translator(event->method) &&
                   ct_result_event_of_kind(result, event->run, CT_EVENT_PATHS);
    if (!is_edges && !divides)
        return ct_tally(result, id, scope);
    GPtrArray *of_job = is_edges ? ct_job_entries_tally(result, id, scope) : NULL;
    if (of_job)
        return of_job;
    Calls *calls = calls_of(result, event->run);
    if (divides && !calls->paths)
        calls->paths = ct_call_paths_new(calls->graph, calls->routes);
    g_autoptr(CtPathShares) sampled = divides ? ct_call_paths_sample(calls->paths, scope) : NULL;
    g_autoptr(GPtrArray) entries =
        is_edges ? ct_call_graph_tally(calls->graph, scope) : ct_tally(result, id, scope);
    GPtrArray *parts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < entries->len; i++) {
        Division division = {calls, parts, *(CtTallyEntry *)entries->pdata[i]};
        if (is_edges && needs_stacks)
            division.edge = ct_call_edge(calls->graph, division.whole.key.origin - 1);
        division.whole.key.origin = 0;
        if (divides)
            divide(&division, sampled, i);
        else
            add_part(0, 0, 1, &division);
    }
    return parts;
}
