#include "analysis/diff/comparison.h"

#include "analysis/diff/phase_pairs.h"
#include "analysis/diff/remarks.h"
#include "analysis/query/counterparts.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/step.h"

typedef struct {
    const CtComparedRuns *runs;
    CtDiffSide *before, *after;
    CtTable *table;
} Comparison;

static void comparison_clear(Comparison *comparison)
{
    g_clear_pointer(&comparison->before, ct_diff_side_free);
    g_clear_pointer(&comparison->after, ct_diff_side_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

static bool run_queries(Comparison *comparison, const CtQuery *query, GError **error)
{
    comparison_clear(comparison);
    comparison->before = ct_diff_side_new(query, comparison->runs->before, error);
    if (comparison->before)
        comparison->after = ct_diff_side_new(query, comparison->runs->after, error);
    return comparison->after != NULL;
}

/* The runs of both sides are numbered together, those before first. */
static guint run_count(const Comparison *comparison)
{
    return comparison->runs->before->len + comparison->runs->after->len;
}

static const CtTable *table_of(const Comparison *comparison, guint run)
{
    guint before = comparison->runs->before->len;
    return run < before ? ct_diff_side_table(comparison->before, run)
                        : ct_diff_side_table(comparison->after, run - before);
}

static const char *path_of(const Comparison *comparison, guint run)
{
    guint before = comparison->runs->before->len;
    return run < before ? ct_diff_side_path(comparison->before, run)
                        : ct_diff_side_path(comparison->after, run - before);
}

static bool has_few_samples(const CtDiffSide *side, const char *column, const char *identity)
{
    for (guint run = 0; run < ct_diff_side_count(side); run++)
        if (ct_observation_has_few_samples(ct_diff_side_observe(side, run, column, identity)))
            return true;
    return false;
}

/* A NULL identity stands for the total. */
static CtCell compare_cell(const Comparison *comparison, const char *column, const char *identity)
{
    CtSpread before = ct_diff_side_spread(comparison->before, column, identity);
    CtSpread after = ct_diff_side_spread(comparison->after, column, identity);
    CtCell cell = {
        .value = after.mean,
        .deviation = after.deviation,
        .before = before.mean,
        .before_deviation = before.deviation,
        .few_samples = has_few_samples(comparison->before, column, identity) ||
                       has_few_samples(comparison->after, column, identity),
    };
    if (before.runs == 1 && after.runs == 1)
        cell.verdict = ct_noise_judge(ct_diff_side_observe(comparison->before, 0, column, identity),
                                      ct_diff_side_observe(comparison->after, 0, column, identity));
    else
        cell.verdict = ct_spread_judge(before, after,
                                       !identity || ct_table_find_heading(comparison->table, "total") == 0);
    if (cell.few_samples && cell.verdict == CT_VERDICT_SIGNIFICANT)
        cell.verdict = CT_VERDICT_NOISE;
    return cell;
}

/* Makes `column` say what holds for that run's too. False if the two cannot be compared. */
static bool join_column(const Comparison *comparison, guint run, CtColumn *column, CtMethod method)
{
    GPtrArray *notes = comparison->table->notes;
    const CtTable *table = table_of(comparison, run);
    const CtColumn *other = ct_table_column(table, ct_table_find_column(table, column->name));
    const char *where = run < comparison->runs->before->len ? "before" : "in another run";
    if (!g_str_equal(other->unit, column->unit)) {
        ct_notes_add(notes, "%s is not compared: it is in %s %s and in %s after.", column->name, other->unit,
                     where, column->unit);
        return false;
    }
    if (other->method != method)
        ct_notes_add(notes, "%s was %s %s and %s after, which may itself be the difference.", column->name,
                     ct_method_name(other->method), where, ct_method_name(method));
    column->method = MAX(column->method, other->method);
    column->coverage = MIN(column->coverage, other->coverage);
    column->sampling = column->sampling ?: other->sampling;
    return true;
}

static void add_column(Comparison *comparison, const CtColumn *after)
{
    CtColumn column = *after;
    for (guint run = 0; run < run_count(comparison); run++)
        if (!join_column(comparison, run, &column, after->method))
            return;
    CtCell total = compare_cell(comparison, column.name, NULL);
    column.ranks = 0;
    column.total = total.value;
    column.deviation = total.deviation;
    column.runs = ct_diff_side_spread(comparison->after, column.name, NULL).runs;
    column.change = &(CtColumnChange){total.before, total.verdict,
                                      ct_diff_side_spread(comparison->before, column.name, NULL).runs,
                                      total.before_deviation};
    ct_table_add_column(comparison->table, &column);
}

static bool is_in_all(const Comparison *comparison, const char *column)
{
    for (guint run = 0; run < run_count(comparison); run++)
        if (ct_table_find_column(table_of(comparison, run), column) < 0)
            return false;
    return true;
}

static void note_lone_columns(Comparison *comparison, guint run)
{
    const CtTable *table = table_of(comparison, run);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < table->columns->len; i++)
        if (!is_in_all(comparison, ct_table_column(table, i)->name))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", ct_table_column(table, i)->name);
    if (names->len > 0 && run_count(comparison) == 2)
        ct_notes_add(comparison->table->notes, "Only %s has %s.", path_of(comparison, run), names->str);
    else if (names->len > 0)
        ct_notes_add(comparison->table->notes, "Only some runs have %s.", names->str);
}

static bool match_columns(Comparison *comparison, GError **error)
{
    for (guint run = 0; run < run_count(comparison); run++)
        note_lone_columns(comparison, run);
    const CtTable *after = ct_diff_side_table(comparison->after, 0);
    for (guint i = 0; i < after->columns->len; i++)
        if (is_in_all(comparison, ct_table_column(after, i)->name))
            add_column(comparison, ct_table_column(after, i));
    if (comparison->table->columns->len > 0)
        return true;
    const char *name = ct_table_column(after, 0)->name;
    guint odd = run_count(comparison) - 1;
    while (odd > 0 && ct_table_find_column(table_of(comparison, odd), name) >= 0)
        odd--;
    return ct_fail(
        error, CT_ERROR_INPUT,
        "the results have no event in common: %s has %s, and %s has %s. Record both in the same way.",
        path_of(comparison, odd), ct_table_column(table_of(comparison, odd), 0)->name,
        ct_diff_side_path(comparison->after, 0), name);
}

static void add_row(Comparison *comparison, const CtRow *named, const char *identity)
{
    CtTable *table = comparison->table;
    CtRow *row = ct_table_add_row(table);
    row->inlined = named->inlined;
    for (guint i = 0; i < table->headings->len; i++)
        row->labels[i] = named->labels[i].type == CT_LABEL_TEXT ? ct_table_text(table, named->labels[i].text)
                                                                : named->labels[i];
    for (guint i = 0; i < table->columns->len; i++)
        row->cells[i] = compare_cell(comparison, ct_table_column(table, i)->name, identity);
}

static void match_rows(Comparison *comparison)
{
    g_autoptr(GHashTable) added = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint run = run_count(comparison); run-- > 0;) {
        const CtTable *table = table_of(comparison, run);
        for (guint i = 0; i < table->rows->len; i++) {
            char *identity = ct_diff_row_identity(table, table->rows->pdata[i]);
            if (g_hash_table_add(added, identity))
                add_row(comparison, table->rows->pdata[i], identity);
        }
    }
}

