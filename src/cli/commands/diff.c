#include <math.h>

#include "analysis/diff/comparison.h"
#include "base/error.h"
#include "base/notes.h"
#include "cli/commands.h"
#include "cli/commands/export.h"
#include "cli/options/inputs.h"
#include "cli/options/view_options.h"
#include "cli/process/budget.h"
#include "cli/terminal/messages.h"
#include "render/comparison.h"
#include "render/comparison_page.h"

enum {
    STATUS_REGRESSION = 3,
};

static const CtOption options[] = {
    {"before", 0, CT_SEVERAL_FILES, "Repeated runs before the change, to judge it against their spread"},
    {"after", 0, CT_SEVERAL_FILES, "Repeated runs after it"},
    {"by", 0, "KEY,...", "function (default), or any other key of report"},
    {"fail-above", 0, "PERCENT",
     "Exit with 3 if the total of instructions, or of the --sort column, grew by more"},
    {0},
};

static bool read_limit(const CtArguments *arguments, double *limit, GError **error)
{
    const char *text = ct_arguments_value(arguments, "fail-above", NULL);
    if (!text)
        return true;
    char *end;
    *limit = g_ascii_strtod(text, &end);
    return (end != text && isfinite(*limit) && (!*end || g_str_equal(end, "%"))) ||
           ct_fail(error, CT_ERROR_USAGE, "--fail-above takes a percentage, such as 1%% or 0.5, not '%s'.",
                   text);
}

static const CtColumn *judged_column(const CtTable *table, const CtQuery *query)
{
    int index = query->sort ? ct_table_find_column(table, query->sort) : -1;
    if (index < 0 && !*query->columns)
        index = ct_table_find_column(table, "instructions");
    return ct_table_column(table, MAX(index, 0));
}

static int judge(const CtColumn *column, double limit, GError **error)
{
    if (isnan(column->total - column->change->before) ||
        (column->total == 0 && column->change->before == 0)) {
        ct_fail(error, CT_ERROR_INPUT,
                "--fail-above has nothing to judge: %s was not measured in both results.", column->name);
        return 0;
    }
    bool is_above = 100 * (column->total - column->change->before) > limit * fabs(column->change->before);
    bool is_noise = column->change->verdict == CT_VERDICT_NOISE && column->total != column->change->before;
    bool fails = is_above && !is_noise;
    g_autofree char *change = ct_render_relative_change(column->change->before, column->total);
    const char *side = is_above ? "above" : "within";
    const char *noise = !is_above || !is_noise               ? ""
                        : ct_column_compares_repeats(column) ? " but within the runs' spread"
                                                             : " but within sampling noise";
    const char *advice = column->method == CT_METHOD_EXACT || ct_column_compares_repeats(column)
                             ? ""
                             : " It varies from run to run; 'record --exact' is steady.";
    fflush(stdout);
    ct_say("%s: %s changed by %s, which is %s the limit of %g%%%s.%s", fails ? "FAIL" : "pass", column->name,
           change, side, limit, noise, advice);
    return fails ? STATUS_REGRESSION : 0;
}

/* The last two serial runs are not what the user means once a job has run after them. */
static char *find_newest(GError **error)
{
    char *newest = ct_inputs_newest_serial();
    if (!newest)
        ct_fail(error, CT_ERROR_USAGE,
                "the newest run here is a parallel job. Make one result of each job with 'clocktick merge -o "
                "FILE', and give diff the two.");
    return newest;
}

static GPtrArray *results_for(char *const *paths, const CtArguments *arguments)
{
    GPtrArray *side = g_ptr_array_new_with_free_func((GDestroyNotify)ct_results_free);
    for (; *paths; paths++)
        g_ptr_array_add(side, ct_results_new((const char *[]){*paths, NULL},
                                             ct_arguments_value(arguments, "symfs", NULL)));
    return side;
}

static void runs_clear(CtComparedRuns *runs)
{
    g_clear_pointer(&runs->before, g_ptr_array_unref);
    g_clear_pointer(&runs->after, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtComparedRuns, runs_clear)

static void open_runs(char *const *before, char *const *after, const CtArguments *arguments,
                      CtComparedRuns *runs)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)before);
    g_strv_builder_addv(builder, (const char **)after);
    g_auto(GStrv) all = g_strv_builder_end(builder);
    ct_budget_start((const char *const *)all);
    *runs = (CtComparedRuns){results_for(before, arguments), results_for(after, arguments)};
}

