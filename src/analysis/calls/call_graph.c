#include "analysis/calls/call_graph.h"

#include "symbols/known_names.h"

#define SEVERAL_TARGETS G_MAXUINT32

bool ct_functions_are_namesakes(const CtResult *result, CtId one, CtId other)
{
    const CtFunction *a = ct_result_function(result, one), *b = ct_result_function(result, other);
    return a->module == b->module && g_str_equal(a->name, b->name);
}

/* False for what stays in a function or goes back to one, as a cold part or a longjmp does. */
static bool classify(const CtResult *result, const CtTransfer *transfer, CtCallKind *kind)
{
    const CtFunction *callee = ct_result_function(result, transfer->target.function);
    bool is_at_start = transfer->target.address == callee->start;
    bool is_within = transfer->site.function == transfer->target.function;
    if (transfer->flow == CT_FLOW_CALL) {
        *kind = CT_CALL_PLAIN;
        return is_at_start || !is_within;
    }
    if (ct_functions_are_namesakes(result, transfer->site.function, transfer->target.function)) {
        *kind = CT_CALL_SIDEWAYS;
        return !is_within && (is_at_start || callee->kind == CT_FUNCTION_FRAGMENT);
    }
    *kind = is_at_start ? CT_CALL_TAIL : CT_CALL_SIDEWAYS;
    return is_at_start || !transfer->is_indirect;
}

/* Its terms are the last ones, from `first_term` on. */
static void add_edge(CtCallGraph *graph, CtCallEdge edge)
{
    edge.term_count = graph->terms->len - edge.first_term;
    for (guint i = edge.first_term; i < graph->terms->len; i++) {
        const CtCountTerm *term = &g_array_index(graph->terms, CtCountTerm, i);
        edge.count +=
            term->sign * ((const CtStoredCount *)ct_numbered(graph->transfers.counts, term->count))->total;
    }
    if (edge.count > 0)
        g_array_append_val(graph->edges, edge);
    else
        g_array_set_size(graph->terms, edge.first_term);
}

static void add_known_callers(CtCallGraph *graph)
{
    const CtTransfers *transfers = &graph->transfers;
    for (guint i = 0; i < transfers->transfers->len; i = ct_transfers_end_of_site(transfers, i)) {
        const CtTransfer *transfer = &g_array_index(transfers->transfers, CtTransfer, i);
        CtCallEdge edge = {transfer->site, transfer->target.function, .first_term = graph->terms->len};
        if (!classify(graph->result, transfer, &edge.kind))
            continue;
        const CtStoredCount *target = ct_transfers_block_at(transfers, &transfer->target);
        if (!target || !ct_transfers_add_taken(transfers, i, graph->terms))
            continue;
        edge.target = target->key.location;
        add_edge(graph, edge);
    }
}

static void add_unknown_callers(CtCallGraph *graph)
{
    for (CtId id = 1; id <= ct_result_count(graph->result, CT_FUNCTIONS); id++) {
        const CtFunction *function = ct_result_function(graph->result, id);
        CtLocation start = {id, function->start};
        const CtStoredCount *block = ct_transfers_block_at(&graph->transfers, &start);
        guint first_term = graph->terms->len;
        CtCallKind kind = function->kind == CT_FUNCTION_FRAGMENT ? CT_CALL_SIDEWAYS : CT_CALL_PLAIN;
        if (block && ct_transfers_add_unexplained(&graph->transfers, &start, graph->terms))
            add_edge(graph, (CtCallEdge){{0}, id, block->key.location, kind, .first_term = first_term});
    }
}

static bool is_stub(const CtCallGraph *graph, CtId function)
{
    return ct_result_function(graph->result, function)->kind == CT_FUNCTION_STUB;
}

static bool leaves_stub(const CtCallGraph *graph, const CtCallEdge *edge)
{
    return is_stub(graph, edge->site.function) && !is_stub(graph, edge->callee);
}

