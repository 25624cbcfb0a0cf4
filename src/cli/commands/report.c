#include "analysis/query/run.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/options/view_options.h"

enum {
    TREE_BRANCHES = 36,
};

static const CtOption report_options[] = {
    {"by", 0, "KEY,...",
     "function (default), module, file, line, loop, part, address, thread, process, cpu, socket,"
     " rank, host, result, phase, label, activity, state, region, data, class, mix, operation, precision, "
     "extension, mnemonic or total"},
    {"tree", 0, NULL, "The call tree from the top down, or with --callers from that function up"},
    {"callers", 0, "FUNCTION", "Who calls this function, and what it costs under each"},
    {"unfold", 0, NULL,
     "Keep a tree's kernel frames and its rows under 0.5%, as --top 0 and CSV and JSON do"},
    {"stdio", 0, NULL, NULL},
    {0},
};

static int run_report(const CtArguments *arguments, GError **error)
{
    CtQuery query;
    CtStyle style;
    if (!ct_view_read_query(arguments, &query, error) ||
        !ct_view_read_figure_style(arguments, stdout, &style, error))
        return 0;
    query.tree = ct_arguments_has(arguments, "tree");
    if (style.format == CT_FORMAT_SVG && !query.tree)
        return ct_fail(error, CT_ERROR_USAGE,
                       "report's figure is the flame graph, so --format svg needs --tree.");
    if (query.tree && !style.top_was_set)
        style.top = TREE_BRANCHES;
    style.unfolds = style.top == 0 || ct_arguments_has(arguments, "unfold");
    query.callers = ct_arguments_value(arguments, "callers", NULL);
    query.only_for_text = ct_style_is_for_people(&style);

    g_autoptr(CtResults) results = ct_view_read_results(arguments);
    g_autoptr(CtTable) table = ct_query_run(&query, results, error);
    if (table && style.format == CT_FORMAT_SVG)
        ct_view_draw(ct_figure_flame, table, &style, error);
    else if (table)
        ct_view_print(table, &style, stdout);
    return 0;
}

const CtCommand ct_report_command = {
    .name = "report",
    .topic = "report",
    .summary = "Show where the events went, by function or any other key",
    .usage = "[FILE...] [OPTIONS]",
    .examples = "  clocktick report\n"
                "  clocktick report --by line --where function=advect\n"
                "  clocktick report --tree\n"
                "  clocktick report --under time_step --where 'module!=libc.so.6'\n"
                "  clocktick report --tree --format svg > flame.svg\n"
                "  clocktick report --callers exp --by line\n"
                "  clocktick report --numbers sci --metric 'faults-per-ms=1e6*page-faults/cpu-clock'\n",
    .options = {report_options, ct_analysis_options, ct_filter_options, ct_column_options, ct_order_options,
                ct_figure_options},
    .run = run_report,
};
