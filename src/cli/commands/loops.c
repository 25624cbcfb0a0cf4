#include "render/loops.h"

#include "analysis/loops/loop_table.h"
#include "cli/commands.h"
#include "cli/options/view_options.h"

enum {
    SHOWN_LOOPS = 10,
};

static const CtOption loops_options[] = {
    {"sort", 0, "COLUMN", "Largest first by a column (default: at-stake)"},
    {"top", 0, "N", "Show N loops; 0 shows all (default: 10 in text, all in CSV and JSON)"},
    {"numbers", 0, "STYLE", "si (13.0G, default), sci (1.30e10), grouped or plain"},
    {0},
};

static int run_loops(const CtArguments *arguments, GError **error)
{
    CtQuery query;
    CtStyle style;
    if (!ct_view_read_query(arguments, &query, error) ||
        !ct_view_read_style(arguments, stdout, &style, error))
        return 0;
    if (!style.top_was_set)
        style.top = SHOWN_LOOPS;
    g_autoptr(CtResults) results = ct_view_read_results(arguments);
    g_autoptr(CtTable) table = ct_loop_table(&query, results, NULL, error);
    if (table && ct_style_is_for_people(&style))
        ct_render_loops(table, &style, stdout);
    else if (table)
        ct_view_print(table, &style, stdout);
    return 0;
}

const CtCommand ct_loops_command = {
    .name = "loops",
    .topic = "loops",
    .summary = "Show the hot loops, what holds each back, and what to try",
    .usage = "[FILE...] [OPTIONS]",
    .examples = "  clocktick loops\n"
                "  clocktick loops --where phase=2 --top 3\n"
                "  clocktick report --by loop,part\n",
    .options = {loops_options, ct_filter_options, ct_format_options},
    .run = run_loops,
};
