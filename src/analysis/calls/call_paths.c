/* One caller may use one of a function's loops and another caller another, so each outermost loop goes by its
 * own samples, as does the code outside them. But a sample may stand for code nearby, where that has no
 * counter. So a part whose samples do not add up to its instructions goes by those of its whole function, and
 * a function with too few goes by how often each site called it. */
#include "analysis/calls/call_paths.h"

#include "analysis/calls/function_parts.h"

enum {
    COUNTED_PATHS = 16, /* at most, for a function that goes by its calls */
};
#define CALLED_FROM                                                                                          \
    (1U << 31) /* with a site's first edge: the paths to that site's calls of the function                   \
                */

static const double largest_part_error = 1.5; /* as a ratio */
static const double least_sampled_share = 0.25;
static const double least_telling_share =
    0.001; /* of the run, for a function's samples to speak for its calls */

typedef struct {
    GSList *callers; /* CtCallEdge */
    CtPathShare *counted;
    guint counted_count; /* 0 until it has had its turn */
    bool is_root;        /* of some sample */
    bool is_seen;
    bool is_certain;
} Function;

struct CtCallPaths {
    const CtCallGraph *graph;
    CtRoutes *routes;
    CtFunctionParts parts;
    Function *functions;
    CtId function_count;
    CtPathShares *sampled; /* in the whole run */
};

typedef struct {
    const CtCallPaths *paths;
    const CtScope *scope;
    CtPathShares *shares;
} Sampling;

/* The part for the calls from a site that has several callees, as a dispatcher's has; otherwise 0. */
static uint32_t dispatched_part(const CtCallGraph *graph, const CtLocation *site)
{
    guint first = ct_call_graph_find(graph, site);
    unsigned callees = 0;
    for (guint i = first; callees < 2 && ct_call_graph_is_from(graph, i, site); i++)
        callees +=
            ct_result_function(graph->result, ct_call_edge(graph, i)->callee)->kind != CT_FUNCTION_STUB;
    return callees == 2 && site->function ? CALLED_FROM | first : 0;
}

/* Whom a dispatcher calls depends on who called it, which only the samples under each callee show. */
static void add_dispatches(const Sampling *sampling, CtPathOwner owner, CtId stack, double weight)
{
    const CtCallGraph *graph = sampling->paths->graph;
    while (stack) {
        const CtFrame *frame = ct_result_frame(graph->result, stack);
        const CtLocation *site = ct_result_location(graph->result, frame->location);
        owner.part = dispatched_part(graph, site);
        if (owner.part)
            ct_path_shares_add(sampling->shares, owner, frame->parent, weight);
        owner.function = site->function;
        stack = frame->parent;
    }
}

static void add_samples(const CtMeasurement *samples, size_t count, void *data)
{
    const Sampling *sampling = data;
    const CtCallPaths *paths = sampling->paths;
    const CtScope *scope = sampling->scope;
    for (const CtMeasurement *sample = samples; sample < samples + count; sample++) {
        CtLocation place = *ct_result_location(paths->graph->result, sample->location);
        CtPathOwner owner = {
            place.function,
            ct_function_parts_find(&paths->parts, &place),
            ct_needs(scope->needs, CT_NEED_THREAD) ? sample->thread : 0,
            ct_needs(scope->needs, CT_NEED_CLUSTER) ? sample->cluster : 0,
            ct_needs(scope->needs, CT_NEED_PHASE)
                ? ct_phase_map_find(scope->phases, paths->graph->run, sample)
                : 0,
        };
        CtId outermost;
        CtId stack = ct_routes_repair(paths->routes, sample->stack, place.function, &outermost);
        paths->functions[outermost].is_root = true;
        ct_path_shares_add(sampling->shares, owner, stack, sample->value);
        owner.part = CT_WHOLE_FUNCTION;
        ct_path_shares_add(sampling->shares, owner, stack, sample->value);
        add_dispatches(sampling, owner, stack, sample->value);
    }
}

static CtPathShares *read_samples(const CtCallPaths *paths, const CtScope *scope)
{
    CtResult *result = paths->graph->result;
    Sampling sampling = {paths, scope, ct_path_shares_new()};
    ct_result_scan(result, ct_result_event_of_kind(result, paths->graph->run, CT_EVENT_PATHS), 0, G_MAXUINT64,
                   add_samples, &sampling);
    ct_path_shares_finish(sampling.shares);
    return sampling.shares;
}

