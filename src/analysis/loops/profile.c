#include "analysis/loops/profile.h"

#include <inttypes.h>

#include "analysis/code/block.h"
#include "analysis/query/walk.h"

/* What some routines cost where no stack says whose it was, and the calls that share it. */
typedef struct {
    double costs[CT_COST_COUNT];
    double calls;
} Pool;

struct CtLoopProfile {
    CtQueryObserver observer;
    CtFilter *filter;
    double chosen[CT_COST_COUNT];
    GPtrArray *functions;
    GHashTable *builds; /* the functions by module and address, since each run has its own */
    bool has_one_result;
    GHashTable *kinds;   /* CtRoutineKind, by the name that is called */
    GHashTable *modules; /* likewise, by base name */
    char *clock;
    Pool pools[CT_ROUTINE_NONE];
    GHashTable *math_pools; /* Pool, by the name of one routine */

    guint result;
    CtFunctionProfile **by_id; /* of that result */
};

static void free_function(void *data)
{
    CtFunctionProfile *function = data;
    for (int cost = 0; cost < CT_COST_COUNT; cost++)
        g_free(function->costs[cost]);
    g_clear_pointer(&function->calls, g_array_unref);
    g_free(function->rows);
    g_free(function);
}

static const char *bare_name(const char *name)
{
    g_autofree char *bare = g_strndup(name, strcspn(name, "@"));
    return g_intern_string(bare);
}

static CtRoutineKind look_up(GHashTable *known, const char *name, CtRoutineKind (*find)(const char *name))
{
    void *kind;
    if (!g_hash_table_lookup_extended(known, name, NULL, &kind)) {
        kind = GINT_TO_POINTER(find(name));
        g_hash_table_insert(known, g_strdup(name), kind);
    }
    return GPOINTER_TO_INT(kind);
}

static CtRoutineKind kind_called(CtLoopProfile *profile, const char *name)
{
    return look_up(profile->kinds, name, ct_routine_called);
}

static void find_calls(CtLoopProfile *profile, CtCodeCache *cache, CtFunctionProfile *function)
{
    const CtBody *body = ct_result_body(ct_code_cache_result(cache), function->id);
    for (size_t i = 0; i < body->reference_count; i++) {
        const CtReference *reference = &body->references[i];
        CtRoutineKind kind = kind_called(profile, reference->name);
        const CtCode *code = kind == CT_ROUTINE_NONE ? NULL : ct_code_of(cache, function->id);
        int index = code && code->count > 0
                        ? ct_code_find(code, code->instructions->address + reference->offset)
                        : CT_CODE_NOWHERE;
        CtFlow flow = index == CT_CODE_NOWHERE ? CT_FLOW_NEXT : code->instructions[index].flow;
        if (flow != CT_FLOW_CALL && flow != CT_FLOW_JUMP)
            continue;
        const CtFlowGraph *graph = ct_code_graph(cache, function->id);
        const CtBasicBlock *block = &graph->blocks[graph->block_of[index]];
        CtRoutineCall call = {index, block->first, block->last, kind, bare_name(reference->name)};
        function->calls = function->calls ?: g_array_new(false, false, sizeof call);
        g_array_append_val(function->calls, call);
    }
}

static CtFunctionProfile *new_function(CtLoopProfile *profile, const CtPoint *point, CtId id)
{
    const CtFunction *symbol = ct_result_function(point->result, id);
    const char *module = ct_position_module_name(point->result, &(CtSourcePosition){id});
    const CtFunctionLoops *loops = ct_loops_of(point->loops, id);
    CtFunctionProfile *function = g_new(CtFunctionProfile, 1);
    *function = (CtFunctionProfile){
        .result = point->result_index,
        .id = id,
        .row_count = 1 + (loops ? loops->count : 0),
        .serves = look_up(profile->modules, module, ct_routine_of_module),
        .may_be_memcpy = symbol->kind == CT_FUNCTION_EXTENT && ct_routine_may_be_nameless(module),
    };
    if (function->serves == CT_ROUTINE_NONE)
        function->serves = ct_routine_served(symbol->name);
    function->rows = g_new0(const CtRow *, function->row_count);
    if (function->serves == CT_ROUTINE_NONE)
        find_calls(profile, ct_loop_finder_code(point->loops), function);
    g_ptr_array_add(profile->functions, function);
    return function;
}

