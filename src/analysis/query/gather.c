#include "analysis/query/gather.h"

#include <math.h>

#include "analysis/calls/call_tally.h"
#include "analysis/calls/job_entries.h"
#include "analysis/columns/columns.h"
#include "analysis/columns/durations.h"
#include "analysis/phases/find.h"
#include "analysis/query/block_sums.h"
#include "analysis/query/grouping.h"
#include "analysis/query/idle_threads.h"
#include "analysis/query/late_blocks.h"
#include "analysis/query/margins.h"
#include "analysis/query/point_values.h"
#include "analysis/query/ranks.h"
#include "analysis/query/rows.h"
#include "analysis/query/table_notes.h"
#include "analysis/query/withholding.h"
#include "analysis/runs/repeats.h"
#include "analysis/tally/buckets.h"
#include "analysis/tally/time_split.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/step.h"

typedef struct {
    const CtQuery *query;
    const CtKeyList *keys;
    CtFilter *filter;
    CtGrouping *grouping;
    CtTable *table;
    unsigned needs;
    double *squares; /* for each column */
    bool *measured;  /* for each result, for each column */
    double stack_ends[CT_STACK_END_COUNT];
    bool has_frames;          /* in any result, selected or not */
    bool has_edges;           /* some exact run has */
    bool has_paths;           /* likewise */
    bool has_estimated_paths; /* among what the rows hold */
    CtTimeUse time_use;

    const CtAxis *axis;     /* NULL unless time matters */
    const CtPhases *phases; /* NULL unless they do */
    CtRanks *ranks;         /* NULL unless rows span them */
    CtIdleThreads *idle;    /* NULL unless they are left out */

    CtBlockSums *block_sums;
    CtLateBlocks *late_blocks; /* NULL unless the observer may see exact runs as one */
    CtMargins *margins;

    /* Of the event being walked. */
    CtEventColumns event;
    const CtQueryObserver *observer; /* NULL if there is none, or it does not see the event now */
    CtRunVariance *run_variance;     /* NULL for several results, whose runs do not repeat one another */
    CtBreakdown *breakdown;
    CtTimeSplit *time_split; /* set if its counts have to be spread over time */
} Gather;

static CtRow *row_for(Gather *gather, const CtPoint *point)
{
    GHashTable *within = gather->query->within;
    if (within &&
        !g_hash_table_contains(within, ct_result_function(point->result, point->position.function)->name))
        return NULL;
    if (!ct_filter_accepts(gather->filter, point))
        return NULL;
    if (gather->query->callers)
        return ct_grouping_callers_row(gather->grouping, point, gather->query->callers);
    return gather->query->tree ? ct_grouping_tree_row(gather->grouping, point)
                               : ct_grouping_row(gather->grouping, point, NULL);
}

/* `row` is NULL for what the filter refused. */
static void add_values(Gather *gather, CtRow *row, const double *values)
{
    for (int i = 0; i < gather->event.count; i++) {
        CtColumn *column = ct_table_column(gather->table, gather->event.columns[i]);
        double known = isnan(values[i]) ? 0 : values[i];
        column->whole += known;
        if (row) {
            column->total += known;
            row->cells[gather->event.columns[i]].self += values[i];
        }
    }
}

static void add_split_values(CtRow *row, guint bucket, const double *values, void *data)
{
    Gather *gather = data;
    const CtRow *whole = row;
    if (row && gather->query->buckets)
        row = ct_grouping_row_in_bucket(gather->grouping, row, gather->axis, bucket);
    if (row && ct_table_column(gather->table, gather->event.columns[0])->geometry)
        ct_margins_divide(gather->margins, whole, row, gather->event.columns[0], values[0]);
    add_values(gather, row, values);
}

