#include "analysis/diff/comparison.h"

#include <math.h>
#include <signal.h>

#include "analysis/diff/noise.h"
#include "analysis/diff/phase_pairs.h"
#include "analysis/query/counterparts.h"
#include "analysis/query/run.h"
#include "analysis/runs/partial.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/step.h"

typedef enum {
    BEFORE,
    AFTER,
    SIDE_COUNT,
} Side;

typedef struct {
    CtResult *results[SIDE_COUNT];
    CtTable *tables[SIDE_COUNT];
    GArray *columns[SIDE_COUNT]; /* guint: where each column of the comparison is in that table */
    CtCell *absent[SIDE_COUNT];  /* the cells of a row that it lacks */
    CtTable *table;
} Comparison;

static void comparison_clear(Comparison *comparison)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        g_clear_pointer(&comparison->tables[side], ct_table_free);
        g_clear_pointer(&comparison->columns[side], g_array_unref);
        g_free(comparison->absent[side]);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

static bool run_queries(Comparison *comparison, const CtQuery *query, CtResults *const *results,
                        GError **error)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        g_clear_pointer(&comparison->tables[side], ct_table_free);
        if (!(comparison->tables[side] = ct_query_run(query, results[side], error))) {
            g_prefix_error(error, "%s: ", ct_result_path(comparison->results[side]));
            return false;
        }
    }
    return true;
}

static CtObservation observe(const Comparison *comparison, Side side, guint column, const CtCell *cells)
{
    return (CtObservation){comparison->tables[side], g_array_index(comparison->columns[side], guint, column),
                           cells};
}

static void add_column(Comparison *comparison, guint old_index, guint new_index)
{
    const CtColumn *old = ct_table_column(comparison->tables[BEFORE], old_index);
    CtColumn column = *ct_table_column(comparison->tables[AFTER], new_index);
    if (!g_str_equal(old->unit, column.unit)) {
        ct_notes_add(comparison->table->notes, "%s is not compared: it is in %s before and in %s after.",
                     column.name, old->unit, column.unit);
        return;
    }
    if (old->method != column.method)
        ct_notes_add(comparison->table->notes,
                     "%s was %s before and %s after, which may itself be the difference.", column.name,
                     ct_method_name(old->method), ct_method_name(column.method));
    guint index = comparison->table->columns->len;
    g_array_append_val(comparison->columns[BEFORE], old_index);
    g_array_append_val(comparison->columns[AFTER], new_index);
    column.method = MAX(column.method, old->method);
    column.coverage = MIN(column.coverage, old->coverage);
    column.ranks = 0;
    column.sampling = column.sampling ?: old->sampling;
    column.change = &(CtColumnChange){old->total, ct_noise_judge(observe(comparison, BEFORE, index, NULL),
                                                                 observe(comparison, AFTER, index, NULL))};
    ct_table_add_column(comparison->table, &column);
}

static void note_lone_columns(Comparison *comparison, Side side)
{
    const CtTable *table = comparison->tables[side];
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < table->columns->len; i++)
        if (ct_table_find_column(comparison->tables[!side], ct_table_column(table, i)->name) < 0)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", ct_table_column(table, i)->name);
    if (names->len > 0)
        ct_notes_add(comparison->table->notes, "Only %s has %s.", ct_result_path(comparison->results[side]),
                     names->str);
}

static bool match_columns(Comparison *comparison, GError **error)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const CtTable *table = comparison->tables[side];
        comparison->columns[side] = g_array_new(false, false, sizeof(guint));
        comparison->absent[side] = g_new0(CtCell, table->columns->len);
        for (guint i = 0; i < table->columns->len; i++)
            if (!ct_column_has_shares(ct_table_column(table, i)) || isnan(ct_table_column(table, i)->total))
                comparison->absent[side][i].value = NAN;
        note_lone_columns(comparison, side);
    }
    const CtTable *after = comparison->tables[AFTER];
    for (guint i = 0; i < after->columns->len; i++) {
        int old = ct_table_find_column(comparison->tables[BEFORE], ct_table_column(after, i)->name);
        if (old >= 0)
            add_column(comparison, old, i);
    }
    return comparison->table->columns->len > 0 ||
           ct_fail(
               error, CT_ERROR_INPUT,
               "the results have no event in common: %s has %s, and %s has %s. Record both in the same way.",
               ct_result_path(comparison->results[BEFORE]),
               ct_table_column(comparison->tables[BEFORE], 0)->name,
               ct_result_path(comparison->results[AFTER]), ct_table_column(after, 0)->name);
}

