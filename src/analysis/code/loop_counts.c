#include "analysis/code/loop_counts.h"

#include <math.h>

#include "analysis/code/edge_sums.h"
#include "base/order.h"

typedef struct {
    const CtFunctionLoops *loops;
    guint turn;      /* of the run that these are for */
    double *runs;    /* by instruction */
    bool is_misread; /* some block ran that its instructions, as decoded, do not have */
    bool has_terms;

    /* The terms last found, and from what. Most functions do just the same in each rank. */
    GArray *terms; /* CtLoopTerm, by instruction; or NULL */
    double *earlier_runs;
    bool was_misread;
} Function;

struct CtLoopCounts {
    CtLoopFinder *finder;
    guint turn;
    GPtrArray *functions; /* by id; NULL for those that have not run or have no loops */
};

/* A loop, or a compiled one. */
typedef struct {
    const CtFunctionLoops *loops;
    int index;
} Choice;

static void free_function(void *data)
{
    Function *function = data;
    if (!function)
        return;
    g_free(function->runs);
    g_free(function->earlier_runs);
    g_clear_pointer(&function->terms, g_array_unref);
    g_free(function);
}

static void free_counts(void *data)
{
    CtLoopCounts *counts = data;
    g_ptr_array_unref(counts->functions);
    g_free(counts);
}

CtLoopCounts *ct_loop_counts_start(CtResult *result)
{
    CtLoopCounts *counts = g_datalist_get_data(ct_result_derived_from_code(result), "loop counts");
    if (!counts) {
        counts = g_new0(CtLoopCounts, 1);
        counts->functions = g_ptr_array_new_with_free_func(free_function);
        g_ptr_array_set_size(counts->functions, (int)ct_result_count(result, CT_FUNCTIONS) + 1);
        g_datalist_set_data_full(ct_result_derived_from_code(result), "loop counts", counts, free_counts);
    }
    counts->finder = ct_loop_finder_of(result);
    counts->turn++;
    return counts;
}

/* NULL if it has no loops. */
static Function *function_in_run(CtLoopCounts *counts, CtId id)
{
    Function *function = counts->functions->pdata[id];
    if (function && function->turn == counts->turn)
        return function;
    const CtFunctionLoops *loops = ct_loops_of(counts->finder, id);
    if (!loops)
        return NULL;
    if (!function)
        function = counts->functions->pdata[id] = g_memdup2(&(Function){loops}, sizeof *function);
    g_free(function->runs);
    function->runs = g_new0(double, loops->graph->code->count);
    function->turn = counts->turn;
    function->is_misread = function->has_terms = false;
    return function;
}

void ct_loop_counts_add(CtLoopCounts *counts, const CtLocation *start, uint32_t extent, double runs)
{
    Function *function = function_in_run(counts, start->function);
    if (!function)
        return;
    const CtCode *code = function->loops->graph->code;
    int first = ct_code_find(code, start->address);
    function->is_misread |= first == CT_CODE_NOWHERE;
    for (int i = first; first != CT_CODE_NOWHERE && i < MIN(code->count, first + (int64_t)extent); i++)
        function->runs[i] += runs;
}

static bool enters_loop(int from, int to, const void *data)
{
    const Choice *loop = data;
    return ct_loop_holds(loop->loops, loop->index, to) &&
           (from == CT_CODE_NOWHERE || !ct_loop_holds(loop->loops, loop->index, from));
}

static bool passes_test(int from, int to, const void *data)
{
    const Choice *compiled = data;
    const CtLoopForest *forest = compiled->loops->compiled;
    return from == forest->loops[compiled->index].head && ct_loop_forest_holds(forest, compiled->index, to);
}

/* For each loop, the blocks at which control can enter it. */
static GPtrArray *find_entrances(const CtFunctionLoops *loops)
{
    GPtrArray *entrances = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (int i = 0; i < loops->count; i++)
        g_ptr_array_add(entrances, g_array_new(false, false, sizeof(int)));
    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(int));
    for (int block = 0; block < loops->graph->block_count; block++) {
        ct_flow_predecessors(loops->graph, block, sources);
        if (block == 0)
            g_array_append_vals(sources, &(int){CT_CODE_NOWHERE}, 1);
        for (guint s = 0; s < sources->len; s++)
            for (int loop = loops->loop_of[block];
                 loop != CT_CODE_NOWHERE &&
                 enters_loop(g_array_index(sources, int, s), block, &(Choice){loops, loop});
                 loop = loops->loops[loop].parent)
                g_array_append_val(entrances->pdata[loop], block);
    }
    return entrances;
}

static void add_terms(Function *function, const GArray *sum, CtLoopTerm unit)
{
    for (guint i = 0; i < sum->len; i++) {
        const CtRunTerm *run = &g_array_index(sum, CtRunTerm, i);
        CtLoopTerm term = {run->instruction, unit.loop, unit.entries * run->factor,
                           unit.iterations * run->factor};
        g_array_append_val(function->terms, term);
    }
}

