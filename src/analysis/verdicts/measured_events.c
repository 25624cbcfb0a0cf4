#include "analysis/verdicts/measured_events.h"

static const char *encoding_of(const CtResult *result, const char *name)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
        const CtEvent *event = ct_result_event(result, id);
        if (g_str_equal(event->name, name) && *event->encoding)
            return event->encoding;
    }
    return "";
}

CtAvailableEvents *ct_measured_events(const CtQuery *query, CtResults *results, const CtTable *table,
                                      bool with_exact, GError **error)
{
    const CtResult *result = ct_results_get(results, 0, error);
    if (!result)
        return NULL;
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(CtMeasuredEvent));
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (column->method == CT_METHOD_EXACT && !with_exact)
            continue;
        bool is_profile = column->method == CT_METHOD_SAMPLED && !column->sampling->under_translator;
        CtMeasuredEvent event = {column->name, encoding_of(result, column->name), is_profile};
        g_array_append_val(events, event);
    }
    const CtRun *run = ct_result_first_run(result);
    return ct_available_events_new(&(CtMeasuredEvents){query->cpu, run->cpu_id, run->literals, events},
                                   error);
}