CtPathShares *ct_call_paths_sample(const CtCallPaths *paths, const CtScope *scope)
{
    bool has_contexts = ct_needs(scope->needs, CT_NEED_THREAD) || ct_needs(scope->needs, CT_NEED_CLUSTER) ||
                        ct_needs(scope->needs, CT_NEED_PHASE);
    return has_contexts ? read_samples(paths, scope) : NULL;
}

/* The whole run's samples that the code goes by, if any. */
static CtPathList trusted_samples(const CtCallPaths *paths, const CtLocation *place)
{
    uint32_t part = ct_function_parts_find(&paths->parts, place);
    CtPathList list = ct_path_shares_find(paths->sampled, (CtPathOwner){place->function, part});
    double ratio =
        ct_path_list_weight(list) / ct_function_parts_instructions(&paths->parts, place->function, part);
    if (ratio <= largest_part_error && ratio >= 1 / largest_part_error)
        return list;
    list = ct_path_shares_find(paths->sampled, (CtPathOwner){place->function, CT_WHOLE_FUNCTION});
    bool is_enough =
        ct_path_list_weight(list) >= least_sampled_share * paths->parts.in_function[place->function];
    return is_enough ? list : (CtPathList){0};
}

static CtPathList counted_paths(const CtCallPaths *paths, CtId function)
{
    return (CtPathList){paths->functions[function].counted, paths->functions[function].counted_count};
}

static const CtPathShare no_caller = {.reached = 1};

/* The whole run's paths to the edge's site. Empty if its function has neither samples nor had its turn. */
static CtPathList paths_to_call(const CtCallPaths *paths, const CtCallEdge *edge)
{
    CtId caller = edge->site.function;
    if (!caller)
        return (CtPathList){&no_caller, 1};
    uint32_t part = dispatched_part(paths->graph, &edge->site);
    CtPathList list =
        part ? ct_path_shares_find(paths->sampled, (CtPathOwner){edge->callee, part}) : (CtPathList){0};
    CtPathList counted = counted_paths(paths, caller);
    bool is_telling = paths->parts.in_function[caller] >= least_telling_share * paths->parts.instructions;
    if (list.count == 0 && (is_telling || counted.count == 0))
        list = trusted_samples(paths, &edge->site);
    return list.count ? list : counted;
}

/* Paths that go by calls have no owner, and so no context. */
static CtPathList in_context(CtPathList list, const CtPathShares *sampled, const CtTallyKey *key)
{
    if (list.count == 0)
        return (CtPathList){&no_caller, 1};
    CtPathOwner owner = {list.shares->owner.function, list.shares->owner.part, key->thread, key->cluster,
                         key->phase};
    CtPathList own = owner.function && sampled ? ct_path_shares_find(sampled, owner) : list;
    return own.count ? own : list;
}

CtPathList ct_call_paths_at(const CtCallPaths *paths, const CtPathShares *sampled, const CtTallyKey *key,
                            const CtLocation *place)
{
    CtPathList list = trusted_samples(paths, place);
    return in_context(list.count ? list : counted_paths(paths, place->function), sampled, key);
}

CtPathList ct_call_paths_to(const CtCallPaths *paths, const CtPathShares *sampled, const CtTallyKey *key,
                            const CtCallEdge *edge)
{
    return in_context(paths_to_call(paths, edge), sampled, key);
}

/* A path to a caller, with the edge from there. */
typedef struct {
    GArray *shares; /* CtPathShare, whose `stack` is the index of one of these */
    GArray *stacks; /* CtId */
    GPtrArray *edges;
    const CtCallEdge *edge;
    double reached;
} Candidates;

static void add_candidate(CtId stack, double from, double to, void *data)
{
    Candidates *candidates = data;
    candidates->reached += candidates->edge->count * (to - from);
    g_array_append_vals(candidates->shares, &(CtPathShare){{0}, candidates->stacks->len, candidates->reached},
                        1);
    g_array_append_val(candidates->stacks, stack);
    g_ptr_array_add(candidates->edges, (void *)candidates->edge);
}

static void keep_candidate(CtId index, double from G_GNUC_UNUSED, double to, void *data)
{
    Function *function = data;
    function->counted[function->counted_count++] = (CtPathShare){{0}, index, to};
}

