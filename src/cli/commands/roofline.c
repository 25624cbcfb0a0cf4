#include "render/roofline.h"

#include <fcntl.h>
#include <unistd.h>

#include "analysis/roofline/ceiling_table.h"
#include "analysis/runs/machine.h"
#include "base/error.h"
#include "base/notes.h"
#include "cli/commands.h"
#include "cli/measure/ceilings.h"
#include "cli/measure/exact_run.h"
#include "cli/measure/progress.h"
#include "cli/options/target_options.h"
#include "cli/options/view_options.h"
#include "cli/process/job.h"
#include "cli/terminal/messages.h"
#include "collect/os/rank.h"
#include "render/figures/roofline_figure.h"
#include "render/prose.h"

enum {
    SHOWN_ROWS = 10,
};

static const CtOption roofline_options[] = {
    {"measure", 0, NULL, "Measure and save this machine's ceilings, and show them alone"},
    {"by", 0, "KEY,...", "loop (default), function, phase, region, total, or another key of report"},
    {"sort", 0, "COLUMN", "Largest first by a column (default: cpu-clock)"},
    {"top", 0, "N", "Show N rows; 0 shows all (default: 10, and all in CSV and JSON)"},
    {"numbers", 0, "STYLE", "si (13.0G, default), sci (1.30e10), grouped or plain"},
    {0},
};

static const CtOption recording_options[] = {
    {"output", 'o', "FILE", "With a command: where to write the result (" CT_DEFAULT_RESULT ")"},
    {"frequency", 'F', "HZ", "With a command: samples of its time a second (1000)"},
    {"cache", 0, "SPEC", "With a command: the caches to simulate, as for record"},
    {0},
};

static bool read_view(const CtArguments *arguments, CtQuery *query, CtStyle *style, GError **error)
{
    if (!ct_view_read_query(arguments, query, error) ||
        !ct_view_read_figure_style(arguments, stdout, style, error))
        return false;
    style->top = style->top_was_set ? style->top : SHOWN_ROWS;
    return true;
}

static bool refuse_any(const CtArguments *arguments, const CtOption *options, const char *reason,
                       GError **error)
{
    for (; options->name; options++)
        if (ct_arguments_has(arguments, options->name))
            return ct_fail(error, CT_ERROR_USAGE, "--%s %s", options->name, reason);
    return true;
}

static bool show_ceilings(const CtArguments *arguments, const CtStyle *style, GError **error)
{
    if (*ct_arguments_operands(arguments) || style->format == CT_FORMAT_SVG)
        return ct_fail(error, CT_ERROR_USAGE,
                       "--measure gives a table of this machine's ceilings, so it takes no %s.",
                       style->format == CT_FORMAT_SVG ? "--format svg" : "result");
    if (!refuse_any(arguments, ct_filter_options, "does not go with --measure.", error))
        return false;
    /* Ranks that measured at once would each find a part of the machine. */
    if (!ct_rank_claim_host())
        return true;
    g_autoptr(GPtrArray) notes = ct_notes_new();
    CtCeilings ceilings;
    if (!ct_measure_ceilings(notes, &ceilings, error))
        return false;
    g_autoptr(CtTable) table = ct_ceiling_table(&ceilings);
    ct_notes_extend(table->notes, notes);
    if (ct_style_is_for_people(style)) {
        ct_render_ceilings(&ceilings, style, stdout);
        ct_render_text_notes(notes, style, stdout);
    } else {
        ct_view_print(table, style, stdout);
    }
    return true;
}

/* `may_measure` the ceilings, if the results lack them and were recorded here. */
static bool show_roofline(const CtQuery *query, CtResults *results, bool may_measure, const CtStyle *style,
                          GError **error)
{
    const CtRun *run = ct_roofline_check(results, error);
    if (!run)
        return false;
    may_measure = may_measure && ct_run_ceilings(run, NULL).threads == 0 && ct_run_was_made_here(run);
    CtCeilings measured = may_measure ? ct_ceilings_to_record(true) : (CtCeilings){0};
    g_autoptr(CtRoofline) roofline =
        ct_roofline_new(query, results, measured.threads ? &measured : NULL, error);
    if (!roofline)
        return false;
    if (ct_style_is_for_people(style)) {
        ct_render_roofline(roofline, style, stdout);
    } else if (style->format == CT_FORMAT_SVG) {
        ct_figure_roofline(roofline, style, stdout, error);
        ct_view_say_ending(roofline->table);
    } else {
        ct_view_print(roofline->table, style, stdout);
    }
    return !*error;
}