static void add_point(const CtPoint *point, void *data)
{
    Gather *gather = data;
    if (gather->event.kind == CT_EVENT_BLOCKS && !point->work && point->value != 0)
        ct_notes_add(gather->table->notes, "Some instructions could not be decoded. They count in "
                                           "instructions, but in no other exact column.");
    double values[CT_MOST_EVENT_COLUMNS] = {0};
    ct_point_values(point, &gather->event, values);
    CtRow *row = point->memo && point->memo->is_known ? point->memo->answer : row_for(gather, point);
    if (point->memo)
        *point->memo = (CtPointMemo){true, row};
    gather->has_estimated_paths |= row && point->key.flags & CT_TALLY_ESTIMATED_PATH;
    const char *callee = point->is_entry ? gather->query->callers : NULL;
    if (row && callee && !ct_function_name_matches(callee, ct_position_name(point->result, &point->position)))
        row = NULL;
    if (gather->time_split)
        ct_time_split_add(gather->time_split, row, &point->key, values);
    else
        add_values(gather, row, values);
    if (!row)
        return;
    guint own = gather->event.columns[0];
    CtColumn *column = ct_table_column(gather->table, own);
    if (gather->observer)
        gather->observer->see(point, row, column, gather->observer->data);
    CtCell *cell = &row->cells[own];
    if (column->geometry)
        ct_margins_add(gather->margins, row, own, point->key.flags, values[0]);
    column->samples += point->samples;
    if (column->sampling && point->key.flags & CT_SAMPLE_PRECISE)
        column->sampling->precise_samples += point->samples;
    gather->squares[own] += point->squares;
    cell->self_samples += point->samples;
    cell->doubtful += point->doubt * values[0];
    cell->marks |= point->marks;
    cell->was_counted = true;
    if (column->runs > 1) {
        ct_run_variance_add(gather->run_variance, point->run, column->runs, point->value, &column->deviation);
        ct_run_variance_add(gather->run_variance, point->run, column->runs, point->value, &cell->deviation);
    }
    ct_breakdown_add(gather->breakdown, point);
}

static void observe_late(const CtPoint *point, void *data)
{
    Gather *gather = data;
    const CtRow *row = row_for(gather, point);
    if (row)
        gather->observer->see(point, row, ct_table_column(gather->table, gather->event.columns[0]),
                              gather->observer->data);
}

static void add_point_unless_idle(const CtPoint *point, void *data)
{
    Gather *gather = data;
    if (!ct_idle_threads_take(gather->idle, point))
        add_point(point, gather);
}

/* A count knows no code, so it can be neither split nor filtered by any. */
static bool can_answer(const Gather *gather, const CtEvent *event)
{
    if (event->is_background)
        return (gather->needs & ~CT_NEED_PHASE) == 0;
    return !ct_method_is_count(event->method) || !(gather->needs & (CT_NEED_CODE | CT_NEED_PHASE));
}

static void mark_as_estimate(Gather *gather)
{
    for (int i = 0; i < gather->event.count; i++)
        ct_table_column(gather->table, gather->event.columns[i])->method = CT_METHOD_ESTIMATED;
    ct_notes_add(gather->table->notes,
                 "The counts were kept for the whole run and for each phase. Their split over time is an "
                 "estimate, from when each kind of interval ran.");
}