static bool leaves(const CtFunctionLoops *loops, int compiled, int block)
{
    return ct_loop_forest_is_left_at(loops->compiled, loops->graph, compiled, block);
}

static bool hands_over(const CtFunctionLoops *loops, int compiled)
{
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(int));
    ct_flow_successors(loops->graph, loops->compiled->loops[compiled].head, targets);
    for (guint i = 0; i < targets->len; i++)
        if (!ct_loop_holds(loops, loops->made_from[compiled], g_array_index(targets, int, i)))
            return false;
    return true;
}

/* Unoptimised code tests before each pass, and so once more than there are passes. So does a copy of a loop
 * that starts by asking whether another copy should take over. */
static bool tests_first(const CtFunctionLoops *loops, int compiled)
{
    int head = loops->compiled->loops[compiled].head;
    if (!leaves(loops, compiled, head))
        return false;
    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(int));
    ct_flow_predecessors(loops->graph, head, sources);
    for (guint i = 0; i < sources->len; i++) {
        int source = g_array_index(sources, int, i);
        if (source == head || (ct_loop_forest_holds(loops->compiled, compiled, source) &&
                               leaves(loops, compiled, source) && !hands_over(loops, compiled)))
            return false;
    }
    for (int i = loops->graph->blocks[head].first; i <= loops->graph->blocks[head].last; i++) {
        CtWork work = ct_code_work(loops->graph->code, i);
        if (work.stores || work.flops || work.operation == CT_OPERATION_ARITHMETIC)
            return false;
    }
    return true;
}

static void add_iterations(Function *function, int compiled)
{
    const CtFunctionLoops *loops = function->loops;
    const CtCompiledLoop *made = &loops->compiled->loops[compiled];
    CtLoopTerm pass = {loops->graph->blocks[made->head].first, &loops->loops[loops->made_from[compiled]],
                       .iterations = 1};
    if (function->is_misread || made->starts_at_table) {
        for (int block = 0; block < loops->graph->block_count; block++)
            if (loops->compiled->loop_of[block] == compiled)
                g_array_append_vals(function->terms,
                                    &(CtLoopTerm){loops->graph->blocks[block].last, pass.loop, 0, NAN}, 1);
        return;
    }
    if (tests_first(loops, compiled)) {
        g_autoptr(GArray) targets = g_array_new(false, false, sizeof(int));
        g_autoptr(GArray) sum = g_array_new(false, false, sizeof(CtRunTerm));
        ct_flow_successors(loops->graph, made->head, targets);
        if (!passes_test(made->head, g_array_index(targets, int, 0), &(Choice){loops, compiled}))
            g_array_remove_index(targets, 0);
        if (ct_edge_sum(loops->graph, function->runs, targets, passes_test, &(Choice){loops, compiled},
                        sum)) {
            add_terms(function, sum, pass);
            return;
        }
        pass.iterations = NAN;
    }
    g_array_append_val(function->terms, pass);
}

/* A compiler may give one loop statement several heads. Its passes are those through the innermost, unless
 * some went round another without meeting that. `is_counted` is by block. */
static bool can_bypass(const Function *function, int compiled, const bool *is_counted)
{
    const CtFunctionLoops *loops = function->loops;
    int head = loops->compiled->loops[compiled].head;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) queue = g_array_append_val(g_array_new(false, false, sizeof(int)), head);
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(int));
    for (guint next = 0; next < queue->len; next++) {
        ct_flow_successors(loops->graph, g_array_index(queue, int, next), targets);
        for (guint i = 0; i < targets->len; i++) {
            int block = g_array_index(targets, int, i);
            if (!is_counted[block] && function->runs[loops->graph->blocks[block].first] > 0 &&
                ct_loop_forest_holds(loops->compiled, compiled, block) &&
                g_hash_table_add(seen, GINT_TO_POINTER(block)))
                g_array_append_val(queue, block);
        }
    }
    return g_hash_table_contains(seen, GINT_TO_POINTER(head));
}

static bool may_have_gone_round(const Function *function, int compiled)
{
    const CtFunctionLoops *loops = function->loops;
    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(int));
    ct_flow_predecessors(loops->graph, loops->compiled->loops[compiled].head, sources);
    for (guint i = 0; i < sources->len; i++) {
        int source = g_array_index(sources, int, i);
        if (ct_loop_forest_holds(loops->compiled, compiled, source) &&
            function->runs[loops->graph->blocks[source].last] > 0)
            return true;
    }
    return loops->compiled->loops[compiled].starts_at_table;
}

