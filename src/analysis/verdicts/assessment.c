#include "analysis/verdicts/assessment.h"

#include <math.h>
#include <string.h>

#include "analysis/code/exact_columns.h"
#include "analysis/runs/machine.h"
#include "analysis/verdicts/implausible_zeros.h"
#include "analysis/verdicts/measured_events.h"
#include "analysis/verdicts/verdict.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/text.h"
#include "events/analyses/sections.h"

struct CtAssessment {
    const CtQuery *query;
    CtAnalysis *analysis;
    CtAvailableEvents *available;
    CtFitting *fitting;
    const char *lead;
    const char *reservation; /* which starts the verdict, or NULL */
};

static const char *cpu_hint(const CtAssessment *assessment)
{
    return ct_available_events_know_cpu(assessment->available)
               ? ""
               : " The CPU is not known: --cpu MODEL names it, for "
                 "the formulas and raw codes that depend on it.";
}

static void refuse(const CtAssessment *assessment, GError **error)
{
    g_autoptr(CtAnalysis) form = ct_analysis_load_simulated(assessment->query->analysis);
    g_autofree char *simulating =
        form ? g_strdup_printf(
                   " Without hardware counters, use 'clocktick record --simulate --multi-run --analysis %s'.",
                   form->name)
             : NULL;
    if (assessment->query->is_of_simulation) {
        ct_fail(error, CT_ERROR_INPUT,
                "the analysis %s needs the times of a native run. Record it with --simulate --multi-run.",
                assessment->analysis->name);
        return;
    }
    g_autofree char *absent = ct_fitting_describe_absent(assessment->fitting);
    g_autofree char *word = ct_text_shell_word(assessment->query->analysis);
    ct_fail(
        error, CT_ERROR_INPUT,
        "this result lacks the events of the analysis %s%s%s. 'clocktick stat --analysis %s' or 'clocktick "
        "record --analysis %s' measures them, and --dry-run lists them.%s%s",
        assessment->analysis->name, *absent ? ", which looked for " : "", absent, word, word,
        cpu_hint(assessment), simulating ?: "");
}

/* ct_point_values fills them. */
static void add_time_parts(CtTable *table, const char *time)
{
    const CtColumn *whole = ct_table_column(table, ct_table_find_column(table, time));
    CtColumn part = {CT_TIME_DECODED, whole->unit,     CT_METHOD_ESTIMATED,
                     whole->coverage, .part_of = time, .not_in_text = true};
    ct_table_add_column(table, &part);
    part.name = CT_TIME_ON_LOADS;
    ct_table_add_column(table, &part);
    part.name = CT_TIME_ON_STORES;
    ct_table_add_column(table, &part);
}

/* Only then have they phases in common. */
static bool are_all_exact(CtResults *results)
{
    for (guint index = 0; index < ct_results_count(results); index++)
        if (!ct_result_is_exact(ct_results_get(results, index, NULL)))
            return false;
    return true;
}

void ct_assessment_choose_form(CtQuery *query, CtResults *results)
{
    bool is_by_socket = g_strcmp0(query->by, "socket") == 0;
    g_autoptr(CtAnalysis) form = ct_analysis_load_simulated(query->analysis);
    if (!form || (is_by_socket && !query->by_is_usual) || !ct_simulated_machine(results).event)
        return;
    query->is_of_simulation = true;
    if (query->by_is_usual)
        query->by = query->buckets || !are_all_exact(results) ? NULL : g_intern_string(form->by);
    if (is_by_socket && g_strcmp0(query->sort, "socket") == 0)
        query->sort = query->by;
}

/* If it compares with the ceilings, or takes a native time for that of simulated traffic. */
static void qualify_machine(CtAssessment *assessment, CtResults *results, CtTable *table)
{
    CtSimulatedMachine machine = ct_simulated_machine(results);
    bool has_ceilings = false;
    for (guint i = 0; i < assessment->fitting->quantities->len; i++)
        has_ceilings |= strstr(g_array_index(assessment->fitting->quantities, CtFitted, i).formula ?: "",
                               "#ceiling_") != NULL;
    if (!machine.event || !has_ceilings || !ct_available_events_time(assessment->available))
        return;
    CtCeilings ceilings = ct_run_ceilings(machine.run, table->notes);
    assessment->reservation = ct_machine_qualify(&machine, &ceilings, table->notes);
}

CtAssessment *ct_assessment_new(const CtQuery *query, CtResults *results, CtTable *table, GError **error)
{
    g_autoptr(CtAssessment) assessment = g_new0(CtAssessment, 1);
    assessment->query = query;
    assessment->analysis = query->is_of_simulation ? ct_analysis_load_simulated(query->analysis)
                                                   : ct_analysis_load(query->analysis, error);
    if (!assessment->analysis)
        return NULL;
    assessment->available = ct_measured_events(query, results, table,
                                               query->is_of_simulation || assessment->analysis->path, error);
    if (!assessment->available)
        return NULL;
    g_autofree char *core_type = NULL;
    g_free(ct_analysis_split_name(query->analysis, &core_type));
    assessment->fitting = ct_available_events_fit(assessment->available, assessment->analysis, core_type);
    if (assessment->fitting->columns->len == 0) {
        refuse(assessment, error);
        return NULL;
    }
    qualify_machine(assessment, results, table);
    if (ct_fitting_uses_time_parts(assessment->fitting))
        add_time_parts(table, ct_available_events_time(assessment->available));
    return g_steal_pointer(&assessment);
}