static void walk_event(Gather *gather, CtResult *result, guint result_index, CtId id)
{
    const CtEvent *event = ct_result_event(result, id);
    CtWalk walk = {
        .needs = gather->needs | gather->event.needs,
        .to = G_MAXUINT64,
        .raw_skid = gather->query->raw_skid,
        .no_inline = gather->query->no_inline,
        .visit = add_point,
        .data = gather,
        .axis = gather->axis,
        .phases = gather->phases,
    };
    if (gather->query->observer)
        walk.needs |=
            gather->query->observer->needs | (event->method == CT_METHOD_SAMPLED ? CT_NEED_STACK : 0);
    if (gather->idle && g_str_equal(event->name, CT_WALL_CLOCK)) {
        ct_idle_threads_find(gather->idle, result, id);
        walk.needs |= CT_IDLE_THREADS_NEEDS;
        walk.visit = add_point_unless_idle;
    }
    bool is_estimate = gather->axis && event->method == CT_METHOD_EXACT;
    g_autoptr(CtTimeSplit) time_split = gather->axis && ct_method_is_of_translator(event->method)
                                            ? ct_time_split_new(result, id, gather->axis)
                                            : NULL;
    gather->time_split = time_split;
    if (time_split) {
        walk.axis = NULL;
        walk.needs |= CT_NEED_THREAD | CT_NEED_CLUSTER | CT_NEED_REGION;
    }

    CtPoint of_run = {.result = result, .result_index = result_index, .run = event->run};
    bool is_seen =
        gather->query->observer && ct_filter_accepts_run(gather->filter, &of_run) &&
        !(gather->late_blocks && ct_late_blocks_take(gather->late_blocks, &walk, result, result_index, id));
    gather->observer = is_seen ? gather->query->observer : NULL;
    if (is_seen)
        ct_walk_event(&walk, result, result_index, id);
    else
        ct_block_sums_walk(gather->block_sums, &walk, &gather->event, result, result_index, id);
    if (time_split)
        ct_time_split_distribute(time_split, add_split_values, gather);
    if (is_estimate)
        mark_as_estimate(gather);
    if (event->is_background && gather->phases)
        ct_table_column(gather->table, gather->event.columns[0])->method = CT_METHOD_ESTIMATED;
    gather->time_split = NULL;
}

static void gather_event(Gather *gather, CtResult *result, guint result_index, CtId id)
{
    const CtEvent *event = ct_result_event(result, id);
    gather->has_edges |= event->kind == CT_EVENT_EDGES;
    gather->has_paths |= event->kind == CT_EVENT_PATHS;
    gather->event = ct_event_columns(event, gather->table);
    guint column = gather->event.columns[0];
    if (gather->event.count == 0 || ct_event_is_left_out(result, event) ||
        (ct_table_column(gather->table, column)->is_unused && event->kind != CT_EVENT_BLOCKS))
        return;
    if (!can_answer(gather, event)) {
        gather->measured[result_index * gather->table->columns->len + column] = false;
        ct_notes_add(gather->table->notes,
                     "%s was counted, not sampled, so it belongs to no function or %s. "
                     "--by total shows it.",
                     event->name, event->is_background ? "thread" : "line");
        return;
    }
    CtId runs = ct_result_count(result, CT_RUNS);
    bool is_one_series = gather->run_variance && ct_result_run(result, runs)->repetition + 1 == runs;
    if (is_one_series && ct_method_is_count(event->method) && !event->is_level)
        ct_table_column(gather->table, column)->runs =
            MAX(ct_table_column(gather->table, column)->runs, ct_event_repeats(result, event));

    g_auto(CtBreakdown) breakdown;
    ct_breakdown_init(&breakdown, result);
    gather->breakdown = &breakdown;
    walk_event(gather, result, result_index, id);
    CtPoint of_run = {.result = result, .result_index = result_index, .run = event->run};
    if (gather->ranks && event->coverage > 0 && ct_filter_accepts_rank(gather->filter, &of_run))
        for (int i = 0; i < gather->event.count; i++)
            ct_ranks_count_column(gather->ranks, gather->event.columns[i]);
    gather->breakdown = NULL;
    if (ct_needs(gather->needs, CT_NEED_SOURCE))
        ct_note_modules(&breakdown, result, gather->table);
    for (int end = 0; end < CT_STACK_END_COUNT; end++)
        gather->stack_ends[end] += breakdown.stack_ends[end];
    gather->has_frames |= ct_result_count(result, CT_FRAMES) > 0;
}

/* The events of a rank stand together. */
static void gather_events(Gather *gather, CtResult *result, guint index)
{
    CtId count = ct_result_count(result, CT_EVENTS);
    for (CtId id = 1; id <= count; id++) {
        gather_event(gather, result, index, id);
        CtId run = ct_result_event(result, id)->run;
        if (gather->ranks && (id == count || ct_result_event(result, id + 1)->run != run))
            ct_ranks_end_run(gather->ranks, ct_result_run(result, run));
    }
}

