#include "events/catalogue/foreign_pmus.h"

#include <linux/perf_event.h>

#include "events/host/pmu.h"

GPtrArray *ct_pmus_of_model(CtCatalogue *catalogue, const CtModel *model)
{
    g_autoptr(GPtrArray) names = ct_catalogue_pmus(catalogue, model);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *pmus = ct_pmus_new();
    for (guint i = 0; i < names->len; i++) {
        char *name = names->pdata[i];
        if (!g_hash_table_add(seen, name))
            continue;
        bool is_core = ct_entry_is_core(&(CtEntry){.pmu = name});
        bool is_main = g_str_equal(name, "cpu") || g_str_equal(name, "cpu_core");
        CtPmu pmu = {g_strdup(name), is_main ? PERF_TYPE_RAW : PERF_TYPE_MAX + pmus->len, is_core, !is_core,
                     .model = model};
        g_ptr_array_add(pmus, g_memdup2(&pmu, sizeof pmu));
    }
    if (!g_hash_table_contains(seen, "cpu") && !g_hash_table_contains(seen, "cpu_core"))
        g_ptr_array_add(
            pmus, g_memdup2(&(CtPmu){g_strdup("cpu"), PERF_TYPE_RAW, true, .model = model}, sizeof(CtPmu)));
    return pmus;
}
