#include "analysis/query/run.h"

#include <math.h>

#include "analysis/code/exact_columns.h"
#include "analysis/columns/columns.h"
#include "analysis/columns/metrics.h"
#include "analysis/query/gather.h"
#include "analysis/query/parallel_query.h"
#include "analysis/query/table_notes.h"
#include "analysis/runs/time_axis.h"
#include "analysis/verdicts/assessment.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/step.h"

static void choose_once(GArray *chosen, guint index)
{
    for (guint i = 0; i < chosen->len; i++)
        if (g_array_index(chosen, guint, i) == index)
            return;
    g_array_append_val(chosen, index);
}

/* An event's name may hold commas, as in cpu/event=0x3c,umask=1/, so the longest run of parts that names a
 * column is taken. Gives the number of parts used, or 0. */
static guint take_column(const CtTable *table, char **parts, GArray *chosen)
{
    guint used = 0;
    int found = -1;
    g_autoptr(GString) name = g_string_new(NULL);
    for (guint count = 1; parts[count - 1]; count++) {
        g_string_append_printf(name, "%s%s", count > 1 ? "," : "", g_strstrip(parts[count - 1]));
        int index = ct_table_find_column(table, name->str);
        if (index >= 0) {
            used = count;
            found = index;
        }
    }
    bool all = found < 0 && g_str_equal(parts[0], "all");
    for (guint index = 0; index < table->columns->len; index++)
        if (all || (int)index == found)
            choose_once(chosen, index);
    return all ? 1 : used;
}

/* The indices that --columns and --category name, then those of --metric; none if neither was given. */
static GArray *choose_columns(const CtQuery *query, CtResults *results, CtTable *table, GError **error)
{
    g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(guint));
    for (const char *const *list = query->columns; list && *list; list++) {
        g_auto(GStrv) parts = g_strsplit(*list, ",", -1);
        for (char **part = parts; *part;) {
            guint used = take_column(table, part, chosen);
            if (used == 0) {
                g_autofree char *suggestion = ct_table_suggest_column(table, *part);
                ct_fail(error, CT_ERROR_USAGE, "there is no column '%s'.%s", *part, suggestion);
                return NULL;
            }
            part += used;
        }
    }
    if (!ct_columns_in_categories(query, results, table, chosen, error))
        return NULL;
    for (guint index = 0; chosen->len > 0 && index < table->columns->len; index++) {
        const CtColumn *column = ct_table_column(table, index);
        if (column->metric && ct_query_defines_metric(query, column->name))
            choose_once(chosen, index);
    }
    for (guint i = 0; i < chosen->len; i++)
        ct_table_column(table, g_array_index(chosen, guint, i))->not_in_text = false;
    return g_steal_pointer(&chosen);
}

static void mark_unused_columns(const CtQuery *query, const GArray *chosen, CtTable *table)
{
    for (guint i = 0; i < chosen->len; i++)
        if (ct_table_column(table, g_array_index(chosen, guint, i))->metric)
            return;
    for (guint i = 0; i < table->columns->len; i++)
        ct_table_column(table, i)->is_unused = chosen->len > 0 && !query->sort;
    for (guint i = 0; i < chosen->len; i++)
        ct_table_column(table, g_array_index(chosen, guint, i))->is_unused = false;
    bool shows_the_usual =
        query->only_for_text && chosen->len == 0 && !query->sort && !(query->metrics && *query->metrics);
    for (guint i = 0; shows_the_usual && i < table->columns->len; i++) {
        CtColumn *column = ct_table_column(table, i);
        column->is_unused = i > 0 && column->kind == CT_EVENT_EDGES && column->not_in_text;
    }
}

/* Counts belong to no function, so results that hold nothing else show their totals. */
static const char *usual_key(const CtQuery *query, CtResults *results, GError **error)
{
    for (guint index = 0; index < ct_results_count(results); index++) {
        const CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return NULL;
        for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
            const CtEvent *event = ct_result_event(result, id);
            if (!ct_method_is_count(event->method) && !event->is_background)
                return "function";
        }
    }
    return query->tree || query->callers ? "function" : "total";
}

static bool read_keys(const CtQuery *query, CtResults *results, CtKeyList *keys, GError **error)
{
    const char *by = query->by ?: usual_key(query, results, error);
    if (!by)
        return false;
    *keys = query->buckets ? (CtKeyList){{CT_KEY_START, CT_KEY_END}, 2} : (CtKeyList){0};
    if ((query->by || !query->buckets) && !ct_key_list_parse(by, keys, error))
        return false;
    if (query->tree && (keys->keys[0] != CT_KEY_FUNCTION || keys->count > 2))
        return ct_fail(
            error, CT_ERROR_USAGE,
            "--tree groups by call path, so it cannot also group by '%s'. Filter with --where instead.",
            query->by);
    return true;
}