static void add_time_use(Gather *gather, CtResult *result, guint index)
{
    const CtQuery *query = gather->query;
    for (CtId run = 1; run <= ct_result_count(result, CT_RUNS); run++)
        if (ct_filter_accepts_run(gather->filter,
                                  &(CtPoint){.result = result, .result_index = index, .run = run}))
            ct_time_use_add(&gather->time_use, result, run, query->from, query->to ?: G_MAXUINT64);
}

/* The entries from each caller rest on no path. */
static void qualify_paths(const Gather *gather)
{
    const CtQuery *query = gather->query;
    CtTable *table = gather->table;
    bool is_by_caller =
        query->callers && !query->tree && !ct_needs(ct_filter_needs(gather->filter), CT_NEED_STACK);
    for (guint i = 0; gather->has_estimated_paths && i < table->columns->len; i++) {
        CtColumn *column = ct_table_column(table, i);
        if (column->method == CT_METHOD_EXACT && !(column->kind == CT_EVENT_EDGES && is_by_caller))
            column->method = CT_METHOD_ESTIMATED;
    }
    if (gather->has_estimated_paths || (gather->has_paths && query->every_note))
        ct_notes_add(table->notes,
                     "Each function's own counts are exact, and so are the entries from each caller. "
                     "Where it has several call paths, their shares are estimated from samples.");
    if (query->callers && gather->has_edges && !gather->has_paths)
        ct_notes_add(
            table->notes,
            "'clocktick record --exact -g' also gives the instructions and FLOPs under each caller.");
}

/* Where the time went is a note on whole runs, and none on a part of the code. */
static void finish_notes(const Gather *gather)
{
    const CtQuery *query = gather->query;
    qualify_paths(gather);
    if (gather->idle)
        ct_idle_threads_describe(gather->idle, gather->table);
    if (query->every_note || ct_needs(gather->needs, CT_NEED_STACK))
        ct_note_stacks(gather->stack_ends, gather->table);
    if (!query->every_note)
        ct_drop_needless_notes(gather->needs, &gather->time_use, gather->table);
    if (ct_filter_needs(gather->filter) || query->within || query->callers)
        return;
    ct_time_use_add_notes(&gather->time_use, gather->table->notes);
    const CtTimeUse *use = &gather->time_use;
    gather->table->is_mostly_asleep = ct_time_use_is_mostly(use, &use->asleep);
    gather->table->is_mostly_in_kernel = ct_time_use_is_mostly(use, &use->in_kernel);
}

static bool gather_results(Gather *gather, CtResults *results, GError **error)
{
    g_auto(CtStep) step = ct_step_begin("results");
    g_autoptr(CtJobs) jobs = ct_jobs_new();
    CtTable *table = gather->table;
    for (guint i = 0; i < table->columns->len && !ct_needs(gather->needs, CT_NEED_STACK); i++)
        if (ct_table_column(table, i)->kind == CT_EVENT_EDGES && !ct_table_column(table, i)->is_unused)
            ct_job_entries_prepare(results);
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return false;
        for (guint i = 0; i < table->columns->len; i++)
            gather->measured[index * table->columns->len + i] =
                ct_column_is_measured(ct_table_column(table, i), result);
        gather_events(gather, result, index);
        add_time_use(gather, result, index);
        ct_step_advance(&step, index + 1, ct_results_count(results));
        ct_jobs_add(jobs, result, index);
        ct_note_result(result, index, ct_results_count(results), table);
    }
    if (gather->late_blocks) {
        gather->event = ct_event_columns(&(CtEvent){.kind = CT_EVENT_BLOCKS}, table);
        gather->observer = gather->query->observer;
        ct_late_blocks_walk(gather->late_blocks, observe_late, gather);
    }
    ct_note_whole(results, jobs, gather->query->pairs_jobs ? 2 : 1, table);
    if (gather->ranks)
        ct_ranks_finish(gather->ranks);
    return true;
}

