#include "analysis/results.h"

#include "base/notes.h"
#include "import/import.h"

enum {
    OPEN_LIMIT = 8,
};

typedef struct {
    const CtAmendment *amendment;
    void *data;
} Amended;

struct CtResults {
    char **paths;
    guint count;
    const char *symfs;
    CtResult **piped;           /* by index: what came through a pipe cannot be opened again */
    CtResult *open[OPEN_LIMIT]; /* a result's slot is its index modulo the limit */
    guint open_index[OPEN_LIMIT];
    CtPhaseCache phase_cache;
    GArray *amended;
    GPtrArray *notes;
};

CtResults *ct_results_new(const char *const *paths, const char *symfs)
{
    CtResults *results = g_new0(CtResults, 1);
    results->paths = g_strdupv((char **)paths);
    results->count = g_strv_length(results->paths);
    results->symfs = symfs;
    results->amended = g_array_new(false, false, sizeof(Amended));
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
    for (guint i = 0; i < results->amended->len; i++) {
        const Amended *amended = &g_array_index(results->amended, Amended, i);
        amended->amendment->free(amended->data);
    }
    g_array_unref(results->amended);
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

void ct_results_amend(CtResults *results, const CtAmendment *amendment, void *data)
{
    g_array_append_vals(results->amended, &(Amended){amendment, data}, 1);
    g_clear_pointer(&results->phase_cache.phases, results->phase_cache.free);
    for (int slot = 0; slot < OPEN_LIMIT; slot++)
        if (results->open[slot])
            amendment->apply(results->open[slot], results->open_index[slot], data);
    for (guint index = 0; index < results->count; index++)
        if (results->piped[index])
            amendment->apply(results->piped[index], index, data);
}

void *ct_results_amended(const CtResults *results, const CtAmendment *amendment)
{
    for (guint i = 0; i < results->amended->len; i++)
        if (g_array_index(results->amended, Amended, i).amendment == amendment)
            return g_array_index(results->amended, Amended, i).data;
    return NULL;
}

static CtResult *open_amended(const CtResults *results, guint index, GError **error)
{
    CtImport file = {results->paths[index], results->symfs, .sources = true};
    CtResult *result = ct_import_open(&file, error);
    for (guint i = 0; result && i < results->amended->len; i++) {
        const Amended *amended = &g_array_index(results->amended, Amended, i);
        amended->amendment->apply(result, index, amended->data);
    }
    return result;
}

CtResult *ct_results_get(CtResults *results, guint index, GError **error)
{
    guint slot = index % OPEN_LIMIT;
    if (results->piped[index])
        return results->piped[index];
    if (!results->open[slot] || results->open_index[slot] != index) {
        if (ct_import_is_stream(results->paths[index]))
            return results->piped[index] = open_amended(results, index, error);
        g_clear_pointer(&results->open[slot], ct_result_free);
        results->open[slot] = open_amended(results, index, error);
        results->open_index[slot] = index;
    }
    return results->open[slot];
}