static void open_last_two(const CtArguments *arguments, CtComparedRuns *runs, GError **error)
{
    g_autofree char *newest = find_newest(error);
    if (!newest)
        return;
    g_autofree char *old = g_strconcat(newest, ".old", NULL);
    open_runs((char *[]){old, NULL}, (char *[]){newest, NULL}, arguments, runs);
}

static bool read_runs(const CtArguments *arguments, CtComparedRuns *runs, GError **error)
{
    char *const *files = ct_arguments_operands(arguments);
    char *const *before = ct_arguments_values(arguments, "before");
    char *const *after = ct_arguments_values(arguments, "after");
    guint count = g_strv_length((char **)files);
    bool is_complete = *before || *after ? *before && *after && count == 0 : count == 0 || count == 2;
    if (!is_complete || ct_arguments_has(arguments, "input"))
        return ct_fail(
            error, CT_ERROR_USAGE,
            "diff takes two results, BEFORE and AFTER, or repeated runs as --before FILE... --after "
            "FILE... 'clocktick merge' makes one of a job's ranks.");
    if (*before)
        open_runs(before, after, arguments, runs);
    else if (count == 2)
        open_runs((char *[]){files[0], NULL}, (char *[]){files[1], NULL}, arguments, runs);
    else
        open_last_two(arguments, runs, error);
    return runs->before != NULL;
}

/* Unless the user chose a key, the page also offers the others that survive a rebuild. */
static bool write_page(const char *path, const CtQuery *query, const CtComparedRuns *runs,
                       const CtTable *table, const CtStyle *style, GError **error)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func((GDestroyNotify)ct_table_free);
    static const char *const keys[] = {"line", "module", NULL};
    bool offers_keys = !query->by && ct_table_find_heading(table, "function") >= 0;
    for (const char *const *key = keys; offers_keys && *key; key++) {
        CtQuery by_key = *query;
        by_key.by = *key;
        by_key.sort = ct_table_column(table, table->sort_column)->name;
        CtTable *other = ct_compare(&by_key, runs, error);
        if (!other)
            return false;
        g_ptr_array_add(others, other);
    }
    g_autofree char *page = ct_comparison_page(table, others, style->selection, error);
    return page && ct_save_page(page, path, error);
}

static int run_diff(const CtArguments *arguments, GError **error)
{
    CtQuery query;
    CtStyle style;
    double limit = NAN;
    g_auto(CtComparedRuns) runs = {0};
    const char *page = ct_arguments_value(arguments, "html", NULL);
    if (!ct_view_read_query(arguments, &query, error) ||
        !ct_view_read_style(arguments, stdout, &style, error) || !read_limit(arguments, &limit, error) ||
        !read_runs(arguments, &runs, error) || (page && !ct_check_page_output(page, error)))
        return 0;
    if (style.show != CT_SHOW_EVENTS) {
        ct_fail(error, CT_ERROR_USAGE,
                "diff compares events, so it takes no other --show: a share or a number "
                "of samples changes with what else ran, and with the rate.");
        return 0;
    }
    g_autoptr(CtTable) table = ct_compare(&query, &runs, error);
    if (!table)
        return 0;
    for (guint i = 0; i < table->columns->len; i++)
        ct_table_column(table, i)->not_in_text = i != table->sort_column && !*query.columns;
    ct_view_print(table, &style, stdout);
    fflush(stdout);
    if (page && !write_page(page, &query, &runs, table, &style, error))
        return 0;
    const CtColumn *column = judged_column(table, &query);
    return !isnan(limit) && ct_compared_runs_check_whole(&runs, column, error) ? judge(column, limit, error)
                                                                               : 0;
}

const CtCommand ct_diff_command = {
    .name = "diff",
    .topic = "diff",
    .statuses = "0 on success, 1 on failure, 2 on misuse and 3 if --fail-above is exceeded.",
    .summary = "Compare two results or two sets of runs, and tell changes from noise",
    .usage = "[BEFORE AFTER | --before FILE... --after FILE...] [OPTIONS]",
    .examples = "  clocktick diff    # the last two recordings here\n"
                "  clocktick diff old.ctk new.ctk --by line --where function=advect\n"
                "  clocktick diff --before old.*.ctk --after new.*.ctk --html diff.html\n"
                "  clocktick diff main.ctk branch.ctk --fail-above 1%\n",
    .options = {options, ct_html_options, ct_filter_options, ct_column_options, ct_order_options,
                ct_format_options},
    .run = run_diff,
};
