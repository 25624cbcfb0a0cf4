#include "render/timeline.h"
#include "analysis/axis.h"
#include "analysis/query/run.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/options/view_options.h"

static const CtOption timeline_options[] = {
    {"by", 0, "KEY,...", "A strip for each phase, class, function, thread or other key of report"},
    {"buckets", 0, "N", "How many steps to divide the run into (default: what fits, or 60)"},
    {"axis", 0, "AXIS", "time (default), or instructions for steps of equal work"},
    {"sort", 0, "COLUMN", "The column that --by draws (default: the first)"},
    {"top", 0, "N", "Show the N largest keys; 0 shows all (default: 20 in text, all in CSV and JSON)"},
    {0},
};

/* As the output of `perf stat -x` has, which does not even say how long the run took. */
static bool has_only_totals(const CtTable *table)
{
    const double instant = 1e-9;
    return !table->axis.by_instructions && table->axis.end <= instant && table->columns->len > 0 &&
           ct_method_is_count(ct_table_column(table, 0)->method);
}

/* NULL unless the timeline has no keys, and has wall-clock time. */
static CtTable *query_states(CtQuery query, CtResults *results, const CtTable *timeline)
{
    if (query.by || ct_table_find_column(timeline, CT_WALL_CLOCK) < 0)
        return NULL;
    query.by = "state";
    query.columns = (const char *const[]){CT_WALL_CLOCK, NULL};
    query.metrics = query.categories = NULL;
    query.sort = query.analysis = NULL;
    return ct_query_run(&query, results, NULL);
}

/* For a timeline without keys. NULL if the program marked no regions. */
static CtTable *query_regions(CtQuery query, CtResults *results)
{
    const CtResult *first = ct_results_get(results, 0, NULL);
    if (query.by || !first || ct_result_count(first, CT_NAMES) == 0)
        return NULL;
    query.by = "region";
    g_autoptr(CtTable) table = ct_query_run(&query, results, NULL);
    for (guint i = 0; table && i < table->rows->len; i++)
        if (((const CtRow *)table->rows->pdata[i])->labels[CT_TIMELINE_FIRST_KEY].type != CT_LABEL_MISSING)
            return g_steal_pointer(&table);
    return NULL;
}

static int run_timeline(const CtArguments *arguments, GError **error)
{
    CtQuery query;
    CtStyle style;
    if (!ct_view_read_query(arguments, &query, error) ||
        !ct_view_read_figure_style(arguments, stdout, &style, error))
        return 0;
    static const char *const axes[] = {"time", "instructions", NULL};
    int axis = 0;
    uint64_t buckets = ct_timeline_fitting_buckets(style.format == CT_FORMAT_TEXT ? &style : &(CtStyle){0});
    if (!ct_arguments_count(arguments, "buckets", 1, CT_BUCKET_LIMIT, &buckets, error) ||
        !ct_arguments_choice(arguments, "axis", axes, &axis, error))
        return 0;
    query.buckets = buckets;
    query.instruction_axis = axis;

    g_autoptr(CtResults) results = ct_view_read_results(arguments);
    g_autoptr(CtTable) table = ct_query_run(&query, results, error);
    if (!table)
        return 0;
    if (has_only_totals(table)) {
        ct_fail(error, CT_ERROR_INPUT,
                "these counts have no times, so there is no timeline. 'clocktick report' shows their totals, "
                "and 'perf stat -I 100' counts over time.");
    } else if (style.format == CT_FORMAT_TEXT) {
        g_autoptr(CtTable) states = query_states(query, results, table);
        g_autoptr(CtTable) regions = query_regions(query, results);
        ct_render_timeline(table, states, regions, &style, stdout);
    } else if (style.format == CT_FORMAT_SVG) {
        ct_view_draw(ct_figure_timeline, table, &style, error);
    } else {
        if (style.top_was_set && style.top)
            ct_timeline_keep_largest(table, style.top);
        style.top = 0;
        for (guint i = 0; i < table->headings->len; i++)
            ct_table_heading(table, i)->leads = true;
        ct_view_print(table, &style, stdout);
    }
    return 0;
}

const CtCommand ct_timeline_command = {
    .name = "timeline",
    .topic = "phases",
    .summary = "Draw events, metrics and the OS counters over time or over instructions",
    .usage = "[FILE...] [OPTIONS]",
    .examples = "  clocktick timeline\n"
                "  clocktick timeline --by phase --time 0.5:0.6\n"
                "  clocktick timeline --by class --axis instructions --buckets 1000 --format csv\n",
    .options = {timeline_options, ct_analysis_options, ct_filter_options, ct_column_options,
                ct_figure_options},
    .run = run_timeline,
};
