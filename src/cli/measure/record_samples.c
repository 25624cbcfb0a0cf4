#include "cli/measure/record_samples.h"

#include "analysis/query/blame.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/text.h"
#include "cli/measure/analysis_view.h"
#include "cli/measure/dry_run.h"
#include "cli/measure/measuring.h"
#include "cli/measure/progress.h"
#include "cli/measure/time_use.h"
#include "cli/options/view_options.h"
#include "cli/terminal/messages.h"
#include "collect/count/calibration.h"
#include "collect/count/counter.h"
#include "collect/perf/precision.h"
#include "collect/sample/sampler.h"
#include "events/analyses/analysis.h"

enum {
    LISTED_EVENTS = 6,
};

typedef struct {
    CtSampling sampling;
    CtSessionOptions options;
    CtSelection *selection;
    GPtrArray *passes;
    GPtrArray *plans; /* for each pass; NULL for one that only counts */
    GPtrArray *notes;
    char *why_timer;
    CtQuery query; /* to show at the end, if it has an analysis */
    CtStyle style;
} Recording;

static void recording_clear(Recording *recording)
{
    g_clear_pointer(&recording->plans, g_ptr_array_unref);
    g_clear_pointer(&recording->passes, g_ptr_array_unref);
    g_clear_pointer(&recording->selection, ct_selection_free);
    g_ptr_array_unref(recording->notes);
    g_free(recording->why_timer);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recording, recording_clear)

static GPtrArray *specs_that(const GPtrArray *specs, bool can_sample)
{
    GPtrArray *chosen = g_ptr_array_new();
    for (guint i = 0; i < specs->len; i++)
        if (((const CtEventSpec *)specs->pdata[i])->can_sample == can_sample)
            g_ptr_array_add(chosen, specs->pdata[i]);
    return chosen;
}

/* "" if there are none. */
static char *names_that(const GPtrArray *specs, bool can_sample)
{
    g_autoptr(GPtrArray) chosen = specs_that(specs, can_sample);
    g_autoptr(GPtrArray) names = ct_notes_new();
    for (guint i = 0; i < chosen->len; i++)
        ct_notes_add(names, "%s", ((const CtEventSpec *)chosen->pdata[i])->name);
    if (names->len > LISTED_EVENTS)
        return g_strdup_printf("%u events", names->len);
    g_ptr_array_add(names, NULL);
    return g_strjoinv(", ", (char **)names->pdata);
}

static bool add_timer(CtSelection *selection, GError **error)
{
    for (guint i = 0; i < selection->specs->len; i++) {
        const struct perf_event_attr *attr = &((const CtEventSpec *)selection->specs->pdata[i])->attr;
        if (ct_event_is_timer(attr) && !attr->exclude_user)
            return true;
    }
    return ct_selection_add(selection, (const char *[]){"cpu-clock", NULL}, error);
}

static bool select_events(const CtArguments *arguments, Recording *recording, GError **error)
{
    bool wall = recording->sampling.wall;
    if (wall && recording->options.target->kind == CT_TARGET_CPUS)
        return ct_fail(error, CT_ERROR_USAGE,
                       "--wall follows threads, so it takes a command, -p or -t, and not -a or -C.");
    if (!ct_arguments_has(arguments, "event") && !ct_arguments_has(arguments, "cpu") && !wall)
        recording->why_timer = ct_sample_plan_why_no_cycles();
    CtSelection *selection = recording->selection =
        ct_measuring_select(arguments, recording->why_timer || wall ? "cpu-clock" : "cycles,instructions",
                            true, recording->notes, error);
    if (!selection || (wall && !add_timer(selection, error)))
        return false;
    g_autofree char *sampled = names_that(selection->specs, true);
    bool is_timer = g_str_equal(sampled, "cpu-clock");
    bool needs_its_events = recording->query.analysis || ct_arguments_has(arguments, "metric");
    recording->sampling.has_default_events =
        !ct_arguments_has(arguments, "event") && (!needs_its_events || is_timer);
    if (!is_timer)
        g_clear_pointer(&recording->why_timer, g_free);
    g_autofree char *counted = names_that(selection->specs, false);
    if (!*sampled) {
        g_autofree char *why = ct_event_spec_why_not_sampled(selection->specs->pdata[0]);
        return ct_fail(error, CT_ERROR_UNAVAILABLE, "%s", why);
    }
    if (*counted)
        ct_notes_add(recording->notes,
                     "%s cannot be sampled, and %s counted on the same time axis instead. 'clocktick "
                     "timeline' and 'clocktick report --by total' show the counts.",
                     counted, strchr(counted, ' ') ? "are" : "is");
    return true;
}

