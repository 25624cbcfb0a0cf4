#include "collect/session/session.h"

#include "base/clock.h"
#include "base/notes.h"
#include "base/step.h"
#include "collect/os/limits.h"
#include "collect/os/signals.h"
#include "collect/perf/perf.h"
#include "collect/perf/registers.h"
#include "collect/session/description.h"
#include "collect/session/sources.h"
#include "collect/usage/os_counters.h"

static const uint64_t PROGRESS_INTERVAL = 200 * CT_NS_PER_MS;
static const uint64_t COMMIT_INTERVAL = CT_NS_PER_SECOND;
/* A signal may precede a SIGKILL. It is noticed within a step, and commits then come faster for a while. */
static const uint64_t FEED_STEP = 50 * CT_NS_PER_MS;
static const uint64_t HURRIED_TIME = 2 * CT_NS_PER_SECOND;

struct CtSession {
    CtSessionParts parts;
    CtObserver observer;
    CtLaunch *launch;
    CtSupervisor *supervisor;
    const CtRunPlan *plans;
    guint plan_count;
    GArray *sources; /* of the present run */
    CtOsCounters *counters;
    GStringChunk *strings;
    CtRun run;
    guint notes_told;
    bool has_told_of_ctrl_c;
    bool is_published;
};

static CtSession *_Atomic running;

static bool prepare_target(CtSession *session, CtExecutor executor, GError **error)
{
    const CtTarget *target = session->parts.target;
    if (!(session->parts.markers = ct_run_markers_new(target, error)))
        return false;
    const GPtrArray *variables = ct_run_markers_variables(session->parts.markers);
    if (target->command && !(session->launch = ct_launch_new(target->command, variables, executor, error)))
        return false;
    session->parts.launched = session->launch ? ct_launch_pid(session->launch) : 0;
    if (!(session->supervisor = ct_supervisor_new(target, session->launch, error)))
        return false;
    session->parts.signal_probe = ct_watch_signal_probe(session->supervisor);
    return true;
}

static void release_target(CtSession *session)
{
    g_clear_pointer(&session->supervisor, ct_supervisor_free);
    g_clear_pointer(&session->counters, ct_os_counters_free);
    g_clear_pointer(&session->launch, ct_launch_free);
    g_clear_pointer(&session->parts.markers, ct_run_markers_free);
}

CtSession *ct_session_new(const CtSessionOptions *options, GError **error)
{
    const CtTarget *target = options->target;
    g_autoptr(CtSession) session = g_new0(CtSession, 1);
    CtSessionParts *parts = &session->parts;
    *parts = (CtSessionParts){.target = target, .notes = ct_notes_new()};
    session->observer = options->observer;
    session->plans = options->runs;
    session->plan_count = options->run_count;
    session->sources = g_array_new(false, false, sizeof(CtSource));
    session->strings = g_string_chunk_new(256);
    ct_limits_raise();
    ct_signals_hold();
    unsigned held = options->runs[0].executor.execute ? 1 : 0; /* the file that it executes */
    if (!ct_limits_check(held, error) || !ct_target_check(target, parts->notes, error))
        return NULL;
    if (!prepare_target(session, options->runs[0].executor, error) ||
        !(parts->writer = ct_writer_new(options->path, error))) {
        ct_limits_explain(error ? *error : NULL);
        return NULL;
    }
    session->run = ct_describe_run(target, session->strings);
    g_autofree char *literals = g_strjoin(",", session->run.literals, options->literals, NULL);
    session->run.literals = g_string_chunk_insert(session->strings, literals);
    parts->run = ct_writer_add_run(parts->writer, &session->run);
    parts->ingest = ct_ingest_new(parts->writer, &(CtIngestOptions){.run = parts->run,
                                                                    .arch = ct_registers_native_arch(),
                                                                    .stacks = options->stacks,
                                                                    .sources = options->sources,
                                                                    .source_path = options->source_path});
    return g_steal_pointer(&session);
}