static char *identity_of(const CtTable *table, const CtRow *row)
{
    GString *identity = g_string_new(NULL);
    for (guint i = 0; i < table->headings->len; i++) {
        g_autofree char *text = ct_label_to_string(&row->labels[i]);
        g_string_append_printf(identity, "%zu:%s", strlen(text), text);
    }
    return g_string_free(identity, false);
}

/* Either may be NULL. */
static void add_row(Comparison *comparison, const CtRow *old, const CtRow *new)
{
    CtTable *table = comparison->table;
    CtRow *row = ct_table_add_row(table);
    const CtRow *named = new ?: old;
    row->inlined = named->inlined;
    for (guint i = 0; i < table->headings->len; i++)
        row->labels[i] = named->labels[i].type == CT_LABEL_TEXT ? ct_table_text(table, named->labels[i].text)
                                                                : named->labels[i];
    for (guint i = 0; i < table->columns->len; i++) {
        CtObservation before = observe(comparison, BEFORE, i, old ? old->cells : comparison->absent[BEFORE]);
        CtObservation after = observe(comparison, AFTER, i, new ? new->cells : comparison->absent[AFTER]);
        row->cells[i] = (CtCell){
            .value = after.cells[after.column].value,
            .before = before.cells[before.column].value,
            .few_samples = before.cells[before.column].few_samples || after.cells[after.column].few_samples,
            .verdict = ct_noise_judge(before, after),
        };
    }
}

static void match_rows(Comparison *comparison)
{
    const CtTable *before = comparison->tables[BEFORE], *after = comparison->tables[AFTER];
    g_autoptr(GHashTable) unmatched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < before->rows->len; i++)
        g_hash_table_insert(unmatched, identity_of(before, before->rows->pdata[i]), before->rows->pdata[i]);
    for (guint i = 0; i < after->rows->len; i++) {
        g_autofree char *identity = identity_of(after, after->rows->pdata[i]);
        add_row(comparison, g_hash_table_lookup(unmatched, identity), after->rows->pdata[i]);
        g_hash_table_remove(unmatched, identity);
    }
    GHashTableIter gone;
    g_hash_table_iter_init(&gone, unmatched);
    for (void *row; g_hash_table_iter_next(&gone, NULL, &row);)
        add_row(comparison, row, NULL);
}

static bool has_text(const GPtrArray *texts, const char *text)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *)texts, text, g_str_equal, NULL);
}

/* What is said of one result alone is marked as that. */
static void join_texts(const GPtrArray *before, const GPtrArray *after, GPtrArray *texts)
{
    for (guint i = 0; i < before->len; i++)
        if (!has_text(after, before->pdata[i]))
            ct_notes_add(texts, "Before: %s", (char *)before->pdata[i]);
    for (guint i = 0; i < after->len; i++)
        ct_notes_add(texts, "%s%s",
                     has_text(before, after->pdata[i]) ? "" : "After: ", (char *)after->pdata[i]);
}

static void add_notes(Comparison *comparison)
{
    CtTable *table = comparison->table;
    join_texts(comparison->tables[BEFORE]->title, comparison->tables[AFTER]->title, table->title);
    join_texts(comparison->tables[BEFORE]->notes, comparison->tables[AFTER]->notes, table->notes);
    join_texts(comparison->tables[BEFORE]->partial, comparison->tables[AFTER]->partial, table->partial);
    if (ct_table_find_heading(table, "address") >= 0)
        ct_notes_add(table->notes,
                     "Addresses match only if the binary was not rebuilt. --by line survives that.");
}