static void finish_column(const Gather *gather, guint index, guint result_count)
{
    CtTable *table = gather->table;
    CtColumn *column = ct_table_column(table, index);
    guint measured_in = 0;
    for (guint result = 0; result < result_count; result++)
        measured_in += gather->measured[result * table->columns->len + index];
    if (column->sampling && gather->squares[index] > 0)
        column->sampling->effective_samples = column->total * column->total / gather->squares[index];
    if (column->geometry)
        ct_margins_finish(gather->margins, index, table);
    if (column->is_level)
        ct_rows_average_level(table, index);
    if (measured_in == 0)
        column->total = NAN;

    bool rows_keep_to_one_result =
        ct_key_list_has(gather->keys, CT_KEY_RESULT) || ct_key_list_has(gather->keys, CT_KEY_RANK);
    if (measured_in > 0 && measured_in < result_count && !rows_keep_to_one_result &&
        !gather->query->pairs_jobs)
        ct_notes_add(table->notes, "%s was measured in only %u of the %u results. --by result shows which.",
                     column->name, measured_in, result_count);
    for (guint r = 0; r < table->rows->len; r++) {
        CtRow *row = table->rows->pdata[r];
        CtCell *cell = &row->cells[index];
        bool own_result_lacks_it = !gather->measured[row->result * table->columns->len + index];
        bool is_unread = (ct_method_is_count(column->method) || column->is_background) && !column->is_level &&
                         !cell->was_counted;
        bool is_never_called = column->kind == CT_EVENT_EDGES && row->inlined && cell->value == 0;
        if (measured_in == 0 || is_unread || is_never_called ||
            (rows_keep_to_one_result && own_result_lacks_it && cell->value == 0))
            cell->value = cell->self = NAN;
    }
}

static bool check_stacks(const Gather *gather, GError **error)
{
    bool needs_one_caller = gather->query->callers && !gather->query->tree;
    double with_stacks = gather->has_paths || (gather->has_edges && needs_one_caller);
    for (int end = CT_STACK_COMPLETE; end < CT_STACK_END_COUNT; end++)
        with_stacks += gather->stack_ends[end];
    if (with_stacks == 0 && gather->stack_ends[CT_STACK_NONE] > 0 && gather->has_frames)
        return ct_fail(
            error, CT_ERROR_INPUT,
            "the samples that you selected have no call stacks, although others do. Select more, or "
            "use a view that needs no callers.");
    if (with_stacks == 0 && (gather->stack_ends[CT_STACK_NONE] > 0 || gather->table->exact_results > 0))
        return ct_fail(
            error, CT_ERROR_INPUT,
            "this result has no call stacks. Record them with 'clocktick record -g -- ./program'.");
    return !gather->query->callers ||
           ct_grouping_check_callee(gather->grouping, gather->query->callers, error);
}

/* The total of nothing is still a row, and so is a bucket in which nothing happened. */
static bool add_certain_rows(Gather *gather, CtResults *results, GError **error)
{
    for (unsigned i = 0; i < gather->keys->count; i++)
        if (gather->keys->keys[i] < CT_KEY_TOTAL)
            return true;
    CtPoint nothing = {.result = ct_results_get(results, 0, error), .axis = gather->axis};
    for (nothing.key.bucket = 1; nothing.result && nothing.key.bucket <= MAX(gather->query->buckets, 1);
         nothing.key.bucket++)
        ct_grouping_row(gather->grouping, &nothing, NULL);
    return nothing.result != NULL;
}