void ct_session_free(CtSession *session)
{
    g_clear_pointer(&session->parts.markers, ct_run_markers_free);
    g_clear_pointer(&session->parts.ingest, ct_ingest_free);
    g_clear_pointer(&session->parts.writer, ct_writer_free);
    release_target(session);
    ct_signals_release();
    g_array_unref(session->sources);
    g_ptr_array_unref(session->parts.notes);
    g_string_chunk_free(session->strings);
    g_free(session);
}

static bool prepare_next_run(CtSession *session, CtExecutor executor, GError **error)
{
    CtSessionParts *parts = &session->parts;
    release_target(session);
    if (!prepare_target(session, executor, error))
        return false;
    session->run.repetition++;
    session->run.complete = false;
    session->run.exit_status = -1;
    session->run.paused = 0;
    parts->run = ct_writer_add_run(parts->writer, &session->run);
    ct_ingest_next_run(parts->ingest, parts->run);
    return true;
}

const CtSessionParts *ct_session_parts(const CtSession *session)
{
    return &session->parts;
}

void ct_session_add_source(CtSession *session, CtSource source)
{
    g_array_append_val(session->sources, source);
}

static void tell(const CtSession *session, const char *text)
{
    session->observer.note(text, session->observer.data);
}

static void pass_on_notes(CtSession *session)
{
    for (const GPtrArray *notes = session->parts.notes; session->notes_told < notes->len;) {
        const char *text = notes->pdata[session->notes_told++];
        ct_writer_add_note_about(session->parts.writer, ct_note_subject(text), text);
        if (!session->observer.omits_stored_notes)
            tell(session, text);
    }
}

static bool commit_run(CtSession *session, GError **error)
{
    CtSessionParts *parts = &session->parts;
    CtSupervisorState state = ct_supervisor_state(session->supervisor);
    session->run.duration = (state.ended ? state.end_time : ct_perf_now()) - parts->origin;
    session->run.exit_status = state.exit_status;
    session->run.paused = MIN(ct_run_markers_paused_time(parts->markers),
                              session->run.duration - MIN(session->run.delay, session->run.duration));
    ct_writer_update_run(parts->writer, parts->run, &session->run);
    if (session->is_published)
        return ct_writer_commit(parts->writer, error);
    session->is_published = ct_writer_publish(parts->writer, error);
    return session->is_published;
}

static void mark_if_partial(const CtSessionParts *parts, CtEnding ending)
{
    const CtTarget *target = parts->target;
    if (target->kind == CT_TARGET_CPUS && !target->command)
        return;
    if (target->kind == CT_TARGET_PROCESSES || target->kind == CT_TARGET_THREADS)
        ct_writer_mark_partial(parts->writer, parts->run, "it was running before measuring began");
    if (ending == CT_ENDED_BY_DURATION)
        ct_writer_mark_partial(parts->writer, parts->run, CT_PARTIAL_DURATION);
    if (ending == CT_ENDED_BY_SIGNAL)
        ct_writer_mark_partial(parts->writer, parts->run, "it was interrupted");
}

static bool commit(CtSession *session, bool last, GError **error)
{
    uint64_t now = ct_perf_now();
    CtSupervisorState state = ct_supervisor_state(session->supervisor);
    session->parts.commit_time = (state.ended ? state.end_time : now) - session->parts.origin;
    ct_os_counters_write(session->counters, session->parts.commit_time, last);
    session->parts.cpu_time = ct_os_counters_cpu_time(session->counters);
    ct_sources_account(session->sources, last);
    ct_ingest_flush(session->parts.ingest, last);
    if (last)
        ct_run_markers_add_notes(session->parts.markers,
                                 state.ending == CT_ENDED_BY_EXIT && !state.fatal_signal,
                                 session->parts.notes);
    pass_on_notes(session);
    if (last) {
        mark_if_partial(&session->parts, state.ending);
        ct_writer_tidy(session->parts.writer);
    }
    session->run.complete = last && !(session->run.repetition > 0 && state.ending == CT_ENDED_BY_SIGNAL);
    return commit_run(session, error);
}