static bool is_by_kind_of_instruction(const CtKeyList *keys)
{
    for (unsigned i = 0; i < keys->count; i++)
        if (ct_needs(ct_key_need(keys->keys[i]), CT_NEED_WORK))
            return true;
    return false;
}

/* A part of a loop, such as one line or one kind of instruction, has no entries. */
static bool has_whole_loops(const CtQuery *query, const CtKeyList *keys, const CtFilter *filter)
{
    CtKeySet used = keys->asked | ct_filter_keys(filter);
    for (CtKey key = 0; key < CT_KEY_COUNT; key++) {
        bool divides = key == CT_KEY_LINE || key == CT_KEY_ADDRESS ||
                       (ct_keys[key].subject == CT_KEY_OF_INSTRUCTION && key != CT_KEY_LOOP);
        if (divides && used & CT_KEY_BIT(key))
            return false;
    }
    return ct_key_list_has(keys, CT_KEY_LOOP) && !query->callers;
}

/* Where the code matters, entries are those of functions. */
static bool has_whole_regions(const CtQuery *query, const CtKeyList *keys, const CtFilter *filter)
{
    unsigned needs = ct_filter_needs(filter);
    for (unsigned i = 0; i < keys->count; i++)
        needs |= keys->keys[i] == CT_KEY_PHASE ? 0 : ct_key_need(keys->keys[i]);
    return ct_needs(needs, CT_NEED_REGION) && !(needs & CT_NEED_CODE) && !query->callers && !query->tree &&
           !query->within;
}

static void note_if_no_regions(const CtKeyList *keys, CtTable *table)
{
    int heading = ct_table_find_heading(table, ct_key_name(CT_KEY_REGION));
    for (guint r = 0; heading >= 0 && r < table->rows->len; r++)
        if (((const CtRow *)table->rows->pdata[r])->labels[heading].type != CT_LABEL_MISSING)
            return;
    if (heading >= 0 && ct_key_list_has(keys, CT_KEY_REGION))
        ct_notes_add(table->notes,
                     "Nothing here is in a region. 'clocktick help regions' says how to mark them, and "
                     "which markers each way of measuring sees.");
}

/* Paths divide a function's counts by its instructions, which says nothing of a loop's entries on each. */
static void finish_loop_counts(const CtUnder *under, CtTable *table)
{
    int loop = ct_table_find_heading(table, ct_key_name(CT_KEY_LOOP));
    for (int id = CT_EXACT_ENTRIES; id <= CT_EXACT_ITERATIONS; id++) {
        int column = ct_table_find_column(table, ct_exact_columns[id].name);
        for (guint r = 0; column >= 0 && r < table->rows->len; r++) {
            CtRow *row = table->rows->pdata[r];
            bool is_divided = under && id == CT_EXACT_ENTRIES && ct_under_has_refused(under, row->function);
            if (row->labels[loop].type == CT_LABEL_MISSING || is_divided)
                row->cells[column].value = row->cells[column].self = NAN;
        }
    }
}

static void describe_selection(const CtQuery *query, CtTable *table)
{
    g_autoptr(GString) selection = g_string_new(NULL);
    if (query->from || query->to)
        g_string_append_printf(selection, " from %g s", query->from / 1e9);
    if (query->to)
        g_string_append_printf(selection, " to %g s", query->to / 1e9);
    for (const char *const *function = query->under; function && *function; function++)
        g_string_append_printf(selection, "%s %s", function == query->under ? " under" : " or", *function);
    for (const char *const *condition = query->where; condition && *condition; condition++)
        g_string_append_printf(selection, "%s %s", condition == query->where ? " where" : ",", *condition);
    if (query->callers && table->columns->len == 1 && ct_table_column(table, 0)->kind == CT_EVENT_EDGES)
        ct_notes_add(table->title, "The callers of %s%s", query->callers, selection->str);
    else if (query->callers)
        ct_notes_add(table->title, "The callers of %s, with what it and its callees cost under each%s",
                     query->callers, selection->str);
    else if (selection->len > 0)
        ct_notes_add(table->title, "Only%s", selection->str);
}

