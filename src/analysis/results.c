#include "analysis/results.h"

#include "base/notes.h"
#include "import/import.h"

enum {
    OPEN_LIMIT = 8,
};

struct CtResults {
    char **paths;
    guint count;
    const char *symfs;
    CtResult **piped;           /* by index: what came through a pipe cannot be opened again */
    CtResult *open[OPEN_LIMIT]; /* a result's slot is its index modulo the limit */
    guint open_index[OPEN_LIMIT];
    CtPhaseCache phase_cache;
    GPtrArray *notes;
};

CtResults *ct_results_new(const char *const *paths, const char *symfs)
{
    CtResults *results = g_new0(CtResults, 1);
    results->paths = g_strdupv((char **)paths);
    results->count = g_strv_length(results->paths);
    results->symfs = symfs;
    results->notes = ct_notes_new();
    results->piped = g_new0(CtResult *, results->count);
    return results;
}

void ct_results_free(CtResults *results)
{
    for (int slot = 0; slot < OPEN_LIMIT; slot++)
        g_clear_pointer(&results->open[slot], ct_result_free);
    if (results->phase_cache.phases)
        results->phase_cache.free(results->phase_cache.phases);
    for (guint index = 0; index < results->count; index++)
        g_clear_pointer(&results->piped[index], ct_result_free);
    g_free((void *)results->piped);
    g_ptr_array_unref(results->notes);
    g_strfreev(results->paths);
    g_free(results);
}

GPtrArray *ct_results_notes(CtResults *results)
{
    return results->notes;
}

guint ct_results_count(const CtResults *results)
{
    return results->count;
}

CtPhaseCache *ct_results_phase_cache(CtResults *results)
{
    return &results->phase_cache;
}

CtResult *ct_results_get(CtResults *results, guint index, GError **error)
{
    guint slot = index % OPEN_LIMIT;
    CtImport file = {results->paths[index], results->symfs, .sources = true};
    if (results->piped[index])
        return results->piped[index];
    if (!results->open[slot] || results->open_index[slot] != index) {
        if (ct_import_is_stream(file.path))
            return results->piped[index] = ct_import_open(&file, error);
        g_clear_pointer(&results->open[slot], ct_result_free);
        results->open[slot] = ct_import_open(&file, error);
        results->open_index[slot] = index;
    }
    return results->open[slot];
}