static CtFunctionProfile *function_of(CtLoopProfile *profile, const CtPoint *point, CtId id)
{
    if (!profile->by_id || profile->result != point->result_index) {
        g_free(profile->by_id);
        profile->by_id = g_new0(CtFunctionProfile *, ct_result_count(point->result, CT_FUNCTIONS) + 1);
        profile->result = point->result_index;
    }
    CtFunctionProfile **function = &profile->by_id[id];
    if (*function || (profile->has_one_result && ct_result_count(point->result, CT_RUNS) == 1))
        return *function = *function ?: new_function(profile, point, id);
    const CtFunction *symbol = ct_result_function(point->result, id);
    const CtModule *module = ct_result_module(point->result, symbol->module);
    const CtFunctionLoops *loops = ct_loops_of(point->loops, id);
    g_autofree char *build = g_strdup_printf(
        "%s %" PRIx64 " %u %d %d %s", *module->build_id ? module->build_id : module->path, symbol->start,
        symbol->generation, ct_code_of(ct_loop_finder_code(point->loops), id)->count,
        loops ? loops->count : 0, symbol->name);
    *function = g_hash_table_lookup(profile->builds, build);
    if (!*function)
        g_hash_table_insert(profile->builds, g_steal_pointer(&build),
                            *function = new_function(profile, point, id));
    return *function;
}

static CtRoutineKind kind_served(const CtFunctionProfile *function, const CtPoint *point)
{
    CtWork work;
    if (!function->may_be_memcpy ||
        !ct_classify_at(point->result, point->position.function, point->position.address, &work))
        return function->serves;
    bool moves_many = ct_class_bits(work.class) || (work.loads && work.stores);
    return work.operation == CT_OPERATION_MOVE && moves_many ? CT_ROUTINE_COPYING : CT_ROUTINE_NONE;
}

/* False if the point has no stack. */
static bool credit_caller(CtLoopProfile *profile, const CtPoint *point, CtCostKind cost)
{
    for (CtId id = point->key.stack; id; id = ct_result_frame(point->result, id)->parent) {
        const CtLocation *at =
            ct_result_location(point->result, ct_result_frame(point->result, id)->location);
        CtFunctionProfile *caller = function_of(profile, point, at->function);
        if (caller->serves != CT_ROUTINE_NONE)
            continue;
        int index =
            ct_code_containing(ct_code_of(ct_loop_finder_code(point->loops), at->function), at->address);
        for (guint i = 0; caller->calls && i < caller->calls->len; i++)
            if (g_array_index(caller->calls, CtRoutineCall, i).instruction == index)
                g_array_index(caller->calls, CtRoutineCall, i).costs[cost] += point->value;
        return true;
    }
    return false;
}

/* The math routines differ much in cost, and each has its own name. */
static Pool *pool_of(CtLoopProfile *profile, CtRoutineKind kind, const char *name)
{
    if (kind != CT_ROUTINE_MATH || kind_called(profile, name) != kind)
        return &profile->pools[kind];
    Pool *pool = g_hash_table_lookup(profile->math_pools, bare_name(name));
    if (!pool)
        g_hash_table_insert(profile->math_pools, (void *)bare_name(name), pool = g_new0(Pool, 1));
    return pool;
}