/* A stub that led to several functions, as it may in several processes, stays their caller. */
static void resolve_stubs(CtCallGraph *graph)
{
    g_autofree CtId *targets = g_new0(CtId, ct_result_count(graph->result, CT_FUNCTIONS) + 1);
    g_autoptr(GArray) edges = g_steal_pointer(&graph->edges);
    graph->edges = g_array_sized_new(false, false, sizeof(CtCallEdge), edges->len);
    for (guint i = 0; i < edges->len; i++) {
        const CtCallEdge *edge = &g_array_index(edges, CtCallEdge, i);
        if (leaves_stub(graph, edge))
            targets[edge->site.function] = targets[edge->site.function] ? SEVERAL_TARGETS : edge->target;
    }
    for (guint i = 0; i < edges->len; i++) {
        CtCallEdge edge = g_array_index(edges, CtCallEdge, i);
        if (leaves_stub(graph, &edge) && targets[edge.site.function] != SEVERAL_TARGETS)
            continue;
        g_array_append_val(graph->edges, edge);
        edge.target = targets[edge.callee];
        if (!edge.target || edge.target == SEVERAL_TARGETS)
            continue;
        edge.callee = ct_result_location(graph->result, edge.target)->function;
        g_array_append_val(graph->edges, edge);
    }
}

/* A system library's wrapper and the routine that does its work bear one name, as `exp` and __ieee754_exp_fma
 * do, and are entered once. Elsewhere such a call is a recursion through a copy of the function. */
static void join_wrappers(CtCallGraph *graph)
{
    const CtResult *result = graph->result;
    for (guint i = 0; i < graph->edges->len; i++) {
        CtCallEdge *edge = &g_array_index(graph->edges, CtCallEdge, i);
        CtId caller = edge->site.function;
        if (caller && caller != edge->callee && ct_functions_are_namesakes(result, caller, edge->callee) &&
            ct_is_system_library(ct_result_module(result, ct_result_function(result, caller)->module)->path))
            edge->kind = CT_CALL_SIDEWAYS;
    }
}

static int compare_sites(const void *left, const void *right)
{
    return ct_location_compare(&((const CtCallEdge *)left)->site, &((const CtCallEdge *)right)->site);
}

static CtCallGraph *new_graph(CtResult *result, CtId run, const GPtrArray *blocks, const GPtrArray *edges)
{
    CtCallGraph *graph = g_new(CtCallGraph, 1);
    *graph = (CtCallGraph){result, run, ct_transfers_read(result, blocks, edges, run == 0),
                           g_array_new(false, false, sizeof(CtCallEdge)),
                           g_array_new(false, false, sizeof(CtCountTerm))};
    add_known_callers(graph);
    add_unknown_callers(graph);
    resolve_stubs(graph);
    join_wrappers(graph);
    g_array_sort(graph->edges, compare_sites);
    return graph;
}

CtCallGraph *ct_call_graph_new(CtResult *result, CtId run)
{
    const CtScope scope = {CT_NEED_CODE};
    g_autoptr(GPtrArray) blocks =
        ct_tally(result, ct_result_event_of_kind(result, run, CT_EVENT_BLOCKS), &scope);
    g_autoptr(GPtrArray) edges =
        ct_tally(result, ct_result_event_of_kind(result, run, CT_EVENT_EDGES), &scope);
    return new_graph(result, run, blocks, edges);
}

CtCallGraph *ct_call_graph_of_counts(CtResult *result, const GPtrArray *blocks, const GPtrArray *edges)
{
    return new_graph(result, 0, blocks, edges);
}

void ct_call_graph_free(CtCallGraph *graph)
{
    ct_transfers_clear(&graph->transfers);
    g_array_unref(graph->edges);
    g_array_unref(graph->terms);
    g_free(graph);
}

guint ct_call_graph_find(const CtCallGraph *graph, const CtLocation *site)
{
    return CT_PARTITION_POINT(i, graph->edges->len,
                              ct_location_compare(&ct_call_edge(graph, i)->site, site) < 0);
}

