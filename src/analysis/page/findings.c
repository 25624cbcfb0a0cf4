#include "analysis/page/findings.h"

#include "analysis/columns/columns.h"
#include "analysis/loops/loop_table.h"
#include "analysis/query/run.h"
#include "analysis/verdicts/measured_events.h"
#include "base/notes.h"

enum {
    SHOWN_LOOPS = 5,
};

static bool add_finding(const CtQuery *query, const char *name, CtResults *results, GPtrArray *findings,
                        GError **error)
{
    CtQuery asked = {.analysis = name, .cpu = query->cpu, .no_inline = query->no_inline, .by_is_usual = true};
    g_autoptr(CtAnalysis) analysis = ct_analysis_load(name, error);
    asked.by = analysis ? analysis->by : NULL;
    g_autoptr(CtTable) table = analysis ? ct_query_run(&asked, results, error) : NULL;
    if (table && table->verdict)
        ct_notes_add(findings, "%s: %s", analysis->name, table->verdict);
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

bool ct_assess_for_summary(const CtQuery *query, CtResults *results, GPtrArray *findings, GError **error)
{
    if (query->analysis)
        return add_finding(query, query->analysis, results, findings, error);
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
            !add_finding(query, name, results, findings, error))
            return false;
    }
    return available != NULL;
}

void ct_summarise_loops(CtResults *results, GPtrArray *findings)
{
    g_autoptr(CtTable) loops = ct_loop_table(&(CtQuery){0}, results, NULL, NULL);
    if (loops)
        ct_loop_table_summarise(loops, SHOWN_LOOPS, findings);
}
