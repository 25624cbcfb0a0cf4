/* A sample's callers are on its stack. Exact counts have no stacks, so their work is handed up the counts of
 * the calls, as gprof does, but only where those leave little doubt. Inlining is known for both. */
#include "analysis/phases/routines.h"

#include <string.h>

#include "analysis/code/exact_columns.h"
#include "analysis/code/spin_finder.h"
#include "analysis/phases/call_counts.h"
#include "base/numbering.h"

enum {
    MOST_CALLERS = 40, /* in a row, of those that are counted */
    /* The interval in which a phase begins may go to the phase before, and the calls in it too. With this
     * many for each occurrence, those are few. */
    MANY_CALLS = 8,
    /* Instructions. A longer call may have begun in another phase. */
    LONGEST_LIBRARY_CALL = 2000000,
};

/* Less of a phase than this is not followed to its callers. */
static const double LEAST_SHARE = 1e-5;

/* The work of one function, real or inlined, in one phase. */
typedef struct {
    CtId function;
    uint32_t inlined;
    guint phase;
    guint line;
    double weight;
} Work;

typedef struct {
    CtPhases *phases;
    CtResult *result;
    GHashTable *routine_of_name; /* by the result's own pointer to it */
    GPtrArray *path;             /* CtRoutine, from the innermost out */
    guint phase;                 /* from 1 */

    const CtCallCounts *calls;
    double weights[CT_PHASE_LIMIT + 1];
    double library_weights[CT_PHASE_LIMIT + 1];
} Reading;

static CtRoutine *routine_at(Reading *reading, const CtSourcePosition *position)
{
    const char *name = ct_position_name(reading->result, position);
    CtRoutine *routine = g_hash_table_lookup(reading->routine_of_name, name);
    if (routine)
        return routine;
    CtFunctionKind kind = ct_result_function(reading->result, position->function)->kind;
    const char *module = ct_position_module_name(reading->result, position);
    bool is_nameless = kind == CT_FUNCTION_EXTENT || kind == CT_FUNCTION_UNKNOWN;
    g_autofree char *shown = g_str_has_prefix(module, "ld-linux") ? g_strdup("dynamic linking")
                             : is_nameless                        ? g_strdup_printf("%s (%s)", name, module)
                                                                  : g_strdup(name);
    bool in_library = is_nameless || kind == CT_FUNCTION_STUB || g_str_has_prefix(name, "std::") ||
                      ct_function_is_in_library(reading->result, position->function);
    routine = ct_routines_get(reading->phases->routines, shown, in_library);
    routine->is_nameless = is_nameless;
    if (kind != CT_FUNCTION_UNKNOWN)
        g_hash_table_insert(reading->routine_of_name, (void *)name, routine);
    return routine;
}

/* Lengthens the path by the position's function and those that it was inlined into. */
static void enter(Reading *reading, CtSourcePosition position, double weight)
{
    GPtrArray *path = reading->path;
    do {
        CtRoutine *routine = routine_at(reading, &position);
        CtRoutine *callee = path->len > 0 ? path->pdata[path->len - 1] : NULL;
        CtRoutineWeights *weights = &routine->phases[reading->phase - 1];
        if (callee && callee->in_library && callee->on_path == 1 && !routine->in_library &&
            !g_str_equal(routine->name, "_start"))
            callee->phases[reading->phase - 1].entered += weight;
        if (routine->on_path++ == 0) {
            weights->under += weight;
            weights->height += weight * path->len;
        }
        g_ptr_array_add(path, routine);
    } while (ct_position_step_out(reading->result, &position));
}

static void leave_to(Reading *reading, guint length)
{
    while (reading->path->len > length)
        ((CtRoutine *)g_ptr_array_steal_index(reading->path, reading->path->len - 1))->on_path--;
}

static void add_own(Reading *reading, const CtSourcePosition *position, double weight)
{
    CtRoutine *routine = routine_at(reading, position);
    routine->phases[reading->phase - 1].own += weight;
    g_autofree char *line = g_strdup_printf("%u %s", position->line, routine->name);
    ct_routines_get(reading->phases->lines, line, false)->phases[reading->phase - 1].own += weight;
}

static CtSourcePosition position_of(const Reading *reading, CtId id)
{
    const CtLocation *location = ct_result_location(reading->result, id);
    return ct_position_at(reading->result, location->function, location->address, false);
}

static void add_samples(Reading *reading, const GPtrArray *entries)
{
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        if (!(reading->phase = entry->key.phase) || entry->key.flags & CT_TALLY_SPINS)
            continue;
        CtSourcePosition position = position_of(reading, entry->key.location);
        add_own(reading, &position, entry->value);
        enter(reading, position, entry->value);
        for (CtId id = entry->key.stack; id; id = ct_result_frame(reading->result, id)->parent)
            enter(reading, position_of(reading, ct_result_frame(reading->result, id)->location),
                  entry->value);
        leave_to(reading, 0);
    }
}