static uint64_t count_samples(const CtSession *session)
{
    uint64_t taken = ct_sources_samples(session->sources);
    return taken - MIN(taken, ct_ingest_paused_samples(session->parts.ingest));
}

static void show_progress(CtSession *session, const CtSupervisorState *state, uint64_t now)
{
    if (state->awaits_ctrl_c && !session->has_told_of_ctrl_c)
        tell(session, "the program is still running, and so is the recording. Ctrl-C now terminates it.");
    session->has_told_of_ctrl_c = state->awaits_ctrl_c;
    CtProgress progress = {.seconds = (double)(now - session->parts.origin) / CT_NS_PER_SECOND,
                           .samples = count_samples(session),
                           .is_delayed = !state->started};
    session->observer.progress(&progress, session->observer.data);
}

static bool is_commit_due(const CtSupervisorState *state, uint64_t last_commit, uint64_t now)
{
    bool is_hurried = state->signal_time && last_commit < state->signal_time + HURRIED_TIME;
    uint64_t interval = is_hurried ? PROGRESS_INTERVAL : COMMIT_INTERVAL;
    return state->started && now - last_commit >= interval - FEED_STEP / 2;
}

static bool measure(CtSession *session, GError **error)
{
    /* At once, or a recorder that is killed would leave an earlier result to be taken for this one. */
    if (ct_supervisor_state(session->supervisor).started && !commit_run(session, error))
        return false;
    uint64_t last_progress = ct_perf_now();
    uint64_t last_commit = last_progress - (COMMIT_INTERVAL - PROGRESS_INTERVAL); /* the first comes early */
    while (ct_sources_feed(session->sources, ct_perf_now() + FEED_STEP)) {
        ct_run_markers_update(session->parts.markers);
        uint64_t now = ct_perf_now();
        CtSupervisorState state = ct_supervisor_state(session->supervisor);
        if (now - last_progress >= PROGRESS_INTERVAL) {
            last_progress = now;
            show_progress(session, &state, now);
        }
        if (!is_commit_due(&state, last_commit, now))
            continue;
        last_commit = now;
        if (!commit(session, false, error))
            return false;
    }
    g_auto(CtStep) step = ct_step_begin("saving");
    return !ct_supervisor_state(session->supervisor).started || commit(session, true, error);
}

static void await_command(CtSession *session, const GError *failure)
{
    if (failure && !ct_supervisor_wait(session->supervisor, PROGRESS_INTERVAL)) {
        g_autofree char *text =
            g_strdup_printf("recording has stopped, and the program runs on: %s", failure->message);
        tell(session, text);
    }
    while (!ct_supervisor_wait(session->supervisor, COMMIT_INTERVAL))
        continue;
}

/* True if the result is no longer at the path that it was given. */
static bool tell_if_displaced(const CtSession *session, GError **error)
{
    const char *destination = ct_writer_destination(session->parts.writer);
    g_autofree char *path = ct_writer_locate(session->parts.writer, error);
    if (!path || g_str_equal(path, destination))
        return false;
    g_autofree char *text = g_strdup_printf("%s was replaced or removed during the run, so this result is in "
                                            "%s. Give recorders that run at once each its own -o.",
                                            destination, path);
    tell(session, text);
    return true;
}

static void start_measuring(void *self)
{
    const CtSession *session = self;
    ct_os_counters_start(session->counters, session->parts.origin);
    ct_run_markers_start(session->parts.markers);
    ct_sources_start(session->sources);
}

static void stop_measuring(void *self)
{
    const CtSession *session = self;
    ct_run_markers_stop(session->parts.markers);
    ct_sources_stop(session->sources);
    ct_os_counters_stop(session->counters);
}

static uint64_t poll_counters(void *self)
{
    const CtSession *session = self;
    return ct_os_counters_poll(session->counters);
}

