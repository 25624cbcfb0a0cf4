#include "analysis/calls/routes.h"

#define NO_STEP G_MAXUINT

typedef struct {
    CtId parent;
    guint site; /* the first edge from it */
    CtId id;
} Frame;

/* The edges that lead from a call to a function. */
typedef struct {
    CtId site;
    CtId through; /* the function that an indirect call went to, or 0 */
    CtId function;
    guint first; /* in `edges`, innermost first */
    guint length;
} Route;

typedef struct {
    CtId sampled;
    CtId function;
    CtId stack;
    CtId outermost;
} Repair;

typedef struct {
    guint edge;
    guint previous;
} Step;

struct CtRoutes {
    const CtCallGraph *graph;
    CtId *locations; /* of each site, by its first edge */
    CtNumbering *frames;
    CtNumbering *routes;
    CtNumbering *repairs;
    GArray *edges; /* guint */
};

CtRoutes *ct_routes_new(const CtCallGraph *graph)
{
    CtRoutes *routes = g_new(CtRoutes, 1);
    *routes = (CtRoutes){graph,
                         g_new0(CtId, graph->edges->len),
                         ct_numbering_new(sizeof(Frame), offsetof(Frame, id)),
                         ct_numbering_new(sizeof(Route), offsetof(Route, first)),
                         ct_numbering_new(sizeof(Repair), offsetof(Repair, stack)),
                         g_array_new(false, false, sizeof(guint))};
    return routes;
}

void ct_routes_free(CtRoutes *routes)
{
    g_free(routes->locations);
    ct_numbering_free(routes->frames);
    ct_numbering_free(routes->routes);
    ct_numbering_free(routes->repairs);
    g_array_unref(routes->edges);
    g_free(routes);
}

CtId ct_routes_follow(CtRoutes *routes, CtId stack, const CtCallEdge *edge)
{
    CtResult *result = routes->graph->result;
    if (!edge->site.function)
        return 0;
    if (edge->kind == CT_CALL_SIDEWAYS &&
        ct_functions_are_namesakes(result, edge->site.function, edge->callee))
        return stack;
    guint site = ct_call_graph_find(routes->graph, &edge->site);
    if (!routes->locations[site])
        routes->locations[site] = ct_result_derive_location(result, &edge->site);
    Frame *frame = ct_numbered(routes->frames, ct_number(routes->frames, &(Frame){stack, site}));
    if (!frame->id)
        frame->id = ct_result_derive_frame(result, &(CtFrame){stack, routes->locations[site]});
    return frame->id;
}

static bool is_call_from(const CtCallGraph *graph, guint index, const CtLocation *site)
{
    return index < graph->edges->len && ct_location_compare(&ct_call_edge(graph, index)->site, site) == 0 &&
           ct_call_edge(graph, index)->kind == CT_CALL_PLAIN;
}

static void add_first_steps(const CtCallGraph *graph, const Route *route, GArray *steps)
{
    const CtLocation *site = ct_result_location(graph->result, route->site);
    bool is_told =
        route->through && ct_result_function(graph->result, route->through)->kind != CT_FUNCTION_STUB;
    for (guint i = ct_call_graph_find(graph, site); is_call_from(graph, i, site); i++)
        if (!is_told || ct_call_edge(graph, i)->callee == route->through)
            g_array_append_vals(steps, &(Step){i, NO_STEP}, 1);
}

/* Breadth first, so with the fewest jumps. Gives the last step, or NO_STEP. */
static guint search(const CtCallGraph *graph, CtId wanted, GArray *steps)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint at = 0; at < steps->len; at++) {
        CtId function = ct_call_edge(graph, g_array_index(steps, Step, at).edge)->callee;
        if (function == wanted)
            return at;
        if (!g_hash_table_add(seen, GUINT_TO_POINTER(function)))
            continue;
        for (guint i = ct_call_graph_find(graph, &(CtLocation){function});
             i < graph->edges->len && ct_call_edge(graph, i)->site.function == function; i++)
            if (ct_call_edge(graph, i)->kind != CT_CALL_PLAIN)
                g_array_append_vals(steps, &(Step){i, at}, 1);
    }
    return NO_STEP;
}

static Route find_route(CtRoutes *routes, Route route)
{
    uint32_t number;
    if (ct_numbering_find(routes->routes, &route, &number))
        return *(Route *)ct_numbered(routes->routes, number);
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(Step));
    add_first_steps(routes->graph, &route, steps);
    route.first = routes->edges->len;
    for (guint at = search(routes->graph, route.function, steps); at != NO_STEP;
         at = g_array_index(steps, Step, at).previous)
        g_array_append_val(routes->edges, g_array_index(steps, Step, at).edge);
    route.length = routes->edges->len - route.first;
    ct_number(routes->routes, &route);
    return route;
}

static void repair_stack(CtRoutes *routes, Repair *repair)
{
    const CtCallGraph *graph = routes->graph;
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(guint));
    CtId through = 0;
    for (CtId id = repair->sampled; id; id = ct_result_frame(graph->result, id)->parent) {
        CtId location = ct_result_frame(graph->result, id)->location;
        const CtLocation *site = ct_result_location(graph->result, location);
        if (!site->function || !is_call_from(graph, ct_call_graph_find(graph, site), site)) {
            through = site->function;
            continue;
        }
        Route route = find_route(routes, (Route){location, through, repair->outermost});
        through = 0;
        if (route.length == 0)
            continue;
        g_array_append_vals(edges, &g_array_index(routes->edges, guint, route.first), route.length);
        repair->outermost = site->function;
    }
    for (guint i = edges->len; i-- > 0;)
        repair->stack =
            ct_routes_follow(routes, repair->stack, ct_call_edge(graph, g_array_index(edges, guint, i)));
}

CtId ct_routes_repair(CtRoutes *routes, CtId sampled, CtId function, CtId *outermost)
{
    uint32_t known = ct_numbering_count(routes->repairs);
    uint32_t number = ct_number(routes->repairs, &(Repair){sampled, function, 0, function});
    Repair *repair = ct_numbered(routes->repairs, number);
    if (number == known)
        repair_stack(routes, repair);
    *outermost = repair->outermost;
    return repair->stack;
}
