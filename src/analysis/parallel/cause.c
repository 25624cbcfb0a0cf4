#include "analysis/parallel/cause.h"

#include "base/brief_name.h"
#include "base/numbering.h"
#include "base/order.h"
#include "base/text.h"

enum {
    NAMED_FUNCTIONS = 3,
};

/* Rules of thumb. A process is late if it causes this much of what the worst does. */
static const double LIKE_THE_WORST = 0.4;
/* The late ones stand out if they cause this much of all, and if their extra work explains that much of it.
 */
static const double STANDING_OUT = 0.6, EXPLAINING = 0.3;
static const double MOSTLY = 0.5, NOTABLE = 0.1;
/* A caller of this much of the main threads' work, such as the main program, names no cause. */
static const double NEARLY_ALL = 0.8;

typedef struct {
    CtId stack;
    CtId function;
    uint32_t inlined;
    double useful;
    double in_main_thread; /* part of that */
    double wait_caused;
} Path;

typedef struct {
    uint64_t path;
    const CtParallelProcess *process;
    double useful;
} Share;

typedef struct {
    const CtParallelProcess *process;
    double wait_caused;
    bool is_late;
} Process;

struct CtCauseSums {
    const CtSurvey *survey;
    CtNumbering *paths;
    CtNumbering *shares;
    CtNumbering *processes;
};

/* A function of the program. Its own part includes the libraries that it calls. */
typedef struct {
    const char *name;
    double own;
    double with_callees;
    double useful; /* with its callees */
    double in_main_thread;
    uint32_t last_path; /* plus one, so that recursion counts once */
    guint depth;        /* how many calls lay below it there */
} Function;

CtCauseSums *ct_cause_sums_new(const CtSurvey *survey)
{
    CtCauseSums sums = {
        survey,
        ct_numbering_new(sizeof(Path), offsetof(Path, inlined) + sizeof(uint32_t)),
        ct_numbering_new(sizeof(Share), offsetof(Share, useful)),
        ct_numbering_new(sizeof(Process), offsetof(Process, wait_caused)),
    };
    return g_memdup2(&sums, sizeof sums);
}

void ct_cause_sums_free(CtCauseSums *sums)
{
    ct_numbering_free(sums->paths);
    ct_numbering_free(sums->shares);
    ct_numbering_free(sums->processes);
    g_free(sums);
}

void ct_cause_clear(CtCause *cause)
{
    g_clear_pointer(&cause->late, g_ptr_array_unref);
    g_free(cause->code);
    g_free(cause->meanwhile);
}

static Process *process_of(const CtCauseSums *sums, const CtParallelProcess *process)
{
    return ct_numbered(sums->processes, ct_number(sums->processes, &(Process){process}));
}

void ct_cause_sums_add(CtCauseSums *sums, const CtWaitPoint *point)
{
    Process *process = process_of(sums, point->process);
    bool is_unplaced = point->key->stack_end == CT_STACK_NONE && point->key->state != CT_STATE_RUNNING;
    if (point->site || is_unplaced)
        return;
    uint32_t number = ct_number(
        sums->paths, &(Path){point->key->stack, point->position->function, point->position->inlined});
    Path *path = ct_numbered(sums->paths, number);
    if (point->event == CT_OF_WAIT_CAUSED) {
        path->wait_caused += point->value;
        process->wait_caused += point->value;
        return;
    }
    const CtThread *thread = ct_result_thread(point->process->result, point->key->thread);
    path->useful += point->value;
    path->in_main_thread += thread->tid == thread->pid ? point->value : 0;
    Share *share = ct_numbered(sums->shares, ct_number(sums->shares, &(Share){number, point->process}));
    share->useful += point->value;
}

/* Gives the waiting that the late ones cause, or 0 if they do not stand out. */
static double mark_late(const CtCauseSums *sums, GPtrArray *late)
{
    GArray *records = ct_numbering_records(sums->processes);
    Process *processes = (Process *)records->data;
    double worst = 0, all = 0, of_late = 0;
    for (guint i = 0; i < records->len; i++) {
        worst = MAX(worst, processes[i].wait_caused);
        all += processes[i].wait_caused;
    }
    for (guint i = 0; i < records->len; i++) {
        processes[i].is_late = processes[i].wait_caused >= LIKE_THE_WORST * worst;
        of_late += processes[i].is_late ? processes[i].wait_caused : 0;
        if (processes[i].is_late)
            g_ptr_array_add(late, (void *)processes[i].process);
    }
    return late->len < records->len && of_late >= STANDING_OUT * all ? of_late : 0;
}

