#include "cli/options/view_options.h"

#include <math.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/notes.h"
#include "cli/options/inputs.h"
#include "cli/terminal/messages.h"
#include "cli/terminal/terminal.h"
#include "events/analyses/analysis.h"
#include "phases/finder.h"
#include "render/table.h"

enum {
    DEFAULT_TOP = 20,
    JOURNAL_COLUMN = 89, /* millimetres */
    NARROWEST_FIGURE = 50,
    WIDEST_FIGURE = 1000,
};

const CtOption ct_filter_options[] = {
    {"input", 'i', "FILE", NULL},
    {"where", 0, "KEY=VALUE",
     "Only what has this value, or with != all else; * matches anything. May be repeated"},
    {"under", 0, "FUNCTION", "Only while this function is on the stack; needs record -g. May be repeated"},
    {"time", 0, "A:B", "Only from A to B seconds; either may be left out"},
    {"skid", 0, "MODE", "corrected (default), or raw for where the kernel saw each sample"},
    {"no-inline", 0, NULL, "Credit inlined code to the function that holds it"},
    {"phases", 0, "N", "Split the run into N phases, rather than as many as it seems to have"},
    {"symfs", 0, "DIR", "For a perf.data file: look for the recorded machine's binaries under this folder"},
    {0},
};

const CtOption ct_column_options[] = {
    {"columns", 0, "NAME,...", "The events and metrics to show, or all"},
    {"category", 0, "NAME", "The events of a category, such as DTLB, branch or OS"},
    {"metric", 0, "NAME[=FORMULA]", "A further column, such as ipc=instructions/cycles or a vendor's metric"},
    {"cpu", 0, "MODEL", "The CPU that --metric and --analysis are for (default: the one measured)"},
    {"show", 0, "WHAT", "events (default), samples, percent or bar"},
    {"numbers", 0, "STYLE", "si (13.0G, default), sci (1.30e10), grouped or plain"},
    {0},
};

const CtOption ct_analysis_options[] = {
    {"analysis", 0, "NAME",
     "A ready analysis and its verdict: stalls, frontend, uops, topdown, bandwidth, isa, cache, tlb, branch, "
     "numa, parallel, or a file of your own"},
    {0},
};

const CtOption ct_order_options[] = {
    {"sort", 0, "COLUMN", "Largest first by a column, or in order of a key"},
    {"top", 0, "N", "Show N rows; 0 shows all (default: 20 in text, all in CSV and JSON)"},
    {0},
};

const CtOption ct_format_options[] = {
    {"format", 0, "FORMAT", "text (default), csv, json, markdown or latex"},
    {0},
};

const CtOption ct_figure_options[] = {
    {"format", 0, "FORMAT", "text (default), csv, json, markdown, latex, or svg for a figure"},
    {"width", 0, "MM", "The figure's width in millimetres (default: 89, a journal's column)"},
    {0},
};

/* An empty end leaves `seconds` alone. */
static bool parse_end(const char *text, double *seconds)
{
    return !*text || ct_parse_seconds(text, seconds);
}

static bool read_time_range(const char *text, CtQuery *query, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, ":", 2);
    double from = 0;
    double to = 0;
    if (g_strv_length(ends) != 2 || !parse_end(ends[0], &from) || !parse_end(ends[1], &to))
        return ct_fail(error, CT_ERROR_USAGE,
                       "--time takes seconds as A:B, such as 0.5:2, 1: or :500ms, not '%s'", text);
    query->from = llround(from * 1e9);
    query->to = llround(to * 1e9);
    if (*ends[1] && query->to <= query->from)
        return ct_fail(error, CT_ERROR_USAGE,
                       "--time %s does not end after it starts. Write it as START:END.", text);
    return true;
}

bool ct_view_read_analysis(const CtArguments *arguments, CtQuery *query, GError **error)
{
    char *const *names = ct_arguments_values(arguments, "analysis");
    if (!(query->analysis = names[0]))
        return true;
    if (names[1])
        return ct_fail(error, CT_ERROR_USAGE, "give one --analysis at a time.");
    if (ct_analysis_is_parallel(names[0]))
        return true;
    g_autoptr(CtAnalysis) analysis = ct_analysis_load(names[0], error);
    bool has_keys = query->by || ct_arguments_has(arguments, "tree") ||
                    ct_arguments_has(arguments, "callers") || ct_arguments_has(arguments, "no-aggr") ||
                    ct_arguments_has(arguments, "per-thread");
    if (analysis && analysis->by && !has_keys) {
        query->by = g_intern_string(analysis->by);
        query->by_is_usual = true;
        query->sort = query->sort ?: g_str_equal(query->by, "socket") ? query->by : NULL;
    }
    return analysis != NULL;
}