static void release_plan(void *plan)
{
    if (plan)
        ct_sample_plan_free(plan);
}

static bool make_plans(const CtArguments *arguments, Recording *recording, GError **error)
{
    g_clear_pointer(&recording->plans, g_ptr_array_unref);
    g_clear_pointer(&recording->passes, g_ptr_array_unref);
    recording->plans = g_ptr_array_new_with_free_func(release_plan);
    recording->passes = ct_measuring_schedule(arguments, recording->selection, true, recording->notes, error);
    /* A precise sample's stack is that of a later moment, when the function may have returned. */
    bool seeks_precision = !recording->selection->cpu && !ct_arguments_has(arguments, "no-precise") &&
                           recording->sampling.stack_size == 0;
    for (guint i = 0; recording->passes && i < recording->passes->len; i++) {
        g_autoptr(GPtrArray) specs = specs_that(recording->passes->pdata[i], true);
        if (seeks_precision)
            ct_precision_seek(specs);
        CtSamplePlan *plan =
            specs->len > 0 ? ct_sample_plan_new(specs, &recording->sampling, recording->notes, error) : NULL;
        if (!plan && specs->len > 0)
            return false;
        g_ptr_array_add(recording->plans, plan);
    }
    return recording->passes != NULL;
}

static void say_preamble(const Recording *recording)
{
    if (recording->why_timer)
        ct_say("sampling time (cpu-clock) instead of cycles, because %s.", recording->why_timer);
}

/* False if the recording is not to go on. */
static bool calibrate(const CtArguments *arguments, Recording *recording, CtOutcome *outcome, GError **error)
{
    g_autoptr(CtScratch) path = ct_scratch_new(error);
    g_autoptr(CtWriter) proof = path ? ct_writer_new(recording->options.path, error) : NULL;
    if (!proof)
        return false;
    g_clear_pointer(&proof, ct_writer_free);
    ct_say("calibrating: a first run only counts the events.");
    CtProgressLine line = {0};
    CtSessionOptions options = {recording->options.target, path, .observer = ct_counting_observer(&line)};
    if (!ct_calibrate(recording->selection, &options, recording->notes, outcome, error))
        return false;
    if (outcome->ending == CT_ENDED_BY_SIGNAL) {
        ct_say("nothing was recorded, because the calibration run was interrupted.");
        return false;
    }
    return make_plans(arguments, recording, error);
}

/* The sources of the run that is being made. */
typedef struct {
    const Recording *recording;
    CtSampler *sampler;
    GPtrArray *counted;
    CtCounter *counter;
} Pass;

static bool open_pass(CtSession *session, guint index, void *data, GError **error)
{
    Pass *pass = data;
    const Recording *recording = pass->recording;
    CtSamplePlan *plan = recording->plans->pdata[index];
    if (plan) {
        pass->sampler = ct_sampler_new(session, plan, error);
        if (!pass->sampler)
            return false;
        ct_session_add_source(session, ct_sampler_source(pass->sampler));
    }
    pass->counted = specs_that(recording->passes->pdata[index], false);
    if (pass->counted->len > 0) {
        CtCounterOptions options = {pass->counted, CT_USUAL_COUNTING_INTERVAL,
                                    .is_beside_sampler = plan != NULL};
        pass->counter = ct_counter_new(session, &options, error);
        if (!pass->counter)
            return false;
        ct_session_add_source(session, ct_counter_source(pass->counter));
    }
    if (index == 0)
        say_preamble(recording);
    if (recording->passes->len > 1)
        ct_say("run %u of %u.", index + 1, recording->passes->len);
    return true;
}

static void close_pass(void *data)
{
    Pass *pass = data;
    g_clear_pointer(&pass->counter, ct_counter_free);
    g_clear_pointer(&pass->counted, g_ptr_array_unref);
    g_clear_pointer(&pass->sampler, ct_sampler_free);
}