static bool begin(CtSession *session, GError **error)
{
    CtSessionParts *parts = &session->parts;
    session->counters = ct_os_counters_new(parts->target, parts->launched, parts->writer, parts->run);
    session->run.started = g_get_real_time() * (CT_NS_PER_SECOND / G_USEC_PER_SEC);
    parts->origin = ct_perf_now();
    ct_ingest_start(parts->ingest, session->run.started);
    ct_run_markers_begin(parts->markers, ct_sources_take_samples(session->sources) ? parts->ingest : NULL,
                         parts->writer, parts->origin);
    CtSupervisorHooks hooks = {session, start_measuring, stop_measuring, poll_counters};
    return ct_supervisor_begin(session->supervisor, hooks, parts->origin, error);
}

static bool run_sources(CtSession *session, CtOutcome *outcome, GError **error)
{
    pass_on_notes(session);
    g_autoptr(GError) failure = NULL;
    bool ran = begin(session, &failure);
    running = ran ? session : NULL;
    bool is_cut_off = ran && !measure(session, &failure);
    if (is_cut_off) {
        ct_limits_explain(failure);
        ct_supervisor_fail(session->supervisor);
    }
    running = NULL;
    ct_sources_release(session->sources);
    if (ran)
        await_command(session, failure);

    CtSupervisorState state = ct_supervisor_state(session->supervisor);
    if (!failure && session->is_published && state.exit_status != session->run.exit_status)
        commit_run(session, &failure);
    bool displaced = !failure && session->is_published && tell_if_displaced(session, &failure);
    *outcome = (CtOutcome){
        .ending = state.ending,
        .exit_status = state.exit_status,
        .fatal_signal = state.fatal_signal,
        .ran = ran,
        .saved = session->is_published,
        .displaced = displaced,
        .is_cut_off = is_cut_off && session->is_published,
        .has_regions = ct_run_markers_saw_regions(session->parts.markers),
        .seconds = MAX(0, (double)session->run.duration / CT_NS_PER_SECOND - session->parts.target->delay),
        .samples = count_samples(session),
    };
    if (!failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static void add_outcome(const CtSession *session, guint index, const CtOutcome *latest, CtOutcome *all)
{
    if (index > 0 && latest->exit_status != all->exit_status && latest->ending == CT_ENDED_BY_EXIT) {
        g_autofree char *text = g_strdup_printf(
            "run %u exited with status %d, unlike an earlier one, so the runs may not be alike.", index + 1,
            latest->exit_status);
        tell(session, text);
    }
    *all = ct_outcome_join(all, latest);
}

static bool make_run(CtSession *session, guint index, CtOutcome *all, GError **error)
{
    const CtRunPlan *plan = &session->plans[index];
    if (index > 0 && !prepare_next_run(session, plan->executor, error))
        return false;
    bool succeeded = plan->open(session, index, plan->data, error);
    if (succeeded) {
        CtOutcome latest;
        succeeded = run_sources(session, &latest, error);
        add_outcome(session, index, &latest, all);
    }
    if (session->observer.run_ended)
        session->observer.run_ended(session->observer.data);
    g_array_set_size(session->sources, 0);
    plan->close(plan->data);
    return succeeded;
}

bool ct_session_run(CtSession *session, CtOutcome *outcome, GError **error)
{
    *outcome = (CtOutcome){0};
    off_t input = ct_input_position();
    for (guint index = 0; index < session->plan_count; index++) {
        ct_input_rewind(input);
        if (!make_run(session, index, outcome, error))
            return false;
        if (!outcome->saved || outcome->ending == CT_ENDED_BY_SIGNAL)
            break;
    }
    return true;
}

pid_t ct_session_abandon(void)
{
    const CtSession *session = running;
    if (session) {
        ct_run_markers_stop(session->parts.markers);
        ct_sources_release(session->sources);
    }
    return session ? session->parts.launched : 0;
}