/* For each path, how much longer a late process spends on it than another. Gives their sum. */
static double weigh_by_excess(const CtCauseSums *sums, guint late, double *weights)
{
    guint others = ct_numbering_count(sums->processes) - late;
    double sum = 0;
    for (uint32_t i = 0; i < ct_numbering_count(sums->shares); i++) {
        const Share *share = ct_numbered(sums->shares, i);
        double part =
            process_of(sums, share->process)->is_late ? share->useful / late : -share->useful / others;
        weights[share->path] += part;
        sum += part;
    }
    return sum;
}

static void credit(GHashTable *functions, const char *name, const Function *part)
{
    Function *function = g_hash_table_lookup(functions, name);
    if (!function)
        g_hash_table_insert(functions, (void *)name,
                            function = g_memdup2(&(Function){name}, sizeof *function));
    if (function->last_path == part->last_path)
        return;
    function->own += part->depth == 0 ? part->with_callees : 0;
    function->with_callees += part->with_callees;
    function->useful += part->useful;
    function->in_main_thread += part->in_main_thread;
    function->last_path = part->last_path;
    function->depth = part->depth;
}

static void credit_path(const CtCauseSums *sums, uint32_t number, double weight, GHashTable *functions)
{
    CtResult *result = ((const CtParallelProcess *)sums->survey->processes->pdata[0])->result;
    const Path *path = ct_numbered(sums->paths, number);
    Function part = {.with_callees = weight,
                     .useful = path->useful,
                     .in_main_thread = path->in_main_thread,
                     .last_path = number + 1};
    const CtSourcePosition innermost = {path->function, .inlined = path->inlined};
    CtSourcePosition position = innermost;
    for (CtId stack = path->stack;;) {
        for (bool more = !ct_classifier_is_library(sums->survey->classifier, position.function); more;
             more = ct_position_step_out(result, &position), part.depth++)
            credit(functions, ct_position_name(result, &position), &part);
        if (!stack)
            break;
        const CtLocation *call = ct_result_location(result, ct_result_frame(result, stack)->location);
        position = ct_position_at(result, call->function, call->address, false);
        stack = ct_result_frame(result, stack)->parent;
    }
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

static void name_code(const CtCauseSums *sums, const double *weights, CtCause *cause)
{
    g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    double weight = 0, in_main_thread = 0;
    for (uint32_t i = 0; i < ct_numbering_count(sums->paths); i++) {
        credit_path(sums, i, weights[i], functions);
        weight += weights[i];
        in_main_thread += ((const Path *)ct_numbered(sums->paths, i))->in_main_thread;
    }
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    GHashTableIter all;
    g_hash_table_iter_init(&all, functions);
    for (void *function; g_hash_table_iter_next(&all, NULL, &function);)
        g_ptr_array_add(sorted, function);
    g_ptr_array_sort(sorted, compare_own);
    const Function *one = find_one(sorted, weight, in_main_thread);
    cause->is_one_name = one != NULL;
    cause->code = one ? ct_name_brief(one->name) : list_several(sorted, weight);
    cause->excess = one ? one->with_callees : weight;
}

static int compare_ranks(const void *left, const void *right)
{
    return CT_COMPARE(ct_process_rank(*(CtParallelProcess *const *)left),
                      ct_process_rank(*(CtParallelProcess *const *)right));
}

CtCause ct_cause_find(const CtCauseSums *sums)
{
    CtCause cause = {g_ptr_array_new()};
    uint32_t count = ct_numbering_count(sums->paths);
    g_autofree double *weights = g_new0(double, count);
    double of_late = sums->survey->jobs->len == 1 ? mark_late(sums, cause.late) : 0;
    guint others = ct_numbering_count(sums->processes) - cause.late->len;
    /* All of another's threads wait for each nanosecond that one of a late process's works longer. */
    double threads = of_late > 0 ? ((const CtParallelProcess *)cause.late->pdata[0])->threads : 0;
    bool is_explained = of_late > 0 && weigh_by_excess(sums, cause.late->len, weights) * others * threads >=
                                           EXPLAINING * of_late;
    if (is_explained)
        name_code(sums, weights, &cause);
    else
        g_ptr_array_set_size(cause.late, 0);
    g_ptr_array_sort(cause.late, compare_ranks);

    for (uint32_t i = 0; i < count; i++)
        weights[i] = ((const Path *)ct_numbered(sums->paths, i))->wait_caused;
    g_auto(CtCause) charged = {0};
    name_code(sums, weights, is_explained ? &charged : &cause);
    if (charged.is_one_name && g_strcmp0(charged.code, cause.code) != 0)
        cause.meanwhile = g_steal_pointer(&charged.code);
    return cause;
}