static void say_outcome(const Recording *recording, const CtOutcome *outcome)
{
    const char *path = recording->options.path;
    if (!outcome->saved) {
        ct_say("nothing was recorded, because the run ended before --delay had passed.");
        return;
    }
    if (outcome->displaced)
        return;
    /* The ptrace sampler may have changed the default events. */
    const CtSamplePlan *only = recording->plans->len == 1 ? recording->plans->pdata[0] : NULL;
    g_autofree char *names = names_that(only ? only->specs : recording->selection->specs, true);
    const char *analysis = recording->query.analysis;
    g_autofree char *word = analysis ? ct_text_shell_word(analysis) : NULL;
    bool has_tree = recording->options.stacks && !ct_analysis_is_parallel(analysis);
    const char *rows = has_tree ? " --tree" : outcome->has_regions && !analysis ? " --by region" : "";
    g_autofree char *view = g_strconcat("report", rows, analysis ? " --analysis " : NULL, word, NULL);
    g_autofree char *next = ct_view_command(view, path);
    if (!analysis)
        ct_say_time_use(path);
    if (recording->sampling.wall)
        ct_say("recorded %.2f s of wall-clock time to %s. Next: %s", outcome->seconds, path, next);
    else if (outcome->samples == 0 && !recording->options.target->starts_paused)
        ct_say("recorded no samples of %s in %.2f s to %s: the target ran too little, or the events never "
               "happened. Try a longer run, a higher -F or a lower -c.",
               names, outcome->seconds, path);
    else
        ct_say("recorded %s sample%s of %s in %.2f s to %s. Next: %s",
               ct_format_number(outcome->samples, CT_NUMBERS_GROUPED).text, outcome->samples == 1 ? "" : "s",
               names, outcome->seconds, path, next);
}

static int record(Recording *recording, GError **error)
{
    CtProgressLine line = {0};
    CtSessionOptions options = recording->options;
    options.observer = ct_progress_observer(&line);
    Pass pass = {recording};
    options.run_count = recording->passes->len;
    g_autofree CtRunPlan *runs =
        ct_measuring_repeat(&(CtRunPlan){open_pass, close_pass, &pass}, options.run_count);
    options.runs = runs;
    g_autoptr(CtSession) session = ct_session_new(&options, error);
    if (!session)
        return 0;
    ct_notes_extend(ct_session_parts(session)->notes, recording->notes);
    CtOutcome outcome;
    bool succeeded = ct_session_run(session, &outcome, error);
    if (succeeded)
        say_outcome(recording, &outcome);
    else if (outcome.saved)
        ct_say("%s holds the run up to the failure.", options.path);
    if (succeeded && recording->query.analysis && outcome.saved && !outcome.displaced)
        ct_show_analysis(options.path, &recording->query, &recording->style);
    int status = ct_outcome_status(&outcome, succeeded);
    if (succeeded && outcome.saved && !outcome.displaced && outcome.samples >= CT_SAMPLES_TO_SUMMARISE) {
        g_clear_pointer(&session, ct_session_free);
        ct_summarise_result(options.path);
    }
    return status;
}

static bool check_reruns(const CtArguments *arguments, Recording *recording, GError **error)
{
    bool calibrates = ct_arguments_has(arguments, "calibrate");
    if (calibrates && (recording->sampling.frequency || recording->sampling.period))
        return ct_fail(error, CT_ERROR_USAGE,
                       "--calibrate chooses the sample-after values, so it takes no -F or -c. One event can "
                       "keep its own, as in page-faults/period=100/.");
    return !(calibrates || ct_arguments_has(arguments, "multi-run")) ||
           ct_measuring_check_rerun(recording->options.target, calibrates ? "--calibrate" : "--multi-run",
                                    recording->notes, error);
}

static void show_plans(const CtArguments *arguments, Recording *recording)
{
    if (ct_arguments_has(arguments, "calibrate"))
        ct_notes_add(recording->notes,
                     "a run before these would count the events, and replace each rate with "
                     "a sample-after value.");
    say_preamble(recording);
    CtDryRun run = {
        "record",          recording->options.target, recording->options.path, recording->selection->cpu,
        recording->passes, recording->plans};
    ct_dry_run_print(&run, &(CtStyle){CT_FORMAT_TEXT}, recording->notes);
}

int ct_record_samples(const CtArguments *arguments, const CtSampling *sampling,
                      const CtSessionOptions *options, GError **error)
{
    g_auto(Recording) recording = {*sampling, *options, .notes = ct_notes_new()};
    if (!ct_view_read_analysis(arguments, &recording.query, error) ||
        !ct_view_read_style(arguments, stderr, &recording.style, error) ||
        !check_reruns(arguments, &recording, error) || !select_events(arguments, &recording, error) ||
        !make_plans(arguments, &recording, error))
        return 0;
    if (ct_arguments_has(arguments, "dry-run")) {
        if (ct_target_check(options->target, recording.notes, error))
            show_plans(arguments, &recording);
        return 0;
    }
    CtOutcome first = {0};
    if (ct_arguments_has(arguments, "calibrate") && !calibrate(arguments, &recording, &first, error))
        return ct_outcome_status(&first, !*error);
    return record(&recording, error);
}
