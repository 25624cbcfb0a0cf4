#include "analysis/calls/routes.h"

#define NO_STEP G_MAXUINT

typedef struct {
    uint64_t address;
    CtId function;
    CtId location;
} Site;

typedef struct {
    CtId parent;
    CtId location;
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
    bool *has_unknown_caller; /* by function */
    CtNumbering *sites;
    CtNumbering *frames;
    CtNumbering *routes;
    CtNumbering *repairs;
    GArray *edges; /* guint */
};

CtRoutes *ct_routes_new(const CtCallGraph *graph)
{
    CtRoutes *routes = g_new(CtRoutes, 1);
    *routes = (CtRoutes){graph,
                         g_new0(bool, ct_result_count(graph->result, CT_FUNCTIONS) + 1),
                         ct_numbering_new(sizeof(Site), offsetof(Site, location)),
                         ct_numbering_new(sizeof(Frame), offsetof(Frame, id)),
                         ct_numbering_new(sizeof(Route), offsetof(Route, first)),
                         ct_numbering_new(sizeof(Repair), offsetof(Repair, stack)),
                         g_array_new(false, false, sizeof(guint))};
    for (guint i = 0; i < graph->edges->len && !ct_call_edge(graph, i)->site.function; i++)
        routes->has_unknown_caller[ct_call_edge(graph, i)->callee] = true;
    return routes;
}

void ct_routes_free(CtRoutes *routes)
{
    g_free(routes->has_unknown_caller);
    ct_numbering_free(routes->sites);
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
    Site *site = ct_numbered(routes->sites,
                             ct_number(routes->sites, &(Site){edge->site.address, edge->site.function}));
    if (!site->location)
        site->location = ct_result_derive_location(result, &edge->site);
    Frame *frame = ct_numbered(routes->frames, ct_number(routes->frames, &(Frame){stack, site->location}));
    if (!frame->id)
        frame->id = ct_result_derive_frame(result, &(CtFrame){stack, site->location});
    return frame->id;
}

static bool is_call_from(const CtCallGraph *graph, guint index, const CtLocation *site)
{
    return ct_call_graph_is_from(graph, index, site) && ct_call_edge(graph, index)->kind == CT_CALL_PLAIN;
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

/* Appends the CtCallEdges from a sampled call to `route.function`, innermost first, or gives false. Where no
 * edge explains how a function was entered, the sample is believed. */
static bool add_route(CtRoutes *routes, Route route, GArray *edges)
{
    route = find_route(routes, route);
    for (guint i = route.first; i < route.first + route.length; i++)
        g_array_append_vals(edges, ct_call_edge(routes->graph, g_array_index(routes->edges, guint, i)), 1);
    if (route.length > 0 || !routes->has_unknown_caller[route.function])
        return route.length > 0;
    CtCallEdge edge = {*ct_result_location(routes->graph->result, route.site), route.function};
    g_array_append_val(edges, edge);
    return true;
}

static void repair_stack(CtRoutes *routes, Repair *repair)
{
    const CtCallGraph *graph = routes->graph;
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(CtCallEdge));
    CtId through = 0;
    for (CtId id = repair->sampled; id; id = ct_result_frame(graph->result, id)->parent) {
        CtId location = ct_result_frame(graph->result, id)->location;
        const CtLocation *place = ct_result_location(graph->result, location);
        bool is_target = place->address == ct_result_function(graph->result, place->function)->start &&
                         !is_call_from(graph, ct_call_graph_find(graph, place), place);
        if (!is_target && place->function &&
            add_route(routes, (Route){location, through, repair->outermost}, edges))
            repair->outermost = place->function;
        through = is_target ? place->function : 0;
    }
    for (guint i = edges->len; i-- > 0;)
        repair->stack = ct_routes_follow(routes, repair->stack, &g_array_index(edges, CtCallEdge, i));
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
