#include "analysis/roofline/sources.h"

#include <math.h>

#include "analysis/query/run.h"
#include "analysis/runs/repeats.h"

static void look_at(const CtResult *result, guint index, CtId id, CtRooflineSources *sources)
{
    const CtEvent *event = ct_result_event(result, id);
    if (event->is_background || event->coverage == 0)
        return;
    bool is_exact = event->kind == CT_EVENT_BLOCKS,
         is_simulated = is_exact && ct_run_is_simulated(result, event->run);
    if ((is_simulated && !sources->simulated_runs) || (is_exact && !sources->exact_runs)) {
        sources->result = index;
        sources->run = event->run;
    }
    sources->exact_runs += is_exact;
    sources->simulated_runs += is_simulated;
    const CtRun *run = ct_result_run(result, event->run);
    if (ct_method_is_count(event->method))
        sources->counted_seconds =
            fmax(sources->counted_seconds, ((double)run->duration - (double)run->delay) / 1e9);
    sources->timed_runs += event->method == CT_METHOD_SAMPLED && g_str_equal(event->name, "cpu-clock") &&
                           !ct_event_is_under_translator(result, event) &&
                           !ct_event_is_left_out(result, event);
}

bool ct_roofline_sources(CtResults *results, CtRooflineSources *sources, GError **error)
{
    *sources = (CtRooflineSources){0};
    g_autofree char *cpu = NULL;
    for (guint index = 0; index < ct_results_count(results); index++) {
        const CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return false;
        for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++)
            look_at(result, index, id, sources);
        for (CtId id = 1; id <= ct_result_count(result, CT_RUNS); id++) {
            const char *name = ct_result_run(result, id)->cpu_name;
            cpu = cpu ?: *name ? g_strdup(name) : NULL;
            sources->has_other_cpus |= *name && !g_str_equal(name, cpu);
        }
    }
    return true;
}

static double total_of(const CtTable *table, const char *name)
{
    int index = table ? ct_table_find_column(table, name) : -1;
    return index < 0 ? NAN : ct_table_column(table, index)->total;
}

CtCountedTraffic ct_counted_traffic(CtResults *results, const CtRooflineSources *sources)
{
    CtQuery query = {.by = "socket", .analysis = "bandwidth", .no_samples = true};
    g_autoptr(CtTable) table = sources->counted_seconds > 0 ? ct_query_run(&query, results, NULL) : NULL;
    double factor = 1e9 * sources->counted_seconds;
    return (CtCountedTraffic){factor * total_of(table, "read-bandwidth"),
                              factor * total_of(table, "bandwidth")};
}
