#include "analysis/results.h"

#include "analysis/phases.h"

enum {
    OPEN_LIMIT = 8,
};

struct CtResults {
    char **paths;
    guint count;
    CtResult *open[OPEN_LIMIT]; /* a result's slot is its index modulo the limit */
    guint open_index[OPEN_LIMIT];
    CtPhases *phases;
};

CtResults *ct_results_new(const char *const *paths)
{
    CtResults *results = g_new0(CtResults, 1);
    results->paths = g_strdupv((char **)paths);
    results->count = g_strv_length(results->paths);
    return results;
}

void ct_results_free(CtResults *results)
{
    for (int slot = 0; slot < OPEN_LIMIT; slot++)
        g_clear_pointer(&results->open[slot], ct_result_free);
    g_clear_pointer(&results->phases, ct_phases_free);
    g_strfreev(results->paths);
    g_free(results);
}

guint ct_results_count(const CtResults *results)
{
    return results->count;
}

CtPhases **ct_results_phase_cache(CtResults *results)
{
    return &results->phases;
}

CtResult *ct_results_get(CtResults *results, guint index, GError **error)
{
    guint slot = index % OPEN_LIMIT;
    if (!results->open[slot] || results->open_index[slot] != index) {
        g_clear_pointer(&results->open[slot], ct_result_free);
        results->open[slot] = ct_result_open(results->paths[index], error);
        results->open_index[slot] = index;
    }
    return results->open[slot];
}
