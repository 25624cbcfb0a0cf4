#include "cli/commands.h"
#include "cli/commands/export.h"
#include "cli/measure/exact_run.h"
#include "cli/measure/progress.h"
#include "cli/options/target_options.h"
#include "cli/options/view_options.h"
#include "cli/process/job.h"
#include "cli/terminal/messages.h"
#include "phases/finder.h"
#include "render/study.h"
#include "render/timeline.h"

static const CtOption isa_options[] = {
    {"output", 'o', "FILE", "Where to write the result (" CT_DEFAULT_RESULT ")"},
    {"phases", 0, "N", "Split the run into N phases, rather than as many as it seems to have"},
    {"multi-run", 0, NULL, "Run the command a second time, natively, and take the times from that"},
    {"numbers", 0, "STYLE", "si (13.0G, default), sci (1.30e10), grouped or plain"},
    {"source-path", 0, "DIR", "Also look for source files under this folder; may be repeated"},
    {"no-sources", 0, NULL, "Leave source text out of the result"},
    /* Hidden: they are known only so that they can be refused with a reason. */
    {"pid", 'p', "PID,...", NULL},
    {"tid", 't', "TID,...", NULL},
    {"all-cpus", 'a', NULL, NULL},
    {"cpus", 'C', "CPUS", NULL},
    {0},
};

static bool show_study(const char *path, guint phases, const CtStyle *style, GError **error)
{
    g_autoptr(CtResults) results = ct_results_new((const char *const[]){path, NULL}, NULL);
    g_autoptr(CtStudy) study = ct_study_new(results, phases, ct_timeline_fitting_buckets(style), error);
    if (!study)
        return false;
    fputc('\n', stderr);
    ct_render_study(study, style, stderr);
    g_autofree char *next = ct_view_command("report --where phase=1", path);
    g_autofree char *over_time = ct_view_command("timeline --by phase", path);
    fputc('\n', stderr);
    g_autofree char *share = ct_job_describe_share(path);
    if (share)
        ct_say("note: %s", share);
    g_autofree char *loops = ct_view_command("loops", path);
    ct_say("next: %s, %s, or %s", loops, next, over_time);
    return true;
}

static int run_isa(const CtArguments *arguments, GError **error)
{
    g_auto(CtTarget) target = {0};
    CtStyle style;
    uint64_t phases = 0;
    if (!ct_target_from_arguments(arguments, &target, error) ||
        !ct_view_read_style(arguments, stderr, &style, error) ||
        !ct_arguments_check_folders(arguments, "source-path", error) ||
        !ct_arguments_count(arguments, "phases", 1, CT_PHASE_LIMIT, &phases, error))
        return 0;
    style.top = 0;
    CtSessionOptions options = {
        .target = &target,
        .path = ct_arguments_value(arguments, "output", ct_job_default_result()),
        .sources = !ct_arguments_has(arguments, "no-sources"),
        .source_path = ct_arguments_values(arguments, "source-path"),
        .observer.omits_stored_notes = true,
    };
    CtExactOutcome outcome = ct_run_exactly(arguments, options, 0, error);
    return !outcome.saved || show_study(options.path, phases, &style, error) ? outcome.status : 0;
}

const CtCommand ct_isa_command = {
    .name = "isa",
    .topic = "isa-study",
    .summary = "Count every instruction of a command, and show its mix and its phases",
    .usage = "[OPTIONS] -- COMMAND...",
    .examples = "  clocktick isa -- ./model input.nml\n"
                "  clocktick isa -o avx2.ctk --resolution 200k -- ./model-avx2\n",
    .options = {isa_options, ct_exact_options, ct_html_options, ct_target_options},
    .runs_program = true,
    .run = run_isa,
};