/* Callers that have not had their turn are in a recursion with it, and are passed over. */
static void divide_by_calls(CtCallPaths *paths, CtId id)
{
    Function *function = &paths->functions[id];
    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(CtPathShare));
    g_autoptr(GArray) stacks = g_array_new(false, false, sizeof(CtId));
    g_autoptr(GPtrArray) edges = g_ptr_array_new();
    Candidates candidates = {shares, stacks, edges};
    for (const GSList *link = function->callers; link && !function->is_root; link = link->next) {
        candidates.edge = link->data;
        ct_path_list_visit(paths_to_call(paths, candidates.edge), COUNTED_PATHS, id, add_candidate,
                           &candidates);
    }
    function->counted = g_new(CtPathShare, MIN(shares->len, COUNTED_PATHS) + 1);
    ct_path_list_visit((CtPathList){(CtPathShare *)shares->data, shares->len}, COUNTED_PATHS, id,
                       keep_candidate, function);
    for (CtPathShare *kept = function->counted; kept < function->counted + function->counted_count; kept++)
        kept->stack = ct_routes_follow(paths->routes, g_array_index(stacks, CtId, kept->stack),
                                       edges->pdata[kept->stack]);
    if (function->counted_count == 0)
        function->counted[function->counted_count++] = no_caller;

    const CtCallEdge *only = function->callers && !function->callers->next ? function->callers->data : NULL;
    function->is_certain = only && (!only->site.function || paths->functions[only->site.function].is_certain);
}

/* Appends the functions that `root` leads to, each after those that it calls. */
static void add_in_postorder(CtCallPaths *paths, CtId root, GArray *order)
{
    typedef struct {
        CtId function;
        guint edge;
    } Visit;
    const CtCallGraph *graph = paths->graph;
    g_autoptr(GArray) visits = g_array_new(false, false, sizeof(Visit));
    for (CtId next = root; visits->len > 0 || !paths->functions[next].is_seen;) {
        if (!paths->functions[next].is_seen)
            g_array_append_vals(visits, &(Visit){next, ct_call_graph_find(graph, &(CtLocation){next})}, 1);
        paths->functions[next].is_seen = true;
        Visit *visit = &g_array_index(visits, Visit, visits->len - 1);
        if (visit->edge < graph->edges->len &&
            ct_call_edge(graph, visit->edge)->site.function == visit->function) {
            next = ct_call_edge(graph, visit->edge++)->callee;
            continue;
        }
        g_array_append_val(order, visit->function);
        g_array_set_size(visits, visits->len - 1);
    }
}

static void divide_all_by_calls(CtCallPaths *paths)
{
    const CtCallGraph *graph = paths->graph;
    for (guint i = 0; i < graph->edges->len; i++) {
        Function *callee = &paths->functions[ct_call_edge(graph, i)->callee];
        callee->callers = g_slist_prepend(callee->callers, (void *)ct_call_edge(graph, i));
    }
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(CtId));
    add_in_postorder(paths, 0, order);
    for (CtId id = 1; id <= paths->function_count; id++)
        if (paths->functions[id].is_root || !paths->functions[id].callers)
            add_in_postorder(paths, id, order);
    for (guint i = order->len; i-- > 0;)
        divide_by_calls(paths, g_array_index(order, CtId, i));
}

CtCallPaths *ct_call_paths_new(const CtCallGraph *graph, CtRoutes *routes)
{
    CtId count = ct_result_count(graph->result, CT_FUNCTIONS);
    CtCallPaths *paths = g_new(CtCallPaths, 1);
    *paths = (CtCallPaths){graph, routes, ct_function_parts(&graph->transfers, count),
                           g_new0(Function, count + 1), count};
    paths->sampled = read_samples(paths, &(CtScope){0});
    divide_all_by_calls(paths);
    return paths;
}

void ct_call_paths_free(CtCallPaths *paths)
{
    for (CtId id = 0; id <= paths->function_count; id++) {
        g_slist_free(paths->functions[id].callers);
        g_free(paths->functions[id].counted);
    }
    g_free(paths->functions);
    ct_function_parts_clear(&paths->parts);
    ct_path_shares_free(paths->sampled);
    g_free(paths);
}

bool ct_call_paths_is_certain(const CtCallPaths *paths, CtId function)
{
    return paths->functions[function].is_certain;
}

double ct_call_paths_instructions(const CtCallPaths *paths)
{
    return paths->parts.instructions;
}