/* In one phase, or with 0 in all. */
static double count_calls(const GArray *calls, guint phase)
{
    double count = 0;
    for (guint i = 0; i < calls->len; i++)
        if (!phase || g_array_index(calls, CtCallCount, i).phase == phase)
            count += g_array_index(calls, CtCallCount, i).count;
    return count;
}

static bool has_one_caller(const Reading *reading, const GArray *calls)
{
    const char *first = ct_position_name(reading->result, &g_array_index(calls, CtCallCount, 0).position);
    for (guint i = 1; i < calls->len; i++)
        if (!g_str_equal(first,
                         ct_position_name(reading->result, &g_array_index(calls, CtCallCount, i).position)))
            return false;
    return true;
}

static void hand_up(Reading *reading, const GArray *calls, double weight, int depth)
{
    if (!calls || calls->len == 0 || depth > MOST_CALLERS ||
        weight < LEAST_SHARE * reading->weights[reading->phase])
        return;
    double in_phase = count_calls(calls, reading->phase);
    bool are_many = in_phase >= MANY_CALLS * reading->phases->phases[reading->phase - 1].occurrences;
    if (!are_many && !has_one_caller(reading, calls))
        return;
    double count = are_many ? in_phase : count_calls(calls, 0);
    guint length = reading->path->len;
    for (guint i = 0; i < calls->len; i++) {
        const CtCallCount *call = &g_array_index(calls, CtCallCount, i);
        if (are_many && call->phase != reading->phase)
            continue;
        enter(reading, call->position, weight * call->count / count);
        hand_up(reading, ct_calls_to(reading->calls, call->position.function), weight * call->count / count,
                depth + 1);
        leave_to(reading, length);
    }
}

/* Sums the blocks by function and line, and weighs the phases. */
static CtNumbering *sum_blocks(Reading *reading, const GPtrArray *blocks)
{
    CtNumbering *works = ct_numbering_new(sizeof(Work), offsetof(Work, weight));
    g_auto(CtSpinFinder) spin = ct_spin_finder(reading->result);
    for (guint i = 0; i < blocks->len; i++) {
        const CtTallyEntry *block = blocks->pdata[i];
        CtSourcePosition position = position_of(reading, block->key.location);
        if (!block->key.phase || ct_spin_finder_spins(&spin, position.function))
            continue;
        double weight = block->value * block->key.extent;
        Work *work = ct_numbered(works, ct_number(works, &(Work){position.function, position.inlined,
                                                                 block->key.phase, position.line}));
        work->weight += weight;
        reading->weights[block->key.phase] += weight;
    }
    return works;
}

static void add_blocks(Reading *reading, const GPtrArray *blocks)
{
    g_autoptr(CtCallCounts) calls = ct_call_counts_new(reading->result, blocks);
    reading->calls = calls;
    g_autoptr(CtNumbering) works = sum_blocks(reading, blocks);
    for (uint32_t i = 0; i < ct_numbering_count(works); i++) {
        const Work *work = ct_numbered(works, i);
        CtSourcePosition position = {work->function, .inlined = work->inlined, .line = work->line};
        reading->phase = work->phase;
        add_own(reading, &position, work->weight);
        enter(reading, position, work->weight);
        if (ct_function_is_in_library(reading->result, work->function))
            reading->library_weights[work->phase] += work->weight;
        else
            hand_up(reading, ct_calls_to(calls, work->function), work->weight, 0);
        leave_to(reading, 0);
    }
    for (reading->phase = 1; reading->phase <= reading->phases->routines->phase_count; reading->phase++) {
        double weight = reading->library_weights[reading->phase];
        if (weight > 0 &&
            weight <= LONGEST_LIBRARY_CALL * count_calls(ct_calls_to_libraries(calls), reading->phase))
            hand_up(reading, ct_calls_to_libraries(calls), weight, 0);
    }
    reading->calls = NULL;
}

/* As in finding the phases, a run's exact counts stand for it, or else its first sampled event. */
void ct_phases_add_routines(CtPhases *phases, CtResult *result, guint result_index)
{
    g_autoptr(GHashTable) routine_of_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_autofree bool *run_is_read = g_new0(bool, ct_result_count(result, CT_RUNS) + 1);
    bool is_exact = ct_result_is_exact(result);
    CtScope scope = {CT_NEED_PHASE | CT_NEED_SPIN | CT_NEED_STACK, .phases = phases->maps[result_index]};
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
        const CtEvent *event = ct_result_event(result, id);
        if (run_is_read[event->run] ||
            !(is_exact ? event->kind == CT_EVENT_BLOCKS : event->method == CT_METHOD_SAMPLED))
            continue;
        run_is_read[event->run] = true;
        g_autoptr(GPtrArray) entries = ct_tally(result, id, &scope);
        Reading reading = {phases, result, routine_of_name, path};
        (is_exact ? add_blocks : add_samples)(&reading, entries);
    }
}
