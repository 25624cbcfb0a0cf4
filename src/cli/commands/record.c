#include "base/error.h"
#include "base/number.h"
#include "cli/commands.h"
#include "cli/commands/export.h"
#include "cli/measure/analysis_view.h"
#include "cli/measure/exact_run.h"
#include "cli/measure/measuring.h"
#include "cli/measure/progress.h"
#include "cli/measure/record_samples.h"
#include "cli/measure/time_use.h"
#include "cli/options/target_options.h"
#include "cli/options/view_options.h"
#include "cli/process/job.h"
#include "cli/terminal/messages.h"
#include "events/analyses/analysis.h"

enum {
    DEFAULT_STACK_SIZE = 32 * 1024,
    SMALLEST_STACK_SIZE = 64,
    LARGEST_STACK_SIZE = 65528, /* the kernel's limit */
};

static const CtOption record_options[] = {
    {"output", 'o', "FILE", "Where to write the result (" CT_DEFAULT_RESULT ")"},
    {"event", 'e', "EVENTS", "What to sample (cycles,instructions; cpu-clock without a PMU)"},
    {"frequency", 'F', "HZ", "Samples a second of each event (1000), or max for all that the kernel allows"},
    {"count", 'c', "SAV", "Sample after this many events, instead of at a rate"},
    {"calibrate", 0, NULL, "Count in a first run, to choose each event's sample-after value"},
    {"no-precise", 0, NULL, "Use precise sampling (PEBS, IBS) only where :p asks for it"},
    {"metric", 0, "NAME=FORMULA", "Also measure this metric's events, at the same moments"},
    {"stacks", 'g', NULL, "Record call stacks, also with --exact; no frame pointers are needed"},
    {"stack-size", 0, "BYTES", "How much stack each sample copies for -g (32768)"},
    {"wall", 0, NULL, "Account for each thread's elapsed time: running, ready, asleep, on a lock or in I/O"},
    {"exact", 0, NULL, "Count every instruction that the command runs (x86-64)"},
    {"simulate", 0, NULL, "As --exact, and count misses and memory traffic in a model of the caches"},
    {"cache", 0, "SPEC", "The caches to simulate, as in L1=48K:12,L2=2M:16,LLC=32M:16 (this machine's)"},
    {"source-path", 0, "DIR", "Also look for source files under this folder; may be repeated"},
    {"no-sources", 0, NULL, "Leave source text out of the result"},
    {"freq", 0, "HZ", NULL},
    {"call-graph", 0, "METHOD", NULL},
    {0},
};

static bool parse_frequency(const CtArguments *arguments, const char *option, uint64_t *frequency,
                            GError **error)
{
    if (g_ascii_strcasecmp(ct_arguments_value(arguments, option, ""), "max") != 0)
        return ct_arguments_count(arguments, option, 1, G_MAXINT32, frequency, error);
    *frequency = ct_sample_plan_highest_frequency();
    return true;
}

static bool parse_sampling(const CtArguments *arguments, CtSampling *sampling, GError **error)
{
    bool is_parallel = ct_analysis_is_parallel(ct_arguments_value(arguments, "analysis", NULL));
    *sampling = (CtSampling){.wall = is_parallel || ct_arguments_has(arguments, "wall")};
    uint64_t stack_size = DEFAULT_STACK_SIZE;
    if (!parse_frequency(arguments, "frequency", &sampling->frequency, error) ||
        !parse_frequency(arguments, "freq", &sampling->frequency, error) ||
        !ct_arguments_count(arguments, "count", 1, G_MAXINT64, &sampling->period, error) ||
        !ct_arguments_count(arguments, "stack-size", SMALLEST_STACK_SIZE, LARGEST_STACK_SIZE, &stack_size,
                            error))
        return false;
    if (sampling->frequency && sampling->period)
        return ct_fail(error, CT_ERROR_USAGE,
                       "give -F or -c, not both. One event can have its own, as in page-faults/period=100/.");
    const char *method = ct_arguments_value(arguments, "call-graph", NULL);
    if (method && !g_str_equal(method, "dwarf"))
        return ct_fail(error, CT_ERROR_USAGE,
                       "there is no --call-graph %s. Use -g, which unwinds with or without frame pointers; "
                       "--stack-size sets how much it copies.",
                       method);
    if (method || is_parallel || ct_arguments_has(arguments, "stacks") ||
        ct_arguments_has(arguments, "stack-size"))
        sampling->stack_size = stack_size - stack_size % sizeof(uint64_t);
    return true;
}

