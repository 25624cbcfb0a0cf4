#include "cli/measure/stat_view.h"

#include "analysis/query/keys.h"
#include "analysis/query/run.h"
#include "base/error.h"
#include "cli/measure/measuring.h"
#include "cli/options/view_options.h"
#include "cli/process/job.h"
#include "cli/terminal/messages.h"
#include "events/host/cpu.h"
#include "events/host/machine.h"
#include "render/counts.h"
#include "render/intervals.h"
#include "result/writer.h"

static bool note_key(CtKey key, const CtTarget *target, CtStatView *view, GError **error)
{
    CtNeed need = ct_key_need(key);
    view->per_cpu |= ct_needs(need, CT_NEED_CPU);
    view->by_region |= ct_needs(need, CT_NEED_REGION);
    if (view->by_region && (view->per_cpu || target->kind != CT_TARGET_COMMAND))
        return ct_fail(
            error, CT_ERROR_USAGE,
            "counts are kept apart by region only for a command, and not by CPU as well. Sample the "
            "events with 'clocktick record' for that.");
    if (ct_needs(need, CT_NEED_CODE))
        return ct_fail(error, CT_ERROR_USAGE,
                       "a count belongs to no %s. Sample the events with 'clocktick record' for that.",
                       ct_key_name(key));
    if (ct_needs(need, CT_NEED_THREAD) && target->kind != CT_TARGET_PROCESSES &&
        target->kind != CT_TARGET_THREADS)
        return ct_fail(error, CT_ERROR_USAGE,
                       "counts are kept apart by %s only for what -p or -t attaches to. 'clocktick record' "
                       "tells a command's threads apart.",
                       ct_key_name(key));
    return true;
}

static const char *key_of_flags(const CtArguments *arguments)
{
    if (ct_arguments_has(arguments, "no-aggr"))
        return "cpu";
    if (ct_arguments_has(arguments, "per-socket"))
        return "socket";
    return ct_arguments_has(arguments, "per-thread") ? "thread" : "total";
}

bool ct_stat_view_read(const CtArguments *arguments, const CtTarget *target, CtStatView *view, GError **error)
{
    CtQuery *query = &view->query;
    if (!ct_view_read_query(arguments, query, error) ||
        !ct_view_read_style(arguments, stderr, &view->style, error))
        return false;
    if (!view->style.top_was_set)
        view->style.top = 0;
    if (!query->by)
        query->by = key_of_flags(arguments);
    CtKeyList keys = {0};
    if (!ct_key_list_parse(query->by, &keys, error))
        return false;
    for (unsigned i = 0; i < keys.count; i++)
        if (!note_key(keys.keys[i], target, view, error))
            return false;
    if (!query->sort && (keys.keys[0] == CT_KEY_CPU || keys.keys[0] == CT_KEY_SOCKET))
        query->sort = ct_key_name(keys.keys[0]);
    for (const char *const *condition = query->where; *condition; condition++) {
        g_autofree char *name = g_strndup(*condition, strcspn(*condition, "!="));
        CtKey key;
        if (!ct_key_find(name, &key, error) || !note_key(key, target, view, error))
            return false;
    }
    return true;
}

static CtTable *ask(const char *path, const CtQuery *query, GError **error)
{
    g_autoptr(CtResults) results = ct_results_new((const char *[]){path, NULL}, NULL);
    return ct_query_run(query, results, error);
}

static bool write_empty_result(const char *path, const CtSelection *selection, GError **error)
{
    g_autoptr(CtWriter) writer = ct_writer_new(path, error);
    if (!writer)
        return false;
    g_autoptr(CtCpu) cpu = ct_cpu_identify();
    g_autofree char *literals = ct_machine_literals(false);
    CtId run = ct_writer_add_run(
        writer, &(CtRun){.cpu_id = selection->cpu ?: cpu->id, .literals = literals, .rank = -1});
    for (guint i = 0; i < selection->specs->len; i++) {
        const CtEventSpec *spec = selection->specs->pdata[i];
        ct_writer_add_event(writer, &(CtEvent){run, spec->name, spec->encoding, spec->unit, spec->scale,
                                               CT_METHOD_COUNTED, .coverage = 1});
    }
    return ct_writer_publish(writer, error);
}

bool ct_stat_view_check(const CtStatView *view, const CtSelection *selection, GError **error)
{
    const CtQuery *query = &view->query;
    if (!*query->metrics && !*query->columns && !*query->where && !query->sort && !query->analysis)
        return true;
    g_autoptr(CtScratch) path = ct_scratch_new(error);
    g_autoptr(CtTable) table =
        path && write_empty_result(path, selection, error) ? ask(path, query, error) : NULL;
    return table != NULL;
}

/* The buckets are the readings themselves, so no count is split. */
static CtTable *ask_for_new_intervals(const CtStatView *view, const GArray *times, GError **error)
{
    guint count = times->len - 1 - view->intervals_shown;
    g_autofree double *marks = g_new(double, count + 1);
    CtAxis axis = {count, &g_array_index(times, uint64_t, view->intervals_shown), marks};
    for (guint i = 0; i <= count; i++)
        marks[i] = axis.edges[i] / 1e9;
    CtQuery query = view->query;
    query.buckets = count;
    query.axis = &axis;
    return ask(view->path, &query, error);
}

/* The other formats cannot be added to. */
static bool shows_intervals_as_they_come(const CtStatView *view)
{
    return view->shows_intervals &&
           (view->style.format == CT_FORMAT_TEXT || view->style.format == CT_FORMAT_CSV);
}

void ct_stat_view_update(CtStatView *view, const GArray *times)
{
    if (!shows_intervals_as_they_come(view) || times->len <= view->intervals_shown + 1)
        return;
    g_autoptr(CtTable) table = ask_for_new_intervals(view, times, NULL); /* a failure shows at the end */
    if (!table)
        return;
    ct_render_intervals(table, &view->style, view->intervals_shown == 0, stderr);
    view->intervals_shown = times->len - 1;
}

bool ct_stat_view_finish(CtStatView *view, const GArray *times, GError **error)
{
    ct_stat_view_update(view, times);
    g_autoptr(CtTable) table = view->shows_intervals && !shows_intervals_as_they_come(view)
                                   ? ask_for_new_intervals(view, times, error)
                                   : ask(view->path, &view->query, error);
    if (!table)
        return false;
    if (view->is_temporary) {
        char *title = table->title->pdata[0];
        table->title->pdata[0] = g_strdup(title + strlen(view->path) + strlen(": "));
        g_free(title);
    }
    char *share = ct_job_describe_share(view->path);
    if (share)
        g_ptr_array_add(table->notes, share);
    if (view->style.format == CT_FORMAT_TEXT)
        fputc('\n', stderr);
    if (view->shows_intervals && view->style.format == CT_FORMAT_CSV)
        ct_view_say_ending(table);
    else
        ct_view_print(table, &view->style, stderr);
    return true;
}
