#include "analysis/gather.h"

#include <math.h>

#include "analysis/columns.h"
#include "analysis/exact_columns.h"
#include "analysis/grouping.h"
#include "analysis/remarks.h"
#include "base/error.h"
#include "base/notes.h"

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

    /* The event being walked, and the columns that it adds to. */
    guint columns[CT_EXACT_COLUMN_COUNT];
    bool counts_blocks;
    CtSurvey *survey;
} Gather;

static CtRow *row_for(Gather *gather, const CtPoint *point)
{
    GHashTable *within = gather->query->within;
    if (within &&
        !g_hash_table_contains(within, ct_result_function(point->result, point->site.function)->name))
        return NULL;
    if (!ct_filter_accepts(gather->filter, point))
        return NULL;
    if (gather->query->callers)
        return ct_grouping_callers_row(gather->grouping, point, gather->query->callers);
    return gather->query->tree ? ct_grouping_tree_row(gather->grouping, point)
                               : ct_grouping_row(gather->grouping, point, NULL);
}

static void add_point(const CtPoint *point, void *data)
{
    Gather *gather = data;
    uint32_t amounts[CT_EXACT_COLUMN_COUNT] = {1};
    if (gather->counts_blocks && point->work)
        ct_exact_amounts(point->work, amounts);
    else if (gather->counts_blocks)
        ct_notes_add(gather->table->notes, "Some instructions could not be decoded. They count in "
                                           "instructions, but in no other exact column.");
    CtRow *row = row_for(gather, point);
    for (int i = 0; i < (gather->counts_blocks ? CT_EXACT_COLUMN_COUNT : 1); i++) {
        CtColumn *column = ct_table_column(gather->table, gather->columns[i]);
        column->whole += point->value * amounts[i];
        if (row) {
            column->total += point->value * amounts[i];
            row->cells[gather->columns[i]].self += point->value * amounts[i];
        }
    }
    if (!row)
        return;
    CtColumn *column = ct_table_column(gather->table, gather->columns[0]);
    column->samples += point->samples;
    column->precise_samples += point->key.flags & CT_SAMPLE_PRECISE ? point->samples : 0;
    gather->squares[gather->columns[0]] += point->squares;
    row->cells[gather->columns[0]].self_samples += point->samples;
    row->cells[gather->columns[0]].marks |= point->marks;
    ct_survey_add(gather->survey, point);
}

/* A count knows no code, so it can be neither split nor filtered by any. */
static bool can_answer(const Gather *gather, const CtEvent *event)
{
    bool has_code = event->method != CT_METHOD_COUNTED && event->method != CT_METHOD_SCALED;
    return has_code || !ct_needs(gather->needs, CT_NEED_CODE);
}

static void gather_event(Gather *gather, CtResult *result, guint result_index, CtId id)
{
    const CtEvent *event = ct_result_event(result, id);
    gather->columns[0] = ct_table_find_column(gather->table, event->name);
    if (!can_answer(gather, event)) {
        gather->measured[result_index * gather->table->columns->len + gather->columns[0]] = false;
        ct_notes_add(
            gather->table->notes,
            "%s was counted, not sampled, so it belongs to no function or line. --by total shows it.",
            event->name);
        return;
    }
    gather->counts_blocks = ct_event_counts_blocks(event);
    for (int i = 1; gather->counts_blocks && i < CT_EXACT_COLUMN_COUNT; i++)
        gather->columns[i] = ct_table_find_column(gather->table, ct_exact_columns[i].name);

    g_auto(CtSurvey) survey;
    ct_survey_init(&survey, result);
    gather->survey = &survey;
    const CtQuery *query = gather->query;
    CtWalk walk = {
        .needs = gather->needs,
        .from = query->from,
        .to = query->to ? query->to : G_MAXUINT64,
        .raw_skid = query->raw_skid,
        .no_inline = query->no_inline,
        .visit = add_point,
        .data = gather,
    };
    ct_walk_event(&walk, result, result_index, id);
    gather->survey = NULL;
    if (ct_needs(gather->needs, CT_NEED_SOURCE))
        ct_remark_on_modules(&survey, result, gather->table);
    for (int end = 0; end < CT_STACK_END_COUNT; end++)
        gather->stack_ends[end] += survey.stack_ends[end];
}

static bool gather_results(Gather *gather, CtResults *results, GError **error)
{
    CtTable *table = gather->table;
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return false;
        for (guint i = 0; i < table->columns->len; i++)
            gather->measured[index * table->columns->len + i] =
                ct_column_is_measured(ct_table_column(table, i), result);
        for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++)
            gather_event(gather, result, index, id);
        ct_remark_on_result(result, index, ct_results_count(results), table);
    }
    return true;
}