/* By a column that --columns leaves out, too. `lead` is the column to go by if none is named, or NULL. */
static bool sort_and_select(const CtQuery *query, const char *lead, const GArray *chosen, CtTable *table,
                            GError **error)
{
    lead = chosen->len > 0 ? ct_table_column(table, g_array_index(chosen, guint, 0))->name : lead;
    const char *name = query->sort ?: lead;
    bool is_by_key = name && ct_table_find_heading(table, name) >= 0;
    if (!ct_table_sort(table, name, error) ||
        (query->buckets && !is_by_key && !ct_table_sort(table, "start", error)))
        return false;
    if (chosen->len > 0)
        ct_table_select_columns(table, chosen);
    name = name && ct_table_find_column(table, name) >= 0 ? name : lead;
    table->sort_column = name ? MAX(ct_table_find_column(table, name), 0) : 0;
    if (table->columns->len > 0)
        ct_table_column(table, table->sort_column)->not_in_text = false;
    return true;
}

/* A function may well be missing from a part of the run, or from one side of a comparison. */
static bool check_under(const CtQuery *query, const CtFilter *filter, CtTable *table, GError **error)
{
    g_autoptr(GError) missing = NULL;
    if (!ct_filter_under(filter) || ct_under_check_names(ct_filter_under(filter), &missing))
        return true;
    if (!query->from && !query->to && !query->counterparts) {
        g_propagate_error(error, g_steal_pointer(&missing));
        return false;
    }
    ct_notes_add(table->notes, "In a part of what was read, %s", missing->message);
    return true;
}

CtTable *ct_query_run(const CtQuery *asked, CtResults *results, GError **error)
{
    CtQuery *query = &(CtQuery){0};
    *query = *asked;
    g_auto(CtStep) step = ct_step_begin("reading");
    g_autoptr(CtTable) table = ct_table_new();
    if ((query->from || query->to || query->buckets) && !ct_time_axis_share(results, error))
        return NULL;
    if (!ct_parallel_analysis_prepare(query, results, error))
        return NULL;
    if (query->tree)
        table->shape = query->callers ? CT_TABLE_CALLERS_TREE : CT_TABLE_TREE;
    if (query->analysis)
        ct_assessment_choose_form(query, results);
    CtKeyList keys;
    if (!read_keys(query, results, &keys, error))
        return NULL;
    ct_key_list_add_headings(&keys, table);
    g_autoptr(CtFilter) filter = ct_filter_new(query, results, table, error);
    query->counts_loops = filter && has_whole_loops(query, &keys, filter);
    query->counts_regions = filter && has_whole_regions(query, &keys, filter);
    query->by_data = filter && (keys.asked | ct_filter_keys(filter)) & CT_KEY_BIT(CT_KEY_DATA);
    if (!filter || !ct_under_check_results(query, results, error) ||
        !ct_columns_from_events(query, results, table, error))
        return NULL;
    if (table->columns->len == 0 && query->by_data) {
        ct_fail(error, CT_ERROR_INPUT,
                "only simulated misses know their data. Record them with 'clocktick record --simulate'.");
        return NULL;
    }
    if (table->columns->len == 0) {
        ct_fail(error, CT_ERROR_INPUT, "this result holds no events: its recording ended before it began.");
        return NULL;
    }
    CtQueryObserver observer;
    g_autoptr(CtParallelAnalysis) parallel =
        ct_query_observe_parallel(query, &keys, filter, results, table, &observer);
    g_autoptr(CtAssessment) assessment = NULL;
    if (query->analysis && !parallel && !(assessment = ct_assessment_new(query, results, table, error)))
        return NULL;
    g_autoptr(CtMetrics) metrics = ct_metrics_new(query, results, table, error);
    if (!metrics || (assessment && !ct_assessment_add_columns(assessment, metrics, table, error)) ||
        !ct_metrics_add_asked(metrics, query, table, error))
        return NULL;
    g_autoptr(GArray) chosen = choose_columns(query, results, table, error);
    if (chosen && !assessment && !parallel)
        mark_unused_columns(query, chosen, table);
    /* Sorting the empty table refuses a wrong --sort before the long part. */
    if (!chosen || !ct_table_sort(table, query->sort, error) ||
        !ct_gather(query, &keys, filter, results, table, error))
        return NULL;

    if (!check_under(query, filter, table, error))
        return NULL;
    if (query->counts_loops)
        finish_loop_counts(ct_filter_under(filter), table);
    if (assessment)
        ct_assessment_screen(assessment, results, table);
    const char *lead = parallel ? ct_parallel_analysis_conclude(parallel, table) : NULL;
    ct_metrics_evaluate(metrics, table);
    if (assessment)
        ct_assessment_conclude(assessment, metrics, table);
    if (!query->unsorted &&
        !sort_and_select(query, assessment ? ct_assessment_lead(assessment) : lead, chosen, table, error))
        return NULL;
    describe_selection(query, table);
    ct_filter_add_notes(filter, table->notes);
    note_if_no_regions(&keys, table);
    ct_note_columns(is_by_kind_of_instruction(&keys), query->from || query->to, table);
    return g_steal_pointer(&table);
}