/* Of a nest that was made from one statement, only the innermost loops pass through its body. */
static void add_all_iterations(Function *function)
{
    const CtFunctionLoops *loops = function->loops;
    const CtLoopForest *forest = loops->compiled;
    g_autofree bool *is_wrapper = g_new0(bool, forest->count);
    g_autofree bool *is_counted = g_new0(bool, loops->graph->block_count);
    for (int compiled = 0; compiled < forest->count; compiled++) {
        const CtCompiledLoop *made = &forest->loops[compiled];
        const CtLoop *loop = &loops->loops[loops->made_from[compiled]];
        if (made->parent != CT_CODE_NOWHERE && loops->made_from[made->parent] == loops->made_from[compiled]) {
            if (loop->is_statement && !is_wrapper[compiled] && !may_have_gone_round(function, compiled))
                continue;
            is_wrapper[made->parent] = true;
            is_counted[made->head] = !is_wrapper[compiled];
        }
        if (!is_wrapper[compiled])
            add_iterations(function, compiled);
        else if (loop->is_statement && can_bypass(function, compiled, is_counted))
            g_array_append_vals(function->terms,
                                &(CtLoopTerm){loops->graph->blocks[made->head].first, loop, 0, NAN}, 1);
    }
}

static int compare_terms(const void *left, const void *right)
{
    return ((const CtLoopTerm *)left)->instruction - ((const CtLoopTerm *)right)->instruction;
}

/* A jump table's edges are not known, so nothing tells whether one from outside the loop led into it. */
static bool may_be_entered_by_table(const Function *function, int loop)
{
    const CtFlowGraph *graph = function->loops->graph;
    bool is_outside = false;
    for (guint i = 0; i < graph->computed_jumps->len; i++) {
        int jump = g_array_index(graph->computed_jumps, int, i);
        is_outside |=
            function->runs[jump] > 0 && !ct_loop_holds(function->loops, loop, graph->block_of[jump]);
    }
    for (int block = 1, count; is_outside && block < graph->block_count; block++) {
        int first = graph->blocks[block].first;
        bool starts_at_target = function->runs[first] > 0 && !ct_flow_falls_into(graph, first) &&
                                !ct_flow_jumps_to(graph, first, &count);
        bool holds_target = function->runs[graph->blocks[block].last] > function->runs[first];
        if ((starts_at_target || holds_target) && ct_loop_holds(function->loops, loop, block))
            return true;
    }
    return false;
}

static double value_of(const Function *function, const GArray *sum)
{
    double value = 0;
    for (guint i = 0; i < sum->len; i++)
        value += g_array_index(sum, CtRunTerm, i).factor *
                 function->runs[g_array_index(sum, CtRunTerm, i).instruction];
    return value;
}

static void find_terms(Function *function)
{
    const CtFunctionLoops *loops = function->loops;
    function->terms = g_array_new(false, false, sizeof(CtLoopTerm));
    g_autoptr(GPtrArray) entrances = find_entrances(loops);
    g_autoptr(GArray) sum = g_array_new(false, false, sizeof(CtRunTerm));
    g_autofree bool *is_known = g_new0(bool, loops->count);
    for (int loop = 0; loop < loops->count; loop++) {
        g_array_set_size(sum, 0);
        is_known[loop] = !function->is_misread &&
                         ct_edge_sum(loops->graph, function->runs, entrances->pdata[loop], enters_loop,
                                     &(Choice){loops, loop}, sum) &&
                         value_of(function, sum) > 0 && !may_be_entered_by_table(function, loop);
        if (is_known[loop])
            add_terms(function, sum, (CtLoopTerm){.loop = &loops->loops[loop], .entries = 1});
    }
    for (int block = 0; block < loops->graph->block_count; block++) {
        int loop = loops->loop_of[block];
        if (loop != CT_CODE_NOWHERE && !is_known[loop])
            g_array_append_vals(function->terms,
                                &(CtLoopTerm){loops->graph->blocks[block].last, &loops->loops[loop], NAN}, 1);
    }
    add_all_iterations(function);
    g_array_sort(function->terms, compare_terms);
}

static void update_terms(Function *function)
{
    size_t size = function->loops->graph->code->count * sizeof *function->runs;
    if (!function->terms || function->was_misread != function->is_misread ||
        memcmp(function->runs, function->earlier_runs, size) != 0) {
        g_clear_pointer(&function->terms, g_array_unref);
        find_terms(function);
    }
    g_free(function->earlier_runs);
    function->earlier_runs = g_steal_pointer(&function->runs);
    function->was_misread = function->is_misread;
    function->has_terms = true;
}

const CtLoopTerm *ct_loop_counts_terms(CtLoopCounts *counts, const CtLocation *start, uint32_t extent,
                                       size_t *count)
{
    *count = 0;
    Function *function = counts->functions->pdata[start->function];
    int first = function && function->turn == counts->turn
                    ? ct_code_find(function->loops->graph->code, start->address)
                    : CT_CODE_NOWHERE;
    if (first == CT_CODE_NOWHERE)
        return NULL;
    if (!function->has_terms)
        update_terms(function);
    const CtLoopTerm *terms = (const CtLoopTerm *)function->terms->data;
    size_t from = CT_PARTITION_POINT(i, function->terms->len, terms[i].instruction < first);
    *count =
        CT_PARTITION_POINT(i, function->terms->len, terms[i].instruction < first + (int64_t)extent) - from;
    return *count ? terms + from : NULL;
}