CtTable *ct_compare(const CtQuery *query, CtResults *before, CtResults *after, GError **error)
{
    g_auto(CtStep) step = ct_step_begin("comparing");
    g_autoptr(CtTable) table = ct_table_new();
    table->is_comparison = true;
    g_auto(Comparison) comparison = {.table = table};
    if (!(comparison.results[BEFORE] = ct_results_get(before, 0, error)) ||
        !(comparison.results[AFTER] = ct_results_get(after, 0, error)))
        return NULL;
    g_autoptr(CtCounterparts) counterparts =
        ct_counterparts_new(comparison.results[BEFORE], comparison.results[AFTER], table->notes);
    CtQuery matched = *query;
    matched.counterparts = counterparts;
    CtResults *const results[] = {before, after};
    if (!run_queries(&comparison, &matched, results, error))
        return NULL;
    /* The first run shows whether the query has to do with phases at all. */
    CtPhases *old_phases = ct_results_phase_cache(before)->phases,
             *new_phases = ct_results_phase_cache(after)->phases;
    if (old_phases && new_phases) {
        ct_phases_pair(old_phases, new_phases);
        if (!run_queries(&comparison, &matched, results, error))
            return NULL;
    }
    /* If only one of them knows functions, their totals are all that they share. */
    matched.by = "total";
    if (comparison.tables[BEFORE]->headings->len != comparison.tables[AFTER]->headings->len &&
        !run_queries(&comparison, &matched, results, error))
        return NULL;

    for (guint i = 0; i < comparison.tables[AFTER]->headings->len; i++)
        ct_table_add_heading(table, ct_table_heading(comparison.tables[AFTER], i));
    if (!match_columns(&comparison, error))
        return NULL;
    match_rows(&comparison);
    add_notes(&comparison);
    return ct_table_sort(table, query->sort, error) ? g_steal_pointer(&table) : NULL;
}

enum {
    SIGNALLED_STATUS = 128, /* a shell adds the signal's number to it */
};

static int32_t worst_status(const CtResult *result)
{
    int32_t status = 0;
    for (CtId id = 1; id <= ct_result_count(result, CT_RUNS); id++)
        status = MAX(status, ct_result_run(result, id)->exit_status);
    return status;
}

static bool check_whole(const CtResult *result, const CtColumn *column, GError **error)
{
    g_autoptr(GPtrArray) reasons = ct_notes_new();
    ct_partial_add_reasons(result, reasons);
    if (column->method != CT_METHOD_EXACT)
        ct_partial_add_lost_samples(result, reasons);
    g_autoptr(CtJobs) jobs = ct_jobs_new();
    ct_jobs_add(jobs, result, 0);
    ct_jobs_add_missing(jobs, reasons);
    int32_t status = worst_status(result);
    if (status > SIGNALLED_STATUS && status < SIGNALLED_STATUS + NSIG)
        ct_notes_add(reasons, "signal %d ended it, with status %d", status - SIGNALLED_STATUS, status);
    g_autofree char *why = ct_partial_join(reasons);
    return !*why || ct_fail(error, CT_ERROR_INPUT,
                            "%s covers only part of the program (%s), so its total cannot be judged.",
                            ct_result_path(result), why);
}

bool ct_compare_check_runs(CtResults *before, CtResults *after, const CtColumn *column, GError **error)
{
    const CtResult *results[SIDE_COUNT];
    for (Side side = 0; side < SIDE_COUNT; side++) {
        results[side] = ct_results_get(side == BEFORE ? before : after, 0, error);
        if (!results[side] || !check_whole(results[side], column, error))
            return false;
    }
    return worst_status(results[BEFORE]) == worst_status(results[AFTER]) ||
           ct_fail(
               error, CT_ERROR_INPUT,
               "the program exited with status %d before and %d after, so the totals cannot be judged: a run "
               "that fails early would pass.",
               worst_status(results[BEFORE]), worst_status(results[AFTER]));
}
