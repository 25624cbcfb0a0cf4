/* A sample's callers are on its stack. Exact counts have no stacks, so their work is handed up the counts of
 * the calls, as gprof does, but only where those leave little doubt. Inlining is known for both. */
#include "analysis/phases/routines.h"

#include <string.h>

#include "analysis/code/block_records.h"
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

/* One line of one function, real or inlined. */
typedef struct {
    CtId function;
    uint32_t inlined;
    uint32_t line;
    bool in_library;
    bool is_in_run;
    double
        weights[]; /* by phase from 0: of all runs, and then, unless it is a library's, of the one in hand */
} Line;

typedef struct {
    uint32_t line; /* its number plus one, or 0 if it spins */
    guint sites;   /* as in call_counts.h */
} Block;

typedef struct {
    CtPhases *phases;
    CtResult *result;
    GHashTable *routine_of_name; /* by the results' own pointer to it */
    GPtrArray *path;             /* CtRoutine, from the innermost out */
    guint phase;                 /* from 1 */

    /* For exact counts. */
    CtBlockRecords blocks;
    CtNumbering *lines;
    CtCallCounts *calls;
    CtSpinFinder *spin;
    /* Of the run in hand. */
    GArray *own_lines; /* the numbers of the program's own */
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
    if (calls->len == 0 || depth > MOST_CALLERS || weight < LEAST_SHARE * reading->weights[reading->phase])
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

static CtSourcePosition position_of_line(const Line *line)
{
    return (CtSourcePosition){line->function, .inlined = line->inlined, .line = line->line};
}

static Block describe_block(Reading *reading, CtId location, uint32_t extent)
{
    CtSourcePosition position = position_of(reading, location);
    bool in_library = ct_function_is_in_library(reading->result, position.function);
    guint sites =
        in_library ? 0 : ct_call_counts_find_sites(reading->calls, reading->result, location, extent);
    if (ct_spin_finder_spins(reading->spin, position.function))
        return (Block){0, sites};
    union {
        Line line;
        char room[sizeof(Line) + 2 * CT_PHASE_LIMIT * sizeof(double)];
    } record = {.room = {0}};
    record.line = (Line){position.function, position.inlined, position.line, in_library};
    /* Routines are kept in the order in which they first ran. */
    do
        routine_at(reading, &position);
    while (ct_position_step_out(reading->result, &position));
    return (Block){ct_number(reading->lines, &record) + 1, sites};
}

static void add_blocks(const CtTallyKey *context, const CtMeasurement *counts, size_t count, void *data)
{
    Reading *reading = data;
    guint phase = context->phase, phase_count = reading->phases->routines->phase_count;
    const GArray *lines = ct_numbering_records(reading->lines);
    size_t line_size = g_array_get_element_size((GArray *)lines);
    double all = 0, in_libraries = 0;
    for (const CtMeasurement *at = counts; at < counts + count; at++) {
        Block *block = ct_block_records_find(&reading->blocks, at->location, at->extent);
        if (!block) {
            block = ct_block_records_add(&reading->blocks, at->location, at->extent);
            *block = describe_block(reading, at->location, at->extent);
        }
        if (block->sites)
            ct_call_counts_add(reading->calls, block->sites, phase, (double)at->value);
        if (!phase || !block->line)
            continue;
        Line *line = (Line *)(lines->data + (block->line - 1) * line_size);
        double weight = (double)at->value * at->extent;
        all += weight;
        line->weights[phase - 1] += weight;
        if (line->in_library) {
            in_libraries += weight;
            continue;
        }
        line->weights[phase_count + phase - 1] += weight;
        if (!line->is_in_run)
            g_array_append_vals(reading->own_lines, &(uint32_t){block->line - 1}, 1);
        line->is_in_run = true;
    }
    reading->weights[phase] += all;
    reading->library_weights[phase] += in_libraries;
}

/* Gives the callers their part of a run, by that run's calls. */
static void hand_up_run(Reading *reading)
{
    guint phase_count = reading->phases->routines->phase_count;
    ct_call_counts_end_run(reading->calls);
    for (guint i = 0; i < reading->own_lines->len; i++) {
        Line *line = ct_numbered(reading->lines, g_array_index(reading->own_lines, uint32_t, i));
        line->is_in_run = false;
        for (reading->phase = 1; reading->phase <= phase_count; reading->phase++) {
            double *weight = &line->weights[phase_count + reading->phase - 1];
            if (*weight > 0 && *weight >= LEAST_SHARE * reading->weights[reading->phase]) {
                enter(reading, position_of_line(line), 0);
                hand_up(reading, ct_calls_to(reading->calls, line->function), *weight, 0);
                leave_to(reading, 0);
            }
            *weight = 0;
        }
    }
    const GArray *to_libraries = ct_calls_to_libraries(reading->calls);
    for (reading->phase = 1; reading->phase <= phase_count; reading->phase++) {
        double weight = reading->library_weights[reading->phase];
        if (weight > 0 && weight <= LONGEST_LIBRARY_CALL * count_calls(to_libraries, reading->phase))
            hand_up(reading, to_libraries, weight, 0);
    }
    g_array_set_size(reading->own_lines, 0);
    memset(reading->weights, 0, sizeof reading->weights);
    memset(reading->library_weights, 0, sizeof reading->library_weights);
}

static void add_lines(Reading *reading)
{
    for (uint32_t i = 0; i < ct_numbering_count(reading->lines); i++) {
        const Line *line = ct_numbered(reading->lines, i);
        CtSourcePosition position = position_of_line(line);
        for (reading->phase = 1; reading->phase <= reading->phases->routines->phase_count; reading->phase++) {
            double weight = line->weights[reading->phase - 1];
            if (weight == 0)
                continue;
            add_own(reading, &position, weight);
            enter(reading, position, weight);
            leave_to(reading, 0);
        }
    }
}

/* As in finding the phases, a run's exact counts stand for it, or else its first sampled event. */
static CtId standing_event(const CtResult *result, CtId run, bool is_exact)
{
    if (is_exact)
        return ct_result_event_of_kind(result, run, CT_EVENT_BLOCKS);
    CtId id = ct_result_next_event(result, run, 0);
    while (id && ct_result_event(result, id)->method != CT_METHOD_SAMPLED)
        id = ct_result_next_event(result, run, id);
    return id;
}

void ct_phases_add_routines(CtPhases *phases, CtResults *results)
{
    CtResult *first = ct_results_get(results, 0, NULL);
    bool is_exact = ct_result_is_exact(first);
    g_autoptr(GHashTable) routine_of_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_auto(CtBlockRecords) blocks = ct_block_records(first, sizeof(Block));
    g_autoptr(CtNumbering) lines = ct_numbering_new(
        sizeof(Line) + 2 * phases->routines->phase_count * sizeof(double), offsetof(Line, in_library));
    g_autoptr(CtCallCounts) calls = ct_call_counts_new(first);
    g_auto(CtSpinFinder) spin = ct_spin_finder(first);
    g_autoptr(GArray) own_lines = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Reading reading = {phases, first, routine_of_name, path, 0, blocks, lines, calls, &spin, own_lines};
    CtScope scope = {CT_NEED_PHASE | CT_NEED_SPIN | CT_NEED_STACK};
    CtTally *samples = ct_tally_new(&scope);
    for (guint index = 0; index < phases->result_count; index++) {
        reading.result = ct_results_get(results, index, NULL);
        scope.phases = phases->maps[index];
        for (CtId run = 0; run <= ct_result_count(reading.result, CT_RUNS); run++) {
            CtId event = standing_event(reading.result, run, is_exact);
            if (event && is_exact) {
                ct_tally_scan(reading.result, event, &scope, add_blocks, &reading);
                hand_up_run(&reading);
            } else if (event) {
                ct_tally_add(samples, reading.result, event);
            }
        }
    }
    g_autoptr(GPtrArray) entries = ct_tally_finish(samples);
    add_samples(&reading, entries);
    add_lines(&reading);
}