/* Refuses before the run what could not be shown after it. */
static bool check_exact_analysis(const CtArguments *arguments, const char *name, GError **error)
{
    g_autoptr(CtAnalysis) form = ct_analysis_load_simulated(name);
    g_autoptr(CtAnalysis) own = form ? NULL : ct_analysis_load(name, NULL);
    if (!ct_arguments_has(arguments, "simulate"))
        return ct_fail(error, CT_ERROR_USAGE, "--exact uses no hardware events, so it takes no --analysis.%s",
                       form ? " --simulate --multi-run answers this one." : "");
    if (!form && !(own && own->path))
        return ct_fail(
            error, CT_ERROR_USAGE,
            "a simulation answers the analyses bandwidth, cache and stalls, and your own. For %s, leave "
            "--simulate out.",
            name);
    return !form || !g_str_equal(form->name, "stalls") || ct_arguments_has(arguments, "multi-run") ||
           ct_fail(error, CT_ERROR_USAGE,
                   "the analysis stalls needs the times of a native run. Add --multi-run.");
}

/* The view that suits the result best. The caller frees it. */
static char *next_exact_view(const CtArguments *arguments, const char *path)
{
    bool has_roofline = ct_arguments_has(arguments, "simulate") && ct_arguments_has(arguments, "multi-run");
    return ct_view_command(has_roofline ? "roofline" : "report", path);
}

static int run_exact(const CtArguments *arguments, const CtSessionOptions *options,
                     const CtSampling *sampling, GError **error)
{
    if (ct_arguments_has(arguments, "event") || sampling->period || ct_arguments_has(arguments, "stack-size"))
        return ct_fail(error, CT_ERROR_USAGE,
                       "--exact takes no -e, -c or --stack-size: events and copied stacks would describe the "
                       "translated code, not "
                       "the program. Record them in a run of their own.");
    if (sampling->wall)
        return ct_fail(
            error, CT_ERROR_USAGE,
            "--exact changes how long threads run and wait, so it takes no --wall or --analysis parallel. "
            "Record that in a run of its own.");
    static const char *const for_events[] = {"calibrate", "metric", "cpu"};
    for (size_t i = 0; i < G_N_ELEMENTS(for_events); i++)
        if (ct_arguments_has(arguments, for_events[i]))
            return ct_fail(error, CT_ERROR_USAGE, "--exact uses no hardware events, so it takes no --%s.",
                           for_events[i]);
    CtQuery query = {0};
    CtStyle style;
    if (!ct_view_read_analysis(arguments, &query, error) ||
        !ct_view_read_style(arguments, stderr, &style, error) ||
        (query.analysis && !check_exact_analysis(arguments, query.analysis, error)))
        return 0;
    CtExactOutcome outcome = ct_run_exactly(arguments, *options, sampling->frequency, error);
    g_autofree char *next = next_exact_view(arguments, options->path);
    if (outcome.saved)
        ct_say_time_use(options->path);
    if (outcome.saved)
        ct_say("counted %s instructions in %.2f s to %s. Next: %s",
               ct_format_number(outcome.instructions, CT_NUMBERS_GROUPED).text, outcome.seconds,
               options->path, next);
    if (outcome.saved && query.analysis)
        ct_show_analysis(options->path, &query, &style);
    return outcome.status;
}

static int run_record(const CtArguments *arguments, GError **error)
{
    CtSampling sampling;
    g_auto(CtTarget) target = {0};
    if (!parse_sampling(arguments, &sampling, error) || !ct_target_from_arguments(arguments, &target, error))
        return 0;
    CtSessionOptions options = {
        .target = &target,
        .path = ct_arguments_value(arguments, "output", ct_job_default_result()),
        .stacks = sampling.stack_size > 0,
        .sources = !ct_arguments_has(arguments, "no-sources"),
        .source_path = ct_arguments_values(arguments, "source-path"),
    };
    if (!ct_arguments_check_folders(arguments, "source-path", error))
        return 0;
    if (ct_arguments_has(arguments, "cache") && !ct_arguments_has(arguments, "simulate"))
        return ct_fail(error, CT_ERROR_USAGE, "--cache says which caches --simulate models. Give both.");
    if (ct_arguments_has(arguments, "exact") || ct_arguments_has(arguments, "simulate"))
        return run_exact(arguments, &options, &sampling, error);
    if (ct_arguments_has(arguments, "resolution"))
        return ct_fail(error, CT_ERROR_USAGE,
                       "--resolution goes with --exact. For samples, -F sets how finely phases are seen.");
    return ct_record_samples(arguments, &sampling, &options, error);
}

const CtCommand ct_record_command = {
    .name = "record",
    .topic = "recording",
    .summary = "Sample a command, a running process or whole CPUs, and save the result",
    .usage = "[OPTIONS] [-- COMMAND...]",
    .examples = "  clocktick record -- ./model input.nml\n"
                "  clocktick record --exact -- ./model input.nml\n"
                "  clocktick record --wall -g -- ./model input.nml\n"
                "  clocktick record --simulate --cache L2=2M:16 -- ./model input.nml\n"
                "  clocktick record -g -p 1234 -d 10\n"
                "  clocktick record -e cpu-clock,page-faults/period=10/ --delay 5 -- ./model\n",
    .options = {record_options, ct_analysis_options, ct_measuring_options, ct_exact_options, ct_html_options,
                ct_target_options},
    .runs_program = true,
    .run = run_record,
};
