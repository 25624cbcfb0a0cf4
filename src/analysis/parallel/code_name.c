#include "analysis/parallel/code_name.h"

#include "analysis/code/source_position.h"
#include "base/brief_name.h"
#include "base/order.h"
#include "base/text.h"

enum {
    NAMED_FUNCTIONS = 3,
};

/* Rules of thumb. A caller of nearly all the main threads' work, such as the main program, says nothing. */
static const double NEARLY_ALL = 0.8, MOSTLY = 0.5, NOTABLE = 0.1;

/* A function of the program. Its own part includes the libraries that it calls. */
typedef struct {
    const char *name;
    bool is_nameless;
    double own;
    double with_callees;
    double useful; /* with its callees */
    double in_main_thread;
    uint32_t last_path; /* plus one, so that recursion counts once */
    guint depth;        /* how many calls lay below it there */
} Function;

static void credit(GHashTable *functions, const char *name, const Function *part)
{
    Function *function = g_hash_table_lookup(functions, name);
    if (!function)
        g_hash_table_insert(functions, (void *)name,
                            function = g_memdup2(&(Function){name, part->is_nameless}, sizeof *function));
    if (function->last_path == part->last_path)
        return;
    function->own += part->depth == 0 ? part->with_callees : 0;
    function->with_callees += part->with_callees;
    function->useful += part->useful;
    function->in_main_thread += part->in_main_thread;
    function->last_path = part->last_path;
    function->depth = part->depth;
}

static void credit_path(const CtSurvey *survey, const CtWorkPath *path, uint32_t number, double weight,
                        bool names_libraries, GHashTable *functions)
{
    CtResult *result = ((const CtParallelProcess *)survey->processes->pdata[0])->result;
    Function part = {.with_callees = weight,
                     .useful = path->useful,
                     .in_main_thread = path->in_main_thread,
                     .last_path = number + 1};
    const CtSourcePosition innermost = {path->function, .inlined = path->inlined};
    CtSourcePosition position = innermost;
    /* Only the main thread has the callers of an OpenMP region, so they would seem to be its extra work. */
    CtId region = ct_classify_stack(survey->classifier, path->stack, path->function).region;
    for (CtId stack = path->stack;;) {
        if (ct_classify_stack(survey->classifier, stack, position.function).region != region)
            part.with_callees = 0;
        part.is_nameless = ct_result_function(result, position.function)->kind == CT_FUNCTION_EXTENT;
        bool is_skipped = names_libraries ? part.is_nameless || ct_classifier_is_runtime(survey->classifier,
                                                                                         position.function)
                                          : ct_classifier_is_library(survey->classifier, position.function);
        for (bool more = !is_skipped; more; more = ct_position_step_out(result, &position), part.depth++)
            credit(functions, ct_position_name(result, &position), &part);
        if (!stack)
            break;
        const CtLocation *call = ct_result_location(result, ct_result_frame(result, stack)->location);
        position = ct_position_at(result, call->function, call->address, false);
        stack = ct_result_frame(result, stack)->parent;
    }
    part.is_nameless = ct_result_function(result, path->function)->kind == CT_FUNCTION_EXTENT;
    if (part.depth == 0)
        credit(functions, ct_position_name(result, &innermost), &part);
}

static int compare_own(const void *left, const void *right)
{
    const Function *a = *(Function *const *)left, *b = *(Function *const *)right;
    return CT_COMPARE(b->own, a->own) ?: g_strcmp0(a->name, b->name);
}

static bool may_be_named(const Function *function, double weight, double in_main_thread)
{
    return function->own > MOSTLY * weight || (function->with_callees > MOSTLY * weight &&
                                               function->in_main_thread <= NEARLY_ALL * in_main_thread);
}

/* Of the functions that hold most of the weight, the narrowest that holds nearly as much as any. */
static const Function *find_one(const GPtrArray *functions, double weight, double in_main_thread)
{
    double most = 0;
    for (guint i = 0; i < functions->len; i++)
        if (may_be_named(functions->pdata[i], weight, in_main_thread))
            most = MAX(most, ((const Function *)functions->pdata[i])->with_callees);
    const Function *found = NULL;
    for (guint i = 0; i < functions->len; i++) {
        const Function *function = functions->pdata[i];
        if (!may_be_named(function, weight, in_main_thread) || function->with_callees < NEARLY_ALL * most)
            continue;
        if (!found ||
            (CT_COMPARE(function->useful, found->useful) ?: CT_COMPARE(function->depth, found->depth)) < 0)
            found = function;
    }
    return found;
}

static char *list_several(const GPtrArray *sorted, double weight)
{
    g_autoptr(GPtrArray) named = g_ptr_array_new_with_free_func(g_free);
    double listed = 0;
    for (guint i = 0; i < MIN(sorted->len, NAMED_FUNCTIONS); i++) {
        const Function *function = sorted->pdata[i];
        g_autofree char *name = ct_name_brief(function->name);
        if (function->own <= NOTABLE * weight)
            break;
        listed += function->own;
        g_ptr_array_add(named, g_strdup_printf("%s (%.0f%%)", name, 100 * function->own / weight));
    }
    return listed > MOSTLY * weight ? ct_text_list(named, NAMED_FUNCTIONS) : NULL;
}

typedef struct {
    CtCodeName name;
    bool is_nameless;
    bool is_broad;
} Choice;

static Choice name_code(const CtSurvey *survey, const GArray *paths, const double *weights,
                        bool names_libraries)
{
    g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    double weight = 0, in_main_thread = 0;
    for (uint32_t i = 0; i < paths->len; i++) {
        const CtWorkPath *path = &g_array_index(paths, CtWorkPath, i);
        credit_path(survey, path, i, weights[i], names_libraries, functions);
        weight += weights[i];
        in_main_thread += path->stack ? path->in_main_thread : 0;
    }
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    GHashTableIter all;
    g_hash_table_iter_init(&all, functions);
    for (void *function; g_hash_table_iter_next(&all, NULL, &function);)
        g_ptr_array_add(sorted, function);
    g_ptr_array_sort(sorted, compare_own);
    const Function *one = find_one(sorted, weight, in_main_thread);
    if (one)
        return (Choice){{ct_name_brief(one->name), true, one->with_callees},
                        one->is_nameless,
                        one->in_main_thread > NEARLY_ALL * in_main_thread};
    return (Choice){{list_several(sorted, weight), false, weight}};
}

/* An installed library's function says more than one of a stripped program, or one that holds all its work.
 */
CtCodeName ct_code_name(const CtSurvey *survey, const GArray *paths, const double *weights)
{
    Choice own = name_code(survey, paths, weights, false);
    if (!own.is_nameless && !own.is_broad)
        return own.name;
    Choice any = name_code(survey, paths, weights, true);
    bool is_better = any.name.text && !any.is_nameless;
    g_free((is_better ? own : any).name.text);
    return (is_better ? any : own).name;
}