bool ct_view_read_query(const CtArguments *arguments, CtQuery *query, GError **error)
{
    *query = (CtQuery){
        .by = ct_arguments_value(arguments, "by", NULL),
        .where = (const char *const *)ct_arguments_values(arguments, "where"),
        .under = (const char *const *)ct_arguments_values(arguments, "under"),
        .metrics = (const char *const *)ct_arguments_values(arguments, "metric"),
        .columns = (const char *const *)ct_arguments_values(arguments, "columns"),
        .categories = (const char *const *)ct_arguments_values(arguments, "category"),
        .cpu = ct_arguments_value(arguments, "cpu", NULL),
        .sort = ct_arguments_value(arguments, "sort", NULL),
        .omits_idle = true,
        .no_inline = ct_arguments_has(arguments, "no-inline"),
    };
    static const char *const skid_modes[] = {"corrected", "raw", NULL};
    int raw = 0;
    if (!ct_view_read_analysis(arguments, query, error) ||
        !ct_arguments_choice(arguments, "skid", skid_modes, &raw, error))
        return false;
    query->raw_skid = raw;
    uint64_t phases = 0;
    if (!ct_arguments_count(arguments, "phases", 1, CT_PHASE_LIMIT, &phases, error))
        return false;
    query->phases = phases;
    const char *time = ct_arguments_value(arguments, "time", NULL);
    return !time || read_time_range(time, query, error);
}

static const char *describe_selection(const CtArguments *arguments)
{
    static const char *const filters[] = {"where", "under", "callers", "time"};
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
        for (char *const *value = ct_arguments_values(arguments, filters[i]); *value; value++)
            g_string_append_printf(text, "%s %s %s", text->len ? "," : "", filters[i], *value);
    return text->len ? g_intern_string(text->str) : NULL;
}

bool ct_view_read_figure_style(const CtArguments *arguments, FILE *out, CtStyle *style, GError **error)
{
    static const char *const formats[] = {"text", "csv", "json", "markdown", "latex", "svg", NULL};
    static const char *const shows[] = {"events", "samples", "percent", "bar", NULL};
    static const char *const number_styles[] = {"si", "sci", "grouped", "plain", NULL};
    int format = CT_FORMAT_TEXT;
    int show = CT_SHOW_EVENTS;
    int numbers = CT_NUMBERS_SI;
    uint64_t top = DEFAULT_TOP;
    uint64_t figure_width = JOURNAL_COLUMN;
    if (!ct_arguments_choice(arguments, "format", formats, &format, error) ||
        !ct_arguments_choice(arguments, "show", shows, &show, error) ||
        !ct_arguments_choice(arguments, "numbers", number_styles, &numbers, error) ||
        !ct_arguments_count(arguments, "top", 0, G_MAXUINT32, &top, error) ||
        !ct_arguments_count(arguments, "width", NARROWEST_FIGURE, WIDEST_FIGURE, &figure_width, error))
        return false;
    if (format != CT_FORMAT_SVG && ct_arguments_has(arguments, "width"))
        return ct_fail(error, CT_ERROR_USAGE, "--width is for a figure, so it needs --format svg.");
    *style = (CtStyle){
        .format = format,
        .show = show,
        .numbers = numbers,
        .top = top,
        .top_was_set = ct_arguments_has(arguments, "top"),
        .width = ct_terminal_width(out),
        .colour = ct_terminal_has_colour(out),
        .figure_width = figure_width,
        .selection = describe_selection(arguments),
    };
    return true;
}

bool ct_view_read_style(const CtArguments *arguments, FILE *out, CtStyle *style, GError **error)
{
    return ct_view_read_figure_style(arguments, out, style, error) &&
           (style->format != CT_FORMAT_SVG || ct_fail(error, CT_ERROR_USAGE,
                                                      "this view has no figure. --format svg is for "
                                                      "timeline, phases, roofline and report --tree."));
}

CtResults *ct_view_read_results(const CtArguments *arguments)
{
    ct_memory_use_huge_pages();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)ct_arguments_values(arguments, "input"));
    g_strv_builder_addv(builder, (const char **)ct_arguments_operands(arguments));
    g_auto(GStrv) named = g_strv_builder_end(builder);
    return ct_inputs_open((const char *const *)named, ct_arguments_value(arguments, "symfs", NULL));
}

void ct_view_print(const CtTable *table, const CtStyle *style, FILE *out)
{
    ct_render_table(table, style, out);
    if (style->format == CT_FORMAT_CSV || (style->format == CT_FORMAT_LATEX && out != stderr))
        ct_view_say_ending(table);
}

void ct_view_draw(CtFigureWriter *write, const CtTable *table, const CtStyle *style, GError **error)
{
    write(table, style, stdout, error);
    ct_view_say_ending(table);
}

void ct_view_say_ending(const CtTable *table)
{
    ct_say_notes(table->notes);
    if (table->verdict)
        ct_say("verdict: %s", table->verdict);
}
