/* `vtl show`, `vtl delete` and `vtl query`. */
#include <stdio.h>

#include "analysis/explain/entry_table.h"
#include "base/error.h"
#include "base/order.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal/messages.h"
#include "cli/vtl/equivalent.h"
#include "cli/vtl/project.h"
#include "cli/vtl/verbs.h"
#include "result/reader.h"

static char *describe_result(const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CtResult) result = ct_result_open(path, &error);
    if (!result)
        return g_strdup(error->message);
    const CtRun *run = ct_result_run(result, 1);
    g_autoptr(GDateTime) started = g_date_time_new_from_unix_local(run->started / 1000000000);
    g_autofree char *date = started ? g_date_time_format(started, "%F %T") : NULL;
    return g_strdup_printf("%s  %.2f s  %s%s", date ?: "-", run->duration / 1e9, path,
                           run->complete ? "" : "  (incomplete)");
}

static void print_item(const char *indent, CtVtlId id, const char *text)
{
    g_autofree char *name = ct_vtl_id_text(id);
    g_autofree char *printable = ct_text_printable(text);
    printf("%s%s  %s\n", indent, name, printable);
}

static void show_activity(CtVtlId id)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CtVtlLine) definition = ct_vtl_definition(id, &error);
    g_autofree char *text = definition ? ct_vtl_line_text(definition) : NULL;
    print_item("", id, text ? text + strlen("activity ") : error->message);
    g_autoptr(GArray) results = ct_vtl_results(id);
    for (guint i = 0; i < results->len; i++) {
        g_autofree char *path = ct_vtl_result_path(g_array_index(results, CtVtlId, i));
        g_autofree char *description = describe_result(path);
        print_item("    ", g_array_index(results, CtVtlId, i), description);
    }
}

int ct_vtl_show(CtVtlLine *line, GError **error)
{
    CtVtlId only = {0};
    if (line->name && !ct_vtl_find(line->name, &only, error))
        return 0;
    g_autoptr(GArray) ids = ct_vtl_activities();
    for (guint i = 0; i < ids->len; i++)
        if (!only.activity || only.activity == g_array_index(ids, CtVtlId, i).activity)
            show_activity(g_array_index(ids, CtVtlId, i));
    fflush(stdout);
    ct_say(ids->len ? "each result is a file that 'clocktick report FILE' reads."
                    : "there are no activities in this directory.");
    return 0;
}

static bool confirm(const char *name, guint results, GError **error)
{
    char answer[16] = "";
    fprintf(stderr, "vtl: delete %s, and so lose %u result%s? [y/N] ", name, results,
            results == 1 ? "" : "s");
    if (!fgets(answer, sizeof answer, stdin))
        fputc('\n', stderr);
    return g_ascii_tolower(*answer) == 'y' ||
           ct_fail(error, CT_ERROR_INPUT, "nothing was deleted. -f deletes without asking.");
}

int ct_vtl_delete(CtVtlLine *line, GError **error)
{
    CtVtlId id;
    if (!ct_vtl_find(line->name, &id, error))
        return 0;
    g_autofree char *name = ct_vtl_id_text(id);
    g_autoptr(GArray) results = ct_vtl_results(id);
    bool asks = results->len > 0 && !line->values[CT_VTL_FORCE];
    if ((asks && !confirm(name, id.result ? 1 : results->len, error)) || !ct_vtl_remove(id, error))
        return 0;
    ct_say("deleted %s.", name);
    if (!id.result && ct_vtl_find(line->name, &id, NULL))
        ct_say("note: the older a%u is called %s too.", id.activity, line->name);
    return 0;
}

int ct_vtl_query(CtVtlLine *line, GError **error)
{
    if (line->is_call_graph) {
        ct_say("callgraph samples time, or any of the events that 'vtl query -c sampling' lists.");
        return 0;
    }
    g_auto(CtEquivalent) events = ct_equivalent_start(&ct_events_command);
    ct_equivalent_say(&events);
    g_autoptr(CtCatalogue) catalogue = ct_catalogue_open(error);
    if (!catalogue)
        return 0;
    const CtModel *model = ct_catalogue_model(catalogue, NULL, NULL);
    g_autoptr(GPtrArray) entries = ct_catalogue_list(catalogue, model);
    if (!ct_catalogue_check(catalogue, error))
        return 0;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < entries->len; i++) {
        const CtEntry *entry = entries->pdata[i];
        if (!entry->is_metric && !entry->is_obsolete)
            g_ptr_array_add(names, (void *)entry->name);
    }
    g_ptr_array_sort(names, ct_compare_strings);
    puts("Clockticks\nInstructions Retired");
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *printable = ct_text_printable(names->pdata[i]);
        if (i == 0 || !g_str_equal(names->pdata[i], names->pdata[i - 1]))
            puts(printable);
    }
    fflush(stdout);
    g_autoptr(CtTable) caveats = ct_entry_table_new(catalogue, model);
    ct_say_notes(caveats->notes);
    return 0;
}