void ct_assessment_free(CtAssessment *assessment)
{
    g_clear_pointer(&assessment->fitting, ct_fitting_free);
    g_clear_pointer(&assessment->available, ct_available_events_free);
    g_clear_pointer(&assessment->analysis, ct_analysis_free);
    g_free(assessment);
}

/* The sampled event that tells how much each row matters, or NULL. */
static const char *choose_weight(const CtAssessment *assessment, const CtTable *table)
{
    const char *weight = ct_available_events_time(assessment->available);
    for (guint i = 0; i < assessment->fitting->events->len; i++) {
        const CtColumn *event =
            ct_table_column(table, ct_table_find_column(table, assessment->fitting->events->pdata[i]));
        if (ct_method_is_count(event->method))
            return NULL;
        if (!ct_available_events_time(assessment->available) &&
            (!weight || strstr(event->name, "instructions")))
            weight = event->name;
    }
    return weight;
}

bool ct_assessment_add_columns(CtAssessment *assessment, CtMetrics *metrics, CtTable *table, GError **error)
{
    /* Counted totals are shown one to a line, so there is room for all. */
    bool is_crowded = !ct_table_is_counted_totals(table);
    assessment->lead = choose_weight(assessment, table);
    for (guint i = 0; is_crowded && i < table->columns->len; i++)
        ct_table_column(table, i)->not_in_text = g_strcmp0(ct_table_column(table, i)->name, assessment->lead);
    g_auto(GStrv) shown = ct_split_words(assessment->analysis->show ?: "");
    for (char **name = shown; *name; name++) {
        int index = ct_table_find_column(table, *name);
        if (index < 0)
            continue;
        ct_table_column(table, index)->not_in_text = false;
        ct_table_column(table, index)->share_not_in_text = true;
    }
    const GPtrArray *columns = assessment->fitting->columns;
    bool has_main = false;
    for (guint i = 0; i < columns->len; i++)
        has_main |= !((const CtFitted *)columns->pdata[i])->quantity->is_detail;
    for (guint i = 0; i < columns->len; i++) {
        const CtFitted *fitted = columns->pdata[i];
        const CtQuantity *quantity = fitted->quantity;
        CtColumn column = {quantity->name, quantity->unit ?: "",
                           .metric = &(CtColumnMetric){fitted->formula, quantity->description}};
        if (strlen(fitted->formula) >= CT_LONGEST_FITTED_FORMULA)
            return ct_fail(error, CT_ERROR_INPUT,
                           "the analysis %s: [%s]: written out in full, its formula is over %d characters.",
                           assessment->analysis->name, quantity->name, CT_LONGEST_FITTED_FORMULA);
        if (!ct_metrics_add_described(metrics, table, &column, error)) {
            g_prefix_error(error, "the analysis %s: [%s]: ", assessment->analysis->name, quantity->name);
            return false;
        }
        CtColumn *added = ct_table_column(table, table->columns->len - 1);
        added->not_in_text = is_crowded && has_main && quantity->is_detail;
        if (!assessment->lead && !added->not_in_text)
            assessment->lead = added->name;
    }
    return true;
}

const char *ct_assessment_lead(const CtAssessment *assessment)
{
    return assessment->lead;
}

void ct_assessment_screen(const CtAssessment *assessment, CtResults *results, CtTable *table)
{
    ct_drop_implausible_zeros(assessment->fitting, results, table);
}

/* Samples that were taken beside a socket's counts know no socket, and give the analysis nothing. */
static void drop_rows_beside(const CtAssessment *assessment, CtTable *table)
{
    const char *key = assessment->analysis->by;
    int heading = key ? ct_table_find_heading(table, key) : -1;
    if (heading < 0 || (assessment->query->columns && *assessment->query->columns))
        return;
    const GPtrArray *fitted = assessment->fitting->columns;
    for (guint r = table->rows->len; r-- > 0;) {
        const CtRow *row = table->rows->pdata[r];
        bool is_beside = row->labels[heading].type == CT_LABEL_MISSING;
        for (guint i = 0; is_beside && i < fitted->len; i++) {
            const char *name = ((const CtFitted *)fitted->pdata[i])->quantity->name;
            is_beside = isnan(row->cells[ct_table_find_column(table, name)].value);
        }
        if (is_beside && table->rows->len > 1)
            g_ptr_array_remove_index(table->rows, r);
    }
}

void ct_assessment_conclude(const CtAssessment *assessment, const CtMetrics *metrics, CtTable *table)
{
    const CtFitting *fitting = assessment->fitting;
    g_autofree char *gap = ct_fitting_describe_gap(fitting);
    bool is_explained = !gap; /* the recorder knew better why */
    for (guint i = 0; !is_explained && i < table->notes->len; i++)
        is_explained = g_str_has_prefix(table->notes->pdata[i], gap);
    if (!is_explained)
        ct_notes_add(table->notes, "%s: this result lacks the events.%s", gap, cpu_hint(assessment));
    ct_notes_extend(table->notes, fitting->caveats);
    if (assessment->query->raw_skid && ct_fitting_uses_time_parts(fitting))
        ct_notes_add(table->notes, "With --skid raw, a load's time goes to the instruction after it, so the "
                                   "time on loads means little.");
    g_autofree char *verdict = ct_verdict_new(fitting, metrics, table);
    table->verdict = verdict ? g_strconcat(assessment->reservation ?: "", verdict, NULL) : NULL;
    drop_rows_beside(assessment, table);
}