/* Rows are made after their parents, so going backwards every child is whole before it is added. */
static void sum_children(CtTable *table)
{
    for (guint r = table->rows->len; r-- > 0;) {
        CtRow *row = table->rows->pdata[r];
        for (guint i = 0; i < table->columns->len; i++) {
            CtCell *cell = &row->cells[i];
            cell->value += cell->self;
            cell->samples += cell->self_samples;
            row->samples += cell->samples;
            if (row->parent) {
                row->parent->cells[i].value += cell->value;
                row->parent->cells[i].samples += cell->samples;
            }
        }
    }
}

static void finish_column(const Gather *gather, guint index, guint result_count)
{
    CtTable *table = gather->table;
    CtColumn *column = ct_table_column(table, index);
    guint measured_in = 0;
    for (guint result = 0; result < result_count; result++)
        measured_in += gather->measured[result * table->columns->len + index];
    if (gather->squares[index] > 0)
        column->effective_samples = column->total * column->total / gather->squares[index];
    if (measured_in == 0)
        column->total = NAN;

    bool rows_keep_to_one_result =
        ct_key_list_has(gather->keys, CT_KEY_RESULT) || ct_key_list_has(gather->keys, CT_KEY_RANK);
    if (measured_in > 0 && measured_in < result_count && !rows_keep_to_one_result)
        ct_notes_add(table->notes, "%s was measured in only %u of the %u results. --by result shows which.",
                     column->name, measured_in, result_count);
    for (guint r = 0; r < table->rows->len; r++) {
        CtRow *row = table->rows->pdata[r];
        CtCell *cell = &row->cells[index];
        bool own_result_lacks_it = !gather->measured[row->result * table->columns->len + index];
        if (measured_in == 0 || (rows_keep_to_one_result && own_result_lacks_it && cell->value == 0))
            cell->value = cell->self = NAN;
    }
}

/* A block that was counted and then taken back, as after a fault, leaves rows of nothing. */
static void drop_empty_rows(CtTable *table)
{
    for (guint r = table->rows->len; r-- > 0;) {
        const CtRow *row = table->rows->pdata[r];
        bool empty = row->function != 0;
        for (guint i = 0; i < table->columns->len; i++)
            empty &= row->cells[i].value == 0 && row->cells[i].samples == 0;
        if (empty)
            g_ptr_array_remove_index_fast(table->rows, r);
    }
}

static bool check_stacks(const Gather *gather, GError **error)
{
    double with_stacks = 0;
    for (int end = CT_STACK_COMPLETE; end < CT_STACK_END_COUNT; end++)
        with_stacks += gather->stack_ends[end];
    bool exact =
        gather->table->columns->len > 0 && ct_table_column(gather->table, 0)->method == CT_METHOD_EXACT;
    if (with_stacks == 0 && (gather->stack_ends[CT_STACK_NONE] > 0 || exact))
        return ct_fail(
            error, CT_ERROR_INPUT,
            "this result has no call stacks. Record them with 'clocktick record -g -- ./program'.");
    return !gather->query->callers ||
           ct_grouping_check_callee(gather->grouping, gather->query->callers, error);
}

bool ct_gather(const CtQuery *query, const CtKeyList *keys, CtFilter *filter, CtResults *results,
               CtTable *table, GError **error)
{
    g_autoptr(CtGrouping) grouping = ct_grouping_new(table, keys, query->no_inline);
    g_autofree double *squares = g_new0(double, table->columns->len);
    g_autofree bool *measured = g_new0(bool, table->columns->len *ct_results_count(results));
    Gather gather = {query, keys, filter, grouping, table, ct_filter_needs(filter), squares, measured};
    for (unsigned i = 0; i < keys->count; i++)
        gather.needs |= ct_key_need(keys->keys[i]);
    if (query->tree || query->callers)
        gather.needs |= CT_NEED_STACK;

    /* The total of nothing is still a row. */
    if (keys->count == 1 && keys->keys[0] == CT_KEY_TOTAL) {
        CtPoint nothing = {.result = ct_results_get(results, 0, error)};
        if (!nothing.result)
            return false;
        ct_grouping_row(grouping, &nothing, NULL);
    }
    if (!gather_results(&gather, results, error) ||
        (ct_needs(gather.needs, CT_NEED_STACK) && !check_stacks(&gather, error)))
        return false;

    sum_children(table);
    if (table->shape == CT_TABLE_FLAT && ct_needs(gather.needs, CT_NEED_CODE) &&
        !ct_key_list_has(keys, CT_KEY_TOTAL))
        drop_empty_rows(table);
    for (guint i = 0; i < table->columns->len; i++)
        if (!ct_table_column(table, i)->formula)
            finish_column(&gather, i, ct_results_count(results));
    ct_remark_on_stacks(gather.stack_ends, table);
    return true;
}