static void finish_table(Gather *gather, CtResults *results, uint64_t to)
{
    CtTable *table = gather->table;
    ct_rows_sum_children(table);
    if (table->shape == CT_TABLE_FLAT)
        ct_rows_drop_empty(table);
    for (guint i = 0; i < table->columns->len; i++)
        if (!ct_table_column(table, i)->metric)
            finish_column(gather, i, ct_results_count(results));
    if (gather->phases && !gather->query->buckets)
        ct_phases_time_rows(gather->phases, results, gather->query->from, to, table);
    const CtQuery *query = gather->query;
    if (query->buckets && (query->analysis || (query->metrics && *query->metrics)) &&
        !ct_key_list_has(gather->keys, CT_KEY_SOCKET))
        ct_durations_time_steps(results, gather->axis, table);
    bool chooses_code = gather->query->within || ct_needs(ct_filter_needs(gather->filter), CT_NEED_CODE);
    ct_withhold_times(results, gather->needs, chooses_code, table);
    finish_notes(gather);
}

bool ct_gather(const CtQuery *query, const CtKeyList *keys, CtFilter *filter, CtResults *results,
               CtTable *table, GError **error)
{
    g_autoptr(CtGrouping) grouping = ct_grouping_new(table, keys, query);
    g_autofree double *squares = g_new0(double, table->columns->len);
    g_autofree bool *measured = g_malloc0_n(table->columns->len, ct_results_count(results));
    Gather gather = {query, keys, filter, grouping, table, ct_filter_needs(filter), squares, measured};
    g_autoptr(CtRunVariance) run_variance = ct_results_count(results) == 1 ? ct_run_variance_new() : NULL;
    gather.run_variance = run_variance;
    g_autoptr(CtMargins) margins = ct_margins_new();
    gather.margins = margins;
    CtKeySet used = ct_filter_keys(filter);
    for (unsigned i = 0; i < keys->count; i++) {
        gather.needs |= ct_key_need(keys->keys[i]);
        used |= CT_KEY_BIT(keys->keys[i]);
    }
    g_autoptr(CtBlockSums) block_sums = ct_block_sums_new(used, query->within != NULL, table);
    gather.block_sums = block_sums;
    bool sums_runs =
        query->observer && query->observer->sums_runs && !ct_key_set_has_subject(used, CT_KEY_OF_CONTEXT);
    g_autoptr(CtLateBlocks) late_blocks = sums_runs ? ct_late_blocks_new() : NULL;
    gather.late_blocks = late_blocks;
    if (query->tree || query->callers)
        gather.needs |= CT_NEED_STACK;

    uint64_t to = query->to ? query->to : G_MAXUINT64;
    g_autoptr(CtAxis) equal = NULL;
    const CtAxis *buckets = query->axis;
    if (query->buckets && !buckets) {
        equal = ct_axis_new(results, query->buckets, query->instruction_axis, query->from, to, error);
        if (!equal)
            return false;
        buckets = equal;
    }
    const CtAxis range = {1, (uint64_t[]){query->from, to}};
    if (buckets) {
        table->axis = (typeof(table->axis)){buckets->count, buckets->marks[0], buckets->marks[buckets->count],
                                            query->instruction_axis};
        gather.axis = buckets;
    } else if (query->from || query->to) {
        gather.axis = &range;
    }
    if (ct_needs(gather.needs, CT_NEED_PHASE)) {
        gather.phases = ct_phases_of(results, query->phases, error);
        if (!gather.phases)
            return false;
        ct_notes_extend(table->notes, gather.phases->notes);
    }

    g_autoptr(CtRanks) ranks = ct_ranks_new(table, keys);
    gather.ranks = ranks;
    g_autoptr(CtIdleThreads) idle =
        ct_idle_threads_are_omitted(query, keys, filter) ? ct_idle_threads_new() : NULL;
    gather.idle = idle;
    if (!add_certain_rows(&gather, results, error) || !gather_results(&gather, results, error))
        return false;
    if (ct_needs(gather.needs, CT_NEED_STACK) && !check_stacks(&gather, error))
        return false;
    finish_table(&gather, results, to);
    return true;
}
