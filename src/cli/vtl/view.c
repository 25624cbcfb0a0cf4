/* `vtl view`: the query of `clocktick report`, or `clocktick annotate` itself. */
#include <math.h>

#include "analysis/query/run.h"
#include "base/error.h"
#include "base/notes.h"
#include "cli/commands.h"
#include "cli/options/view_options.h"
#include "cli/terminal/messages.h"
#include "cli/vtl/equivalent.h"
#include "cli/vtl/layout.h"
#include "cli/vtl/project.h"
#include "cli/vtl/verbs.h"
#include "render/prose.h"

typedef struct {
    CtVtlOptionId view;
    const char *module; /* a base name; NULL for all, as is `function` */
    const char *function;
} Request;

static void add_condition(CtEquivalent *equivalent, const char *key, const char *value)
{
    g_autofree char *condition = g_strconcat(key, "=", value, NULL);
    if (value)
        ct_equivalent_add(equivalent, "--where", condition, NULL);
}

static CtEquivalent translate(const Request *request, const char *path)
{
    CtVtlOptionId view = request->view;
    CtEquivalent equivalent =
        ct_equivalent_start(view == CT_VTL_CODE ? &ct_annotate_command : &ct_report_command);
    ct_equivalent_add(&equivalent, path, NULL);
    if (view == CT_VTL_CALL_GRAPH) {
        ct_equivalent_add(&equivalent, "--tree", "--no-inline", NULL);
        return equivalent;
    }
    add_condition(&equivalent, "module", request->module);
    if (view == CT_VTL_CODE) {
        if (request->function)
            ct_equivalent_add(&equivalent, "--function", request->function, NULL);
        return equivalent;
    }
    add_condition(&equivalent, "function", request->function);
    ct_equivalent_add(&equivalent, "--by", ct_vtl_layout_keys(view), NULL);
    /* Sizes and offsets are those of real functions. */
    if (view == CT_VTL_HOT_FUNCTIONS || view == CT_VTL_HOT_ADDRESSES)
        ct_equivalent_add(&equivalent, "--no-inline", NULL);
    return equivalent;
}

/* The header gives the sample-after value, so a name need not. */
static void shorten_event_names(CtTable *table)
{
    for (guint i = 0; i < table->columns->len; i++) {
        CtColumn *column = ct_table_column(table, i);
        const char *setting = g_strrstr(column->name, ":sa=");
        if (setting)
            column->name = g_string_chunk_insert_len(table->strings, column->name, setting - column->name);
    }
}

/* What was counted, such as the uncore, belongs to no row. Its total still goes in the header. */
static bool add_counted_totals(CtTable *table, CtResults *results, GError **error)
{
    g_autoptr(CtTable) totals = NULL;
    for (guint i = 0; i < table->columns->len; i++) {
        CtColumn *column = ct_table_column(table, i);
        if (!ct_method_is_count(column->method))
            continue;
        if (!totals && !(totals = ct_query_run(&(CtQuery){.by = "total"}, results, error)))
            return false;
        int index = ct_table_find_column(totals, column->name);
        column->total = column->whole = index < 0 ? NAN : ct_table_column(totals, index)->total;
    }
    return true;
}

static void explain_columns(const Request *request, CtTable *table)
{
    if (request->view == CT_VTL_CALL_GRAPH)
        ct_notes_add(table->notes,
                     "The graph comes from sampled call stacks, which do not count calls. After 'clocktick "
                     "record --exact', report --callers shows how often each caller called.");
    bool has_ratios = request->view == CT_VTL_MODULES || request->view == CT_VTL_PROCESSES;
    for (guint r = 0; has_ratios && r < table->rows->len; r++)
        for (guint i = 0; i < table->columns->len; i++)
            if (((const CtRow *)table->rows->pdata[r])->cells[i].few_samples)
                ct_notes_add(table->notes, "~ marks a ratio that rests on too few samples.");
}

static bool show_report(const Request *request, const CtArguments *arguments, GError **error)
{
    CtQuery query;
    CtStyle style;
    if (!ct_view_read_query(arguments, &query, error) ||
        !ct_view_read_style(arguments, stdout, &style, error))
        return false;
    query.tree = ct_arguments_has(arguments, "tree");
    g_autoptr(CtResults) results = ct_view_read_results(arguments);
    g_autoptr(CtTable) table = ct_query_run(&query, results, error);
    const CtResult *result = table ? ct_results_get(results, 0, error) : NULL;
    if (!result || !add_counted_totals(table, results, error))
        return false;
    shorten_event_names(table);
    explain_columns(request, table);
    g_autoptr(CtGrid) grid = query.tree ? ct_vtl_layout_call_graph(table, request->module, request->function)
                                        : ct_vtl_layout_events(request->view, table, result);
    ct_render_text_header(table, &style, stdout);
    putchar('\n');
    ct_grid_print(grid, &style, stdout);
    ct_render_text_notes(table->notes, &style, stdout);
    return true;
}

int ct_vtl_view(CtVtlLine *line, GError **error)
{
    CtVtlId id;
    g_autoptr(CtVtlLine) definition =
        ct_vtl_find_result(line->name, &id, error) ? ct_vtl_definition(id, error) : NULL;
    if (!definition)
        return 0;
    if (line->view == CT_VTL_CALL_GRAPH && !definition->is_call_graph) {
        ct_fail(
            error, CT_ERROR_INPUT,
            "-functions needs call stacks, and a%u was made with -c sampling. Use -hf, or run an activity "
            "with -c callgraph.",
            id.activity);
        return 0;
    }
    if (line->values[CT_VTL_SYMBOL_FOLDER])
        ct_say("note: -sd has no effect: symbols and sources were stored in the result when it was recorded. "
               "'clocktick help naming' says where they are sought.");
    const char *module = line->values[CT_VTL_MODULE];
    if (!module && line->view >= CT_VTL_HOT_FUNCTIONS && line->view <= CT_VTL_CODE)
        module = definition->values[CT_VTL_MODULE_OF_INTEREST];
    g_autofree char *base_name = module ? g_path_get_basename(module) : NULL;
    Request request = {line->view, base_name, line->values[CT_VTL_FUNCTION]};
    g_autofree char *path = ct_vtl_result_path(id);
    g_auto(CtEquivalent) equivalent = translate(&request, path);
    if (!ct_equivalent_parse(&equivalent, error))
        return 0;
    if (line->view == CT_VTL_CODE)
        return equivalent.command->run(equivalent.arguments, error);
    show_report(&request, equivalent.arguments, error);
    return 0;
}
