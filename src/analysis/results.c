#include "analysis/results.h"

#include "base/notes.h"
#include "base/parallel.h"
#include "base/step.h"
#include "import/import.h"
#include "result/sharing.h"

typedef struct {
    const CtAmendment *amendment;
    void *data;
} Amended;

struct CtResults {
    char **paths;
    guint count;
    const char *symfs;
    GPtrArray *open; /* CtResult; NULL until one is asked for */
    GError *failure; /* of opening */
    CtPhaseCache phase_cache;
    GArray *amended;
    GPtrArray *notes;
};

typedef struct {
    CtResults *results;
    CtSharedCode *shared; /* NULL for a single result */
    CtStep *step;
} Opening;

CtResults *ct_results_new(const char *const *paths, const char *symfs)
{
    CtResults *results = g_new0(CtResults, 1);
    results->paths = g_strdupv((char **)paths);
    results->count = g_strv_length(results->paths);
    results->symfs = symfs;
    results->amended = g_array_new(false, false, sizeof(Amended));
    results->notes = ct_notes_new();
    return results;
}

CtResults *ct_results_new_of(CtResult *result)
{
    CtResults *results = ct_results_new((const char *const[]){ct_result_path(result), NULL}, NULL);
    results->open = g_ptr_array_new_with_free_func((GDestroyNotify)ct_result_free);
    g_ptr_array_add(results->open, result);
    return results;
}

void ct_results_free(CtResults *results)
{
    if (results->phase_cache.phases)
        results->phase_cache.free(results->phase_cache.phases);
    g_clear_pointer(&results->open, g_ptr_array_unref);
    for (guint i = 0; i < results->amended->len; i++) {
        const Amended *amended = &g_array_index(results->amended, Amended, i);
        amended->amendment->free(amended->data);
    }
    g_array_unref(results->amended);
    g_clear_error(&results->failure);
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
    for (guint index = 0; index < results->open->len; index++)
        amendment->apply(results->open->pdata[index], index, data);
}

void *ct_results_amended(const CtResults *results, const CtAmendment *amendment)
{
    for (guint i = 0; i < results->amended->len; i++)
        if (g_array_index(results->amended, Amended, i).amendment == amendment)
            return g_array_index(results->amended, Amended, i).data;
    return NULL;
}

/* NULL for whatever is no sound result, which is left to the calling thread. */
static void *open_ahead(guint index, void *data)
{
    const Opening *opening = data;
    const char *path = opening->results->paths[index];
    CtResult *result = opening->shared && !ct_import_is_stream(path) ? ct_result_open(path, NULL) : NULL;
    if (result)
        ct_result_prepare_to_share(result);
    return result;
}

static bool add_result(guint index, void *opened, void *data)
{
    const Opening *opening = data;
    CtResults *results = opening->results;
    CtImport file = {results->paths[index], results->symfs, .sources = true};
    CtResult *result = opened ?: ct_import_open(&file, &results->failure);
    if (!result)
        return false;
    g_ptr_array_add(results->open, result);
    if (opening->shared) {
        ct_shared_code_add(opening->shared, result);
        ct_result_close_file(result, index > 0 ? results->open->pdata[index - 1] : NULL);
        ct_step_advance(opening->step, index + 1, results->count);
    }
    return true;
}

static void open_all(CtResults *results)
{
    g_auto(CtStep) step = ct_step_begin("opening");
    g_autoptr(CtSharedCode) shared = results->count > 1 ? ct_shared_code_new() : NULL;
    Opening opening = {results, shared, &step};
    results->open = g_ptr_array_new_with_free_func((GDestroyNotify)ct_result_free);
    ct_parallel_run(results->count,
                    &(CtParallelWork){open_ahead, add_result, (GDestroyNotify)ct_result_free, &opening});
}

CtResult *ct_results_get(CtResults *results, guint index, GError **error)
{
    if (!results->open)
        open_all(results);
    if (!results->failure)
        return results->open->pdata[index];
    g_propagate_error(error, g_error_copy(results->failure));
    return NULL;
}
