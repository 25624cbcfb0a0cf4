#include "analysis/page/reports.h"

#include "analysis/columns/columns.h"
#include "analysis/parallel/wait_events.h"
#include "analysis/query/run.h"
#include "analysis/runs/machine.h"
#include "analysis/verdicts/measured_events.h"

static void clear_analysis(void *data)
{
    CtPageAnalysis *analysis = data;
    g_free(analysis->name);
    ct_table_free(analysis->table);
}

static bool add_analysis(const CtQuery *query, const char *name, CtResults *results, GArray *analyses,
                         GError **error)
{
    CtQuery asked = {.under = query->under,
                     .analysis = name,
                     .cpu = query->cpu,
                     .no_inline = query->no_inline,
                     .phases = query->phases};
    bool is_parallel = ct_analysis_is_parallel(name);
    g_autoptr(CtAnalysis) analysis = is_parallel ? NULL : ct_analysis_load(name, error);
    asked.by = analysis ? analysis->by : NULL;
    asked.by_is_usual = asked.by != NULL;
    asked.sort = g_strcmp0(asked.by, "socket") == 0 ? asked.by : NULL;
    CtTable *table = analysis || is_parallel ? ct_query_run(&asked, results, error) : NULL;
    if (table)
        g_array_append_vals(analyses,
                            &(CtPageAnalysis){g_strdup(analysis ? analysis->name : name), name, table}, 1);
    return table != NULL;
}

/* Keeps the events that may be the hardware's, and that were really measured. */
static void keep_candidates(CtTable *table)
{
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (column->method != CT_METHOD_EXACT && column->coverage > 0 && !g_str_equal(column->unit, "ns"))
            g_array_append_val(kept, i);
    }
    ct_table_select_columns(table, kept);
}

static bool add_analyses(const CtQuery *query, CtResults *results, GArray *analyses, GError **error)
{
    if (query->analysis)
        return add_analysis(query, query->analysis, results, analyses, error);
    if (ct_simulated_machine(results).event)
        return add_analysis(query, "cache", results, analyses, error);
    if (ct_wait_events_survey(results) &&
        !add_analysis(query, CT_PARALLEL_ANALYSIS, results, analyses, error))
        return false;
    g_autoptr(CtTable) events = ct_table_new();
    if (!ct_columns_from_events(&(CtQuery){0}, results, events, error))
        return false;
    keep_candidates(events);
    if (events->columns->len == 0)
        return true;
    g_autoptr(CtAvailableEvents) available = ct_measured_events(query, results, events, false, error);
    for (size_t i = 0; available && ct_analysis_built_in(i); i++) {
        const char *name = ct_analysis_built_in(i);
        g_autoptr(CtAnalysis) analysis = ct_analysis_load(name, error);
        if (!analysis)
            return false;
        g_autoptr(CtFitting) fitting = ct_available_events_fit(available, analysis, NULL);
        bool is_held = fitting->columns->len > 0 && fitting->columns->len >= fitting->lacking->len;
        if (is_held && !ct_fitting_uses_time_parts(fitting) &&
            !add_analysis(query, name, results, analyses, error))
            return false;
    }
    return available != NULL;
}

GArray *ct_page_analyses(const CtQuery *query, CtResults *results, GError **error)
{
    g_autoptr(GArray) analyses = g_array_new(FALSE, FALSE, sizeof(CtPageAnalysis));
    g_array_set_clear_func(analyses, clear_analysis);
    return add_analyses(query, results, analyses, error) ? g_steal_pointer(&analyses) : NULL;
}