/* The first queries show whether they have to do with phases at all. */
static bool pair_phases(Comparison *comparison, const CtQuery *query, GError **error)
{
    CtPhases *before = ct_results_phase_cache(comparison->runs->before->pdata[0])->phases;
    CtPhases *after = ct_results_phase_cache(comparison->runs->after->pdata[0])->phases;
    if (!before || !after)
        return true;
    if (run_count(comparison) > 2)
        return ct_fail(
            error, CT_ERROR_USAGE,
            "each run has phases of its own, which diff can pair between only two results. Compare "
            "repeated runs by function, or by a region that the program marks.");
    ct_phases_pair(before, after);
    return run_queries(comparison, query, error);
}

static bool have_same_keys(const Comparison *comparison)
{
    for (guint run = 1; run < run_count(comparison); run++)
        if (table_of(comparison, run)->headings->len != table_of(comparison, 0)->headings->len)
            return false;
    return true;
}

CtTable *ct_compare(const CtQuery *query, const CtComparedRuns *runs, GError **error)
{
    g_auto(CtStep) step = ct_step_begin("comparing");
    g_autoptr(CtTable) table = ct_table_new();
    table->is_comparison = true;
    if (!ct_compared_runs_check_repetitions(runs, table->notes, error))
        return NULL;
    g_autoptr(CtCounterparts) counterparts =
        ct_counterparts_new(ct_results_get(runs->before->pdata[0], 0, NULL),
                            ct_results_get(runs->after->pdata[0], 0, NULL), table->notes);
    CtQuery matched = *query;
    matched.counterparts = counterparts;
    g_auto(Comparison) comparison = {runs, .table = table};
    if (!run_queries(&comparison, &matched, error) || !pair_phases(&comparison, &matched, error))
        return NULL;
    /* If only some of them know functions, their totals are all that they share. */
    matched.by = "total";
    if (!have_same_keys(&comparison) && !run_queries(&comparison, &matched, error))
        return NULL;

    const CtTable *after = ct_diff_side_table(comparison.after, 0);
    for (guint i = 0; i < after->headings->len; i++)
        ct_table_add_heading(table, ct_table_heading(after, i));
    if (!match_columns(&comparison, error))
        return NULL;
    match_rows(&comparison);
    ct_diff_add_remarks(comparison.before, comparison.after, table);
    return ct_table_sort(table, query->sort, error) ? g_steal_pointer(&table) : NULL;
}
