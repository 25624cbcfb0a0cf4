#include <string.h>

#include "analysis/phases/find.h"
#include "analysis/phases/phases.h"
#include "analysis/study/phase_table.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/options/view_options.h"
#include "result/phase_names.h"

static const CtOption phases_options[] = {
    {"name", 0, "N=LABEL", "Give phase N this label, and keep it in the result; N= takes it away again"},
    {0},
};

/* The phase that "N=LABEL" speaks of. */
static const CtPhase *find_named(const CtPhases *phases, const char *naming, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(naming, "=", 2);
    uint64_t number;
    if (g_strv_length(parts) != 2 || !ct_parse_count(parts[0], &number))
        ct_fail(error, CT_ERROR_USAGE, "--name takes N=LABEL, such as 2=radiation, not '%s'", naming);
    else if (number < 1 || number > phases->count)
        ct_fail(error, CT_ERROR_USAGE, "there is no phase %s: they go from 1 to %u.", parts[0],
                phases->count);
    else
        return &phases->phases[number - 1];
    return NULL;
}

static bool store_names(const CtArguments *arguments, guint wanted, GError **error)
{
    char *const *namings = ct_arguments_values(arguments, "name");
    if (!*namings)
        return true;
    g_autoptr(CtResults) results = ct_view_read_results(arguments);
    const CtPhases *phases = ct_phases_of(results, wanted, error);
    for (char *const *naming = namings; *naming; naming++)
        if (!phases || !find_named(phases, *naming, error))
            return false;
    for (guint index = 0; index < ct_results_count(results); index++) {
        const CtResult *result = ct_results_get(results, index, error);
        for (char *const *naming = namings; *naming; naming++)
            if (!result ||
                !ct_result_name_phase(ct_result_path(result), find_named(phases, *naming, NULL)->key,
                                      strchr(*naming, '=') + 1, error))
                return false;
    }
    return true;
}

static int run_phases(const CtArguments *arguments, GError **error)
{
    CtQuery query;
    CtStyle style;
    if (!ct_view_read_query(arguments, &query, error) ||
        !ct_view_read_figure_style(arguments, stdout, &style, error) ||
        !store_names(arguments, query.phases, error))
        return 0;
    if (!style.top_was_set)
        style.top = 0;
    query.only_for_text = ct_style_is_for_people(&style);
    g_autoptr(CtResults) results = ct_view_read_results(arguments);
    g_autoptr(CtTable) table = ct_phase_table(&query, results, error);
    if (table && style.format == CT_FORMAT_SVG)
        ct_view_draw(ct_figure_mix, table, &style, error);
    else if (table)
        ct_view_print(table, &style, stdout);
    return 0;
}

const CtCommand ct_phases_command = {
    .name = "phases",
    .topic = "phases",
    .summary = "Split the run into phases, by which code ran",
    .usage = "[FILE...] [OPTIONS]",
    .examples = "  clocktick phases\n"
                "  clocktick phases --name 2=radiation\n"
                "  clocktick phases --phases 8\n"
                "  clocktick phases --format svg > mix.svg\n"
                "  clocktick report --where phase=2 --by line\n",
    .options = {phases_options, ct_filter_options, ct_column_options, ct_order_options, ct_figure_options},
    .run = run_phases,
};
