#include "analysis/calls/job_entries.h"

#include "analysis/calls/call_graph.h"
#include "analysis/code/block_records.h"

#define KEPT_AS "entries of a job"

/* One of a stored count adds `factor` to the entries at the location `target`. */
typedef struct {
    uint32_t count;
    CtId target;
    int factor;
} Term;

typedef struct {
    guint first;
    guint end;
} Terms;

/* Only the counts that have terms are there. Those of edges stand as blocks whose extent is their origin. */
typedef struct {
    GArray *terms;
    CtBlockRecords of_blocks; /* Terms */
    CtBlockRecords of_edges;
} Factors;

typedef struct {
    uint32_t context;
    CtId target;
    double entries;
} Sum;

typedef struct {
    const Factors *factors;
    CtNumbering *contexts;
    CtNumbering *sums;
} Summing;

static void free_factors(void *data)
{
    Factors *factors = data;
    g_array_unref(factors->terms);
    ct_block_records_clear(&factors->of_blocks);
    ct_block_records_clear(&factors->of_edges);
    g_free(factors);
}

static int compare_counts(const void *left, const void *right)
{
    return CT_COMPARE(((const Term *)left)->count, ((const Term *)right)->count);
}

/* By count. Most cancel: a call adds to its callee's entries what it takes from those of no known caller. */
static GArray *find_terms(const CtCallGraph *graph)
{
    g_autoptr(CtNumbering) all = ct_numbering_new(sizeof(Term), offsetof(Term, factor));
    for (guint i = 0; i < graph->edges->len; i++) {
        const CtCallEdge *edge = ct_call_edge(graph, i);
        for (guint t = 0; edge->kind != CT_CALL_SIDEWAYS && t < edge->term_count; t++) {
            const CtCountTerm *term = &g_array_index(graph->terms, CtCountTerm, edge->first_term + t);
            ((Term *)ct_numbered(all, ct_number(all, &(Term){term->count, edge->target})))->factor +=
                term->sign;
        }
    }
    GArray *terms = g_array_new(FALSE, FALSE, sizeof(Term));
    for (uint32_t i = 0; i < ct_numbering_count(all); i++)
        if (((const Term *)ct_numbered(all, i))->factor != 0)
            g_array_append_vals(terms, ct_numbered(all, i), 1);
    g_array_sort(terms, compare_counts);
    return terms;
}

static Factors *find_factors(const CtCallGraph *graph)
{
    Factors *factors = g_new(Factors, 1);
    *factors = (Factors){find_terms(graph), ct_block_records(graph->result, sizeof(Terms)),
                         ct_block_records(graph->result, sizeof(Terms))};
    const Term *terms = (const Term *)factors->terms->data;
    for (guint first = 0, end = 0; first < factors->terms->len; first = end) {
        while (end < factors->terms->len && terms[end].count == terms[first].count)
            end++;
        const CtCountKey *key = ct_numbered(graph->transfers.counts, terms[first].count);
        *(Terms *)ct_block_records_add(key->extent ? &factors->of_blocks : &factors->of_edges, key->location,
                                       key->extent ?: key->origin) = (Terms){first, end};
    }
    return factors;
}

/* Of the runs that have edges. With no `tally`, it only counts them. */
static guint add_runs(CtResults *results, CtEventKind kind, CtTally *tally)
{
    guint count = 0;
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, NULL);
        for (CtId run = 0; run <= ct_result_count(result, CT_RUNS); run++) {
            if (!ct_result_event_of_kind(result, run, CT_EVENT_EDGES))
                continue;
            count++;
            if (tally)
                ct_tally_add(tally, result, ct_result_event_of_kind(result, run, kind));
        }
    }
    return count;
}

static GPtrArray *tally_runs(CtResults *results, CtEventKind kind)
{
    const CtScope scope = {CT_NEED_CODE};
    CtTally *tally = ct_tally_new(&scope);
    add_runs(results, kind, tally);
    return ct_tally_finish(tally);
}

void ct_job_entries_prepare(CtResults *results)
{
    CtResult *first = ct_results_get(results, 0, NULL);
    if (g_datalist_get_data(ct_result_derived_from_code(first), KEPT_AS) ||
        add_runs(results, CT_EVENT_EDGES, NULL) < 2)
        return;
    g_autoptr(GPtrArray) blocks = tally_runs(results, CT_EVENT_BLOCKS);
    g_autoptr(GPtrArray) edges = tally_runs(results, CT_EVENT_EDGES);
    CtCallGraph *graph = ct_call_graph_of_counts(first, blocks, edges);
    g_datalist_set_data_full(ct_result_derived_from_code(first), KEPT_AS, find_factors(graph), free_factors);
    ct_call_graph_free(graph);
}

static void add_counts(const CtTallyKey *key, const CtMeasurement *counts, size_t count, void *data)
{
    const Summing *summing = data;
    const Factors *factors = summing->factors;
    uint32_t context = ct_number(summing->contexts, key);
    for (const CtMeasurement *at = counts; at < counts + count; at++) {
        const Terms *terms = ct_block_records_find(at->extent ? &factors->of_blocks : &factors->of_edges,
                                                   at->location, at->extent ?: at->origin);
        for (guint i = terms ? terms->first : 0; terms && i < terms->end; i++) {
            const Term *term = &g_array_index(factors->terms, Term, i);
            Sum *sum = ct_numbered(summing->sums, ct_number(summing->sums, &(Sum){context, term->target}));
            sum->entries += term->factor * (double)at->value;
        }
    }
}

GPtrArray *ct_job_entries_tally(CtResult *result, CtId event, const CtScope *scope)
{
    const Factors *factors = g_datalist_get_data(ct_result_derived_from_code(result), KEPT_AS);
    if (!factors || ct_needs(scope->needs, CT_NEED_STACK) || !ct_scope_is_whole_run(scope))
        return NULL;
    g_autoptr(CtNumbering) contexts = ct_numbering_new(sizeof(CtTallyKey), sizeof(CtTallyKey));
    g_autoptr(CtNumbering) sums = ct_numbering_new(sizeof(Sum), offsetof(Sum, entries));
    Summing summing = {factors, contexts, sums};
    CtId blocks = ct_result_event_of_kind(result, ct_result_event(result, event)->run, CT_EVENT_BLOCKS);
    ct_tally_scan(result, blocks, scope, add_counts, &summing);
    ct_tally_scan(result, event, scope, add_counts, &summing);
    GPtrArray *entries = g_ptr_array_new_full(ct_numbering_count(sums), g_free);
    for (uint32_t i = 0; i < ct_numbering_count(sums); i++) {
        const Sum *sum = ct_numbered(sums, i);
        CtTallyEntry entry = {*(const CtTallyKey *)ct_numbered(contexts, sum->context), sum->entries, 1};
        entry.key.location = sum->target;
        entry.key.bucket = 1;
        if (sum->entries != 0)
            g_ptr_array_add(entries, g_memdup2(&entry, sizeof entry));
    }
    return entries;
}
