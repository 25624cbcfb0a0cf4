#include "analysis/study/advice.h"

#include "analysis/code/exact_columns.h"
#include "analysis/code/loops.h"
#include "analysis/query/walk.h"
#include "base/notes.h"
#include "base/order.h"

/* A loop matters if it runs this share of the program's instructions, and is about floating point if this
 * share of its own do FLOPs. */
static const double HOT_SHARE = 0.03;
static const double FLOATING_SHARE = 0.1;

enum {
    MOST_LINES = 4,
};

typedef struct {
    uint64_t address;
    double executions;
    CtWork work;
} Executed;

typedef struct {
    double instructions;
    GArray *executed;
} Function;

typedef struct {
    Function *functions; /* by id */
    double instructions;
} Run;

typedef struct {
    CtId function;
    double instructions;
    double floating;              /* instructions that do FLOPs */
    double flops[CT_CLASS_COUNT]; /* by class */
    bool calls;
    double most_flops; /* of one instruction, at `address` */
    uint64_t address;
} Loop;

static void add_point(const CtPoint *point, void *data)
{
    Run *run = data;
    if (point->spins || !point->work)
        return;
    Function *function = &run->functions[point->position.function];
    if (!function->executed)
        function->executed = g_array_new(FALSE, FALSE, sizeof(Executed));
    g_array_append_vals(function->executed, &(Executed){point->position.address, point->value, *point->work},
                        1);
    function->instructions += point->value;
    run->instructions += point->value;
}

static void add_to_loop(Loop *loop, const Executed *executed)
{
    double flops = executed->executions * executed->work.flops;
    loop->instructions += executed->executions;
    loop->floating += flops > 0 ? executed->executions : 0;
    loop->flops[executed->work.class] += flops;
    loop->calls |= executed->work.call;
    if (flops > loop->most_flops) {
        loop->most_flops = flops;
        loop->address = executed->address;
    }
}

static void find_hot_loops(CtCodeCache *cache, const Run *run, CtId id, GArray *hot)
{
    const CtFlowGraph *graph = ct_code_graph(cache, id);
    g_autoptr(CtLoopForest) forest = ct_loop_forest_new(graph);
    g_autofree Loop *loops = g_new0(Loop, graph->block_count);
    const GArray *executed = run->functions[id].executed;
    for (guint i = 0; i < executed->len; i++) {
        int index = ct_code_find(graph->code, g_array_index(executed, Executed, i).address);
        int head = index == CT_CODE_NOWHERE ? CT_CODE_NOWHERE : forest->loop_of[graph->block_of[index]];
        if (head != CT_CODE_NOWHERE)
            add_to_loop(&loops[head], &g_array_index(executed, Executed, i));
    }
    for (Loop *loop = loops; loop < loops + graph->block_count; loop++) {
        loop->function = id;
        if (loop->instructions >= HOT_SHARE * run->instructions &&
            loop->floating >= FLOATING_SHARE * loop->instructions)
            g_array_append_val(hot, *loop);
    }
}

static int compare_loops(const void *left, const void *right)
{
    double a = ((const Loop *)left)->instructions;
    double b = ((const Loop *)right)->instructions;
    return CT_COMPARE(b, a);
}

/* The width that does most of the loop's FLOPs; 0 for scalar. */
static unsigned usual_width(const Loop *loop)
{
    static const unsigned widths[CT_CLASS_COUNT] = {
        [CT_CLASS_VECTOR_128] = 128, [CT_CLASS_VECTOR_256] = 256, [CT_CLASS_VECTOR_512] = 512};
    int usual = CT_CLASS_SCALAR_FP;
    for (int kind = 0; kind < CT_CLASS_COUNT; kind++)
        usual = loop->flops[kind] > loop->flops[usual] ? kind : usual;
    return widths[usual];
}

static char *describe_finding(const Loop *loop, unsigned width, unsigned cpu_width)
{
    if (width > 0)
        return g_strdup_printf("uses %u of this CPU's %u vector bits; try -march=native%s", width, cpu_width,
                               width == 256 ? " -mprefer-vector-width=512" : "");
    if (loop->calls)
        return g_strdup("is scalar, and calls a function; inline that, or use a vector library");
    return g_strdup("is scalar; -O3 -fopt-info-vec-missed says what stops vectorising");
}

static void advise_on(CtResult *result, const Run *run, const Loop *loop, unsigned cpu_width,
                      GPtrArray *advice)
{
    unsigned width = usual_width(loop);
    if (width > 0 && width >= cpu_width)
        return;
    CtSourcePosition position = ct_position_at(result, loop->function, loop->address, false);
    g_autofree char *file = g_path_get_basename(ct_result_file(result, position.file)->path);
    g_autofree char *place =
        position.line ? g_strdup_printf("%s:%u", file, position.line)
                      : g_strdup_printf("%s 0x%" G_GINT64_MODIFIER "x",
                                        ct_position_module_name(result, &position), position.address);
    g_autofree char *finding = describe_finding(loop, width, cpu_width);
    ct_notes_add(advice, "%s: the loop in %s (%.0f%% of instructions) %s.", place,
                 ct_position_name(result, &position), 100 * loop->instructions / run->instructions, finding);
}

bool ct_advise(CtResults *results, GPtrArray *advice, GError **error)
{
    CtResult *result = ct_results_get(results, 0, error);
    if (!result)
        return false;
    CtId function_count = ct_result_count(result, CT_FUNCTIONS);
    g_autofree Function *functions = g_new0(Function, function_count + 1);
    Run run = {functions};
    CtWalk walk = {.needs = CT_NEED_WORK | CT_NEED_SPIN, .to = G_MAXUINT64, .visit = add_point, .data = &run};
    unsigned cpu_width = 0;
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS) && run.instructions == 0; id++) {
        if (ct_result_event(result, id)->kind == CT_EVENT_BLOCKS) {
            cpu_width = ct_result_run(result, ct_result_event(result, id)->run)->vector_bits;
            ct_walk_event(&walk, result, 0, id);
        }
    }

    g_autoptr(CtCodeCache) cache = ct_code_cache_new(result);
    g_autoptr(GArray) hot = g_array_new(FALSE, FALSE, sizeof(Loop));
    for (CtId id = 0; id <= function_count; id++) {
        if (functions[id].executed && functions[id].instructions >= HOT_SHARE * run.instructions)
            find_hot_loops(cache, &run, id, hot);
        g_clear_pointer(&functions[id].executed, g_array_unref);
    }
    g_array_sort(hot, compare_loops);
    for (guint i = 0, before = advice->len; i < hot->len && advice->len < before + MOST_LINES; i++)
        advise_on(result, &run, &g_array_index(hot, Loop, i), cpu_width, advice);
    return true;
}
