/* `stat` records counts to an ordinary result, a temporary one without -o, and shows that with the query that
 * every view uses. */
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/notes.h"
#include "cli/commands.h"
#include "cli/measure/dry_run.h"
#include "cli/measure/measuring.h"
#include "cli/measure/progress.h"
#include "cli/measure/stat_view.h"
#include "cli/options/target_options.h"
#include "cli/options/view_options.h"
#include "cli/terminal/messages.h"
#include "collect/count/counter.h"

enum {
    MOST_REPEATS = 1000,
    LONGEST_INTERVAL_MS = 24 * 60 * 60 * 1000,
};

#define USUAL_EVENTS "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

static const CtOption stat_options[] = {
    {"event", 'e', "EVENTS", "What to count (time, switches, faults, cycles, instructions, branches)"},
    {"output", 'o', "FILE", "Save the counts as a result, for report and timeline"},
    {"repeat", 'r', "N", "Run N times, and give the mean and the spread"},
    {"interval", 'I', "MS", "Show the counts of every MS milliseconds"},
    {"by", 0, "KEY,...", "total (default), region, cpu or socket; with -p or -t, also thread or process"},
    {"where", 0, "KEY=VALUE", "Only what has this value, such as socket=1. May be repeated"},
    {"interval-print", 0, "MS", NULL},
    {"per-socket", 0, NULL, NULL},
    {"per-thread", 0, NULL, NULL},
    {"no-aggr", 'A', NULL, NULL},
    {0},
};

typedef struct {
    CtTarget target;
    CtStatView view;
    uint64_t repeats;
    uint64_t interval_ms;
    const char *output; /* or NULL */
} Request;

static bool read_request(const CtArguments *arguments, Request *request, GPtrArray *notes, GError **error)
{
    request->repeats = 1;
    request->output = ct_arguments_value(arguments, "output", NULL);
    if (!ct_target_from_arguments(arguments, &request->target, error) ||
        !ct_arguments_count(arguments, "repeat", 1, MOST_REPEATS, &request->repeats, error) ||
        !ct_arguments_count(arguments, "interval", 1, LONGEST_INTERVAL_MS, &request->interval_ms, error) ||
        !ct_arguments_count(arguments, "interval-print", 1, LONGEST_INTERVAL_MS, &request->interval_ms,
                            error) ||
        !ct_stat_view_read(arguments, &request->target, &request->view, error))
        return false;
    request->view.shows_intervals = request->interval_ms > 0;
    const char *rerun = request->repeats > 1                       ? "-r"
                        : ct_arguments_has(arguments, "multi-run") ? "--multi-run"
                                                                   : NULL;
    if (rerun && request->interval_ms)
        return ct_fail(error, CT_ERROR_USAGE,
                       "-I shows one run as it goes, so it cannot be used with %s. Save the runs with -o "
                       "FILE; 'clocktick timeline FILE' then shows their mean over time.",
                       rerun);
    return !rerun || ct_measuring_check_rerun(&request->target, rerun, notes, error);
}

typedef struct {
    Request *request;
    const GPtrArray *passes;
    CtCounter *counter; /* of the run that is being made */
    GArray *times;      /* of the first run's readings */
} Runs;

static bool open_counter(CtSession *session, guint index, void *data, GError **error)
{
    Runs *runs = data;
    const Request *request = runs->request;
    uint64_t usual_interval = request->output ? CT_USUAL_COUNTING_INTERVAL : 0;
    CtCounterOptions options = {
        .specs = runs->passes->pdata[index % runs->passes->len],
        .interval = request->interval_ms ? request->interval_ms * CT_NS_PER_MS : usual_interval,
        .per_cpu = request->view.per_cpu,
        .by_region = request->view.by_region,
    };
    runs->counter = ct_counter_new(session, &options, error);
    if (runs->counter)
        ct_session_add_source(session, ct_counter_source(runs->counter));
    return runs->counter != NULL;
}

static void close_counter(void *data)
{
    Runs *runs = data;
    if (runs->counter && !runs->times)
        runs->times = g_array_copy((GArray *)ct_counter_times(runs->counter));
    g_clear_pointer(&runs->counter, ct_counter_free);
}

static void show_note(const char *text, void *data G_GNUC_UNUSED)
{
    ct_say("note: %s", text);
}

