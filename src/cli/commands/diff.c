#include <math.h>

#include "analysis/diff/comparison.h"
#include "base/error.h"
#include "base/notes.h"
#include "cli/commands.h"
#include "cli/options/inputs.h"
#include "cli/options/view_options.h"
#include "cli/process/budget.h"
#include "cli/terminal/messages.h"
#include "render/comparison.h"

enum {
    STATUS_REGRESSION = 3,
};

static const CtOption options[] = {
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
    const char *noise = is_above && is_noise ? " but within sampling noise" : "";
    const char *advice =
        column->method == CT_METHOD_EXACT ? "" : " It varies from run to run; 'record --exact' is steady.";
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

static int run_diff(const CtArguments *arguments, GError **error)
{
    CtQuery query;
    CtStyle style;
    double limit = NAN;
    if (!ct_view_read_query(arguments, &query, error) ||
        !ct_view_read_style(arguments, stdout, &style, error) || !read_limit(arguments, &limit, error))
        return 0;
    char *const *files = ct_arguments_operands(arguments);
    guint count = g_strv_length((char **)files);
    if ((count != 0 && count != 2) || ct_arguments_has(arguments, "input")) {
        ct_fail(error, CT_ERROR_USAGE,
                "diff takes two results, BEFORE and AFTER. 'clocktick merge' makes one "
                "of a job's ranks.");
        return 0;
    }
    g_autofree char *newest = count ? NULL : find_newest(error);
    if (count == 0 && !newest)
        return 0;
    g_autofree char *old = g_strconcat(newest ?: "", ".old", NULL);
    if (style.show != CT_SHOW_EVENTS) {
        ct_fail(error, CT_ERROR_USAGE,
                "diff compares events, so it takes no other --show: a share or a number "
                "of samples changes with what else ran, and with the rate.");
        return 0;
    }
    const char *symfs = ct_arguments_value(arguments, "symfs", NULL);
    const char *paths[] = {count ? files[0] : old, count ? files[1] : newest, NULL};
    ct_budget_start(paths);
    g_autoptr(CtResults) before = ct_results_new((const char *[]){paths[0], NULL}, symfs);
    g_autoptr(CtResults) after = ct_results_new((const char *[]){paths[1], NULL}, symfs);
    g_autoptr(CtTable) table = ct_compare(&query, before, after, error);
    if (!table)
        return 0;
    for (guint i = 0; i < table->columns->len; i++)
        ct_table_column(table, i)->not_in_text = i != table->sort_column && !*query.columns;
    ct_view_print(table, &style, stdout);
    const CtColumn *column = judged_column(table, &query);
    return !isnan(limit) && ct_compare_check_runs(before, after, column, error) ? judge(column, limit, error)
                                                                                : 0;
}

const CtCommand ct_diff_command = {
    .name = "diff",
    .topic = "diff",
    .statuses = "0 on success, 1 on failure, 2 on misuse and 3 if --fail-above is exceeded.",
    .summary = "Compare two results, and tell changes from sampling noise",
    .usage = "BEFORE AFTER [OPTIONS]",
    .examples = "  clocktick diff    # the last two recordings here\n"
                "  clocktick diff old.ctk new.ctk --by line --where function=advect\n"
                "  clocktick diff main.ctk branch.ctk --fail-above 1%\n",
    .options = {options, ct_filter_options, ct_column_options, ct_order_options, ct_format_options},
    .run = run_diff,
};