static int run_view(const CtArguments *arguments, GError **error)
{
    CtQuery query;
    CtStyle style;
    if (!read_view(arguments, &query, &style, error) ||
        !refuse_any(arguments, recording_options, "is for recording, so give a command after --.", error))
        return 0;
    if (ct_arguments_has(arguments, "measure")) {
        show_ceilings(arguments, &style, error);
        return 0;
    }
    g_autoptr(CtResults) results = ct_view_read_results(arguments);
    show_roofline(&query, results, true, &style, error);
    return 0;
}

/* Data for another program must not be mixed with the command's own output, which goes to standard error. */
static CtExactOutcome record(const CtArguments *arguments, const CtSessionOptions *options,
                             const CtStyle *style, GError **error)
{
    uint64_t frequency = 0;
    if (!ct_arguments_count(arguments, "frequency", 1, G_MAXINT32, &frequency, error))
        return (CtExactOutcome){0};
    int output =
        style->format == CT_FORMAT_TEXT ? -1 : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (output >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    CtExactOutcome outcome = ct_run_exactly(arguments, *options, frequency, error);
    if (output >= 0) {
        dup2(output, STDOUT_FILENO);
        close(output);
    }
    return outcome;
}

static int run_program(const CtArguments *arguments, GError **error)
{
    g_auto(CtTarget) target = {0};
    CtQuery query;
    CtStyle style;
    char *const *operands = ct_arguments_operands(arguments);
    if (!*operands || ct_arguments_has(arguments, "measure") || ct_arguments_has(arguments, "input") ||
        g_str_has_suffix(*operands, ".ctk"))
        return ct_fail(error, CT_ERROR_USAGE,
                       "give roofline just one of these: results, --measure, or a command after --.");
    if (!ct_rank_can_run_again())
        return ct_fail(error, CT_ERROR_USAGE,
                       "roofline runs the program twice, and one rank cannot be run again without the "
                       "others. Run the job "
                       "once under 'clocktick record --simulate -o sim.ctk' and once under 'clocktick record "
                       "-e cpu-clock "
                       "-o time.ctk', and give roofline the results of both.");
    if (!read_view(arguments, &query, &style, error) || !ct_target_from_arguments(arguments, &target, error))
        return 0;
    CtSessionOptions options = {&target, ct_arguments_value(arguments, "output", ct_job_default_result()),
                                .sources = true, .observer.omits_stored_notes = true};
    CtExactOutcome outcome = record(arguments, &options, &style, error);
    if (!outcome.saved)
        return outcome.status;
    g_autofree char *again = ct_view_command("roofline", options.path),
                    *loops = ct_view_command("loops", options.path);
    ct_say("recorded to %s. Next: %s, or %s --by function", options.path, loops, again);
    g_autoptr(CtResults) results = ct_results_new((const char *const[]){options.path, NULL}, NULL);
    show_roofline(&query, results, false, &style, error);
    return outcome.status;
}

#define DESCRIPTION                                                                                          \
    .name = "roofline", .topic = "roofline",                                                                 \
    .summary = "Place each hot loop under this machine's ceilings of arithmetic and bandwidth",              \
    .usage = "[OPTIONS] [FILE... | -- COMMAND...]",                                                          \
    .examples = "  clocktick roofline -- ./model input.nml\n"                                                \
                "  clocktick roofline --by function\n"                                                       \
                "  clocktick roofline --format svg > roofline.svg\n"                                         \
                "  clocktick roofline --measure\n",                                                          \
    .options = {roofline_options, recording_options, ct_filter_options, ct_figure_options}

static const CtCommand with_program = {DESCRIPTION, .runs_program = true,
                                       .implied = {"simulate", "multi-run"}, .run = run_program};

const CtCommand ct_roofline_command = {DESCRIPTION, .with_program = &with_program, .run = run_view};