static void show_intervals(const CtProgress *progress G_GNUC_UNUSED, void *data)
{
    const Runs *runs = data;
    Request *request = runs->request;
    ct_stat_view_update(&request->view, ct_counter_times(runs->counter));
    /* As in `stat -a -I 1000 2>&1 | head`: nobody is left to count for. */
    if (ferror(stderr) && !request->output && !request->target.command)
        kill(getpid(), SIGINT);
}

static int count(Request *request, const GPtrArray *passes, const GPtrArray *notes, GError **error)
{
    Runs runs = {request, passes};
    guint run_count = request->repeats * passes->len;
    g_autofree CtRunPlan *plans =
        ct_measuring_repeat(&(CtRunPlan){open_counter, close_counter, &runs}, run_count);
    CtProgressLine line = {0};
    /* Every note is stored in the result, and shown with its table. */
    CtObserver observer = ct_counting_observer(&line);
    if (request->interval_ms)
        observer = (CtObserver){show_note, show_intervals, &runs, .omits_stored_notes = true};
    CtSessionOptions options = {
        .target = &request->target,
        .path = request->view.path,
        .observer = observer,
        .runs = plans,
        .run_count = run_count,
    };
    g_autoptr(CtSession) session = ct_session_new(&options, error);
    if (!session)
        return 0;
    ct_notes_extend(ct_session_parts(session)->notes, notes);
    CtOutcome outcome;
    bool succeeded = ct_session_run(session, &outcome, error);
    g_autoptr(GArray) times = runs.times;
    if (succeeded && !outcome.saved)
        ct_say("nothing was counted, because the run ended before --delay had passed.");
    else if (succeeded && outcome.displaced)
        ct_say_notes(ct_session_parts(session)->notes);
    else if (succeeded)
        succeeded = ct_stat_view_finish(&request->view, times, error);
    else if (outcome.saved && request->output)
        ct_say("%s holds the run up to the failure.", request->output);
    return ct_outcome_status(&outcome, succeeded);
}

static int run_request(const CtArguments *arguments, Request *request, GError **error)
{
    g_autoptr(GPtrArray) notes = ct_notes_new();
    if (!read_request(arguments, request, notes, error))
        return 0;
    const char *defaults =
        request->target.kind == CT_TARGET_CPUS ? "cpu-clock," USUAL_EVENTS : "task-clock," USUAL_EVENTS;
    g_autoptr(CtSelection) selection = ct_measuring_select(arguments, defaults, false, notes, error);
    g_autoptr(GPtrArray) passes =
        selection ? ct_measuring_schedule(arguments, selection, false, notes, error) : NULL;
    if (!passes || !ct_stat_view_check(&request->view, selection, error))
        return 0;
    if (ct_arguments_has(arguments, "dry-run")) {
        CtDryRun run = {"count",        &request->target, request->output,
                        selection->cpu, passes,           .per_cpu = request->view.per_cpu};
        if (ct_target_check(&request->target, notes, error))
            ct_dry_run_print(&run, &request->view.style, notes);
        return 0;
    }
    g_autoptr(CtScratch) scratch = request->output ? NULL : ct_scratch_new(error);
    request->view.path = request->output ?: scratch;
    request->view.is_temporary = scratch;
    return request->view.path ? count(request, passes, notes, error) : 0;
}

static int run_stat(const CtArguments *arguments, GError **error)
{
    Request request = {0};
    int status = run_request(arguments, &request, error);
    ct_target_clear(&request.target);
    return status;
}

const CtCommand ct_stat_command = {
    .name = "stat",
    .topic = "counting",
    .summary = "Count events for a command, a running process or whole CPUs",
    .usage = "[OPTIONS] [-- COMMAND...]",
    .examples = "  clocktick stat -- ./model input.nml\n"
                "  clocktick stat -r 5 --metric 'miss-percent=100*branch-misses/branches' -- ./model\n"
                "  clocktick stat -a -I 1000 --by socket -e uncore_imc/cas_count_read/\n"
                "  clocktick stat --dry-run --cpu ivybridge --multi-run -e cycles,IDQ.DSB_UOPS\n",
    .options = {stat_options, ct_analysis_options, ct_measuring_options, ct_target_options, ct_column_options,
                ct_order_options, ct_format_options},
    .runs_program = true,
    .run = run_stat,
};