/* For each stored count, its CtTallyEntries in `parts`. */
static void sort_parts(const CtCallGraph *graph, const GPtrArray *parts, GSList **lists)
{
    for (guint i = 0; i < parts->len; i++) {
        const CtTallyKey *key = parts->pdata[i];
        uint32_t number;
        if (ct_numbering_find(graph->transfers.counts, &(CtCountKey){key->location, key->extent, key->origin},
                              &number))
            lists[number] = g_slist_prepend(lists[number], parts->pdata[i]);
    }
}

/* The entries being summed. */
typedef struct {
    const CtCallGraph *graph;
    const CtScope *scope;
    CtNumbering *entries;
} Sums;

static void add_entries(const Sums *sums, guint index, CtTallyKey key, double value)
{
    const CtCallEdge *edge = ct_call_edge(sums->graph, index);
    if (edge->kind == CT_CALL_SIDEWAYS)
        return;
    key.location = edge->target;
    key.extent = 0;
    key.origin = ct_needs(sums->scope->needs, CT_NEED_STACK) ? index + 1 : 0;
    uint32_t number = ct_number(sums->entries, &(CtTallyEntry){key, .count = 1});
    ((CtTallyEntry *)ct_numbered(sums->entries, number))->value += value;
}

static void add_parts(const Sums *sums, guint index, GSList **lists)
{
    const CtCallEdge *edge = ct_call_edge(sums->graph, index);
    for (guint i = 0; i < edge->term_count; i++) {
        const CtCountTerm *term = &g_array_index(sums->graph->terms, CtCountTerm, edge->first_term + i);
        for (const GSList *link = lists[term->count]; link; link = link->next) {
            const CtTallyEntry *part = link->data;
            add_entries(sums, index, part->key, term->sign * part->value);
        }
    }
}

static void sum_parts(const Sums *sums)
{
    const CtCallGraph *graph = sums->graph;
    CtScope of_code = *sums->scope;
    of_code.needs |= CT_NEED_CODE;
    CtResult *result = graph->result;
    g_autoptr(GPtrArray) blocks =
        ct_tally(result, ct_result_event_of_kind(result, graph->run, CT_EVENT_BLOCKS), &of_code);
    g_autoptr(GPtrArray) edges =
        ct_tally(result, ct_result_event_of_kind(result, graph->run, CT_EVENT_EDGES), &of_code);
    uint32_t count = ct_numbering_count(graph->transfers.counts);
    g_autofree GSList **lists = g_new0(GSList *, count);
    sort_parts(graph, blocks, lists);
    sort_parts(graph, edges, lists);
    for (guint i = 0; i < graph->edges->len; i++)
        add_parts(sums, i, lists);
    for (uint32_t i = 0; i < count; i++)
        g_slist_free(lists[i]);
}

static bool is_whole_run(const CtScope *scope)
{
    unsigned of_code = CT_NEED_STACK | CT_NEED_WORK | CT_NEED_SPIN;
    return !(scope->needs & ~of_code) && ct_scope_is_whole_run(scope);
}

GPtrArray *ct_call_graph_tally(const CtCallGraph *graph, const CtScope *scope)
{
    g_autoptr(CtNumbering) sums = ct_numbering_new(sizeof(CtTallyEntry), sizeof(CtTallyKey));
    if (is_whole_run(scope))
        for (guint i = 0; i < graph->edges->len; i++)
            add_entries(&(Sums){graph, scope, sums}, i, (CtTallyKey){.bucket = 1},
                        ct_call_edge(graph, i)->count);
    else
        sum_parts(&(Sums){graph, scope, sums});
    GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < ct_numbering_count(sums); i++) {
        const CtTallyEntry *entry = ct_numbered(sums, i);
        if (entry->value != 0)
            g_ptr_array_add(entries, g_memdup2(entry, sizeof *entry));
    }
    return entries;
}