static void observe(const CtPoint *point, const CtRow *row, const CtColumn *column, void *data)
{
    CtLoopProfile *profile = data;
    CtCostKind cost = point->key.extent ? CT_COST_INSTRUCTIONS : CT_COST_TIME;
    if (cost == CT_COST_TIME && column->sampling && !profile->clock)
        profile->clock = g_strdup(column->name);
    if (point->value == 0 || (cost == CT_COST_TIME && g_strcmp0(profile->clock, column->name) != 0))
        return;
    CtId id = point->position.function;
    CtFunctionProfile *function = function_of(profile, point, id);
    CtRoutineKind kind = kind_served(function, point);
    if (kind != CT_ROUTINE_NONE && !credit_caller(profile, point, cost))
        pool_of(profile, kind, ct_result_function(point->result, id)->name)->costs[cost] += point->value;
    bool is_chosen = ct_filter_accepts(profile->filter, point);
    profile->chosen[cost] += is_chosen ? point->value : 0;
    const CtFunctionLoops *loops = ct_loops_of(point->loops, id);
    if (!loops && !function->calls)
        return;
    const CtCode *code = ct_code_of(ct_loop_finder_code(point->loops), id);
    int index = ct_code_containing(code, point->position.address);
    if (index == CT_CODE_NOWHERE)
        return;
    function->costs[cost] = function->costs[cost] ?: g_new0(double, code->count);
    function->costs[cost][index] += point->value;
    int place = loops ? 1 + loops->loop_of[loops->graph->block_of[index]] : 0;
    if (is_chosen && (!function->rows[place] || !row->inlined))
        function->rows[place] = row;
}

CtLoopProfile *ct_loop_profile_new(guint result_count, CtFilter *code_filter)
{
    CtLoopProfile *profile = g_new(CtLoopProfile, 1);
    *profile = (CtLoopProfile){
        .observer = {observe, profile, ct_filter_needs(code_filter), .sums_runs = true},
        .filter = code_filter,
        .functions = g_ptr_array_new_with_free_func(free_function),
        .builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .has_one_result = result_count == 1,
        .kinds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .math_pools = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return profile;
}

void ct_loop_profile_free(CtLoopProfile *profile)
{
    g_ptr_array_unref(profile->functions);
    g_hash_table_unref(profile->builds);
    g_hash_table_unref(profile->kinds);
    g_hash_table_unref(profile->modules);
    g_hash_table_unref(profile->math_pools);
    g_free(profile->clock);
    g_free(profile->by_id);
    g_free(profile);
}

const CtQueryObserver *ct_loop_profile_observer(CtLoopProfile *profile)
{
    return &profile->observer;
}

const double *ct_loop_profile_chosen(const CtLoopProfile *profile)
{
    return profile->chosen;
}

const char *ct_loop_profile_clock(const CtLoopProfile *profile)
{
    return profile->clock;
}

double ct_profile_runs(const CtFunctionProfile *function, int instruction, int first, int last)
{
    if (function->costs[CT_COST_INSTRUCTIONS])
        return function->costs[CT_COST_INSTRUCTIONS][instruction];
    double sum = 0;
    for (int i = first; function->costs[CT_COST_TIME] && i <= last; i++)
        sum += function->costs[CT_COST_TIME][i];
    return sum / (last - first + 1);
}

static void count_call(CtLoopProfile *profile, const CtFunctionProfile *function, CtRoutineCall *call)
{
    call->calls = ct_profile_runs(function, call->instruction, call->first, call->last);
    profile->pools[call->kind].calls += call->calls;
    if (call->kind == CT_ROUTINE_MATH)
        pool_of(profile, call->kind, call->name)->calls += call->calls;
}

static void take_share(const Pool *pool, CtRoutineCall *call)
{
    for (int cost = 0; cost < CT_COST_COUNT && call->calls > 0; cost++)
        call->costs[cost] += pool->costs[cost] * call->calls / pool->calls;
}

static void pay_call(CtLoopProfile *profile, const CtFunctionProfile *function, CtRoutineCall *call)
{
    take_share(&profile->pools[call->kind], call);
    if (call->kind == CT_ROUTINE_MATH)
        take_share(pool_of(profile, call->kind, call->name), call);
    if (function->costs[CT_COST_INSTRUCTIONS])
        call->costs[CT_COST_INSTRUCTIONS] =
            MAX(call->costs[CT_COST_INSTRUCTIONS], call->calls * ct_routine_least_instructions(call->kind));
}

const GPtrArray *ct_loop_profile_finish(CtLoopProfile *profile)
{
    for (int pass = 0; pass < 2; pass++) {
        for (guint f = 0; f < profile->functions->len; f++) {
            const CtFunctionProfile *function = profile->functions->pdata[f];
            for (guint i = 0; function->calls && i < function->calls->len; i++)
                (pass == 0 ? count_call : pay_call)(profile, function,
                                                    &g_array_index(function->calls, CtRoutineCall, i));
        }
    }
    return profile->functions;
}
