#include "cli/measure/exact_run.h"

#include "base/error.h"
#include "base/notes.h"
#include "cli/measure/ceilings.h"
#include "cli/measure/measuring.h"
#include "cli/measure/progress.h"
#include "cli/options/target_options.h"
#include "cli/terminal/messages.h"
#include "collect/count/counter.h"
#include "collect/os/rank.h"
#include "exact/exact.h"
#include "exact/native_timing.h"
#include "markers/command_search.h"

enum {
    USUAL_RESOLUTION = 1000 * 1000,
    FINEST_RESOLUTION = 10 * 1000,
};

static const uint64_t COARSEST_RESOLUTION = 1000ULL * 1000 * 1000 * 1000;

const CtOption ct_exact_options[] = {
    {"resolution", 0, "N", "Instructions in each interval that exact phases are made of (1M)"},
    {0},
};

typedef struct {
    CtExact *exact;
    uint64_t frequency;
    CtNativeTiming *timing; /* NULL without --multi-run */
    bool simulates;
    CtCounting *counting;
    uint64_t instructions;
    GPtrArray *traffic; /* the memory controllers' events, for the native run to count; or NULL */
    CtCounter *counter;
    CtTarget target; /* the first run finds out what the second must follow */
} TranslatedRun;

static bool open_counting(CtSession *session, guint index G_GNUC_UNUSED, void *data, GError **error)
{
    TranslatedRun *translated = data;
    translated->counting =
        ct_counting_new(translated->exact, session, translated->frequency, translated->timing != NULL, error);
    if (translated->counting)
        ct_session_add_source(session, ct_counting_source(translated->counting));
    if (translated->counting && translated->timing) {
        ct_native_timing_watch(translated->timing, session);
        ct_say("run 1 of 2 counts the instructions.");
    }
    return translated->counting != NULL;
}

static void close_counting(void *data)
{
    TranslatedRun *translated = data;
    if (translated->counting)
        translated->instructions = ct_counting_instructions(translated->counting);
    g_clear_pointer(&translated->counting, ct_counting_free);
    translated->target.has_pcontrol = ct_exact_saw_levels(translated->exact);
}

static bool open_timing(CtSession *session, guint index G_GNUC_UNUSED, void *data, GError **error)
{
    TranslatedRun *translated = data;
    if (translated->target.has_pcontrol && !ct_command_imports_pcontrol(translated->target.command))
        return ct_fail(error, CT_ERROR_UNAVAILABLE,
                       "a native run follows MPI_Pcontrol only if the command's own program takes it from a "
                       "shared library, so its times would not fit the counts. Leave --multi-run out, or "
                       "pause with clocktick_pause.");
    ct_say("run 2 of 2 is native, and gives the times.");
    if (!ct_native_timing_open(translated->timing, session, ct_exact_saw_timers(translated->exact), error))
        return false;
    CtCounterOptions options = {translated->traffic, CT_USUAL_COUNTING_INTERVAL, .is_beside_sampler = true};
    translated->counter = translated->traffic ? ct_counter_new(session, &options, NULL) : NULL;
    if (translated->counter)
        ct_session_add_source(session, ct_counter_source(translated->counter));
    return true;
}

static void close_timing(void *data)
{
    TranslatedRun *translated = data;
    g_clear_pointer(&translated->counter, ct_counter_free);
    ct_native_timing_close(translated->timing);
}

/* Ceilings are of use only with the times of a native run. NULL if there are none. */
static char *ceilings_to_store(const CtTarget *target, const TranslatedRun *translated)
{
    g_autofree char *program = g_find_program_in_path(target->command[0]);
    CtCeilings ceilings =
        translated->simulates ? ct_ceilings_to_record(translated->timing && program) : (CtCeilings){0};
    return ceilings.threads ? ct_ceilings_to_literals(&ceilings) : NULL;
}

static CtExactOutcome run(CtSessionOptions options, TranslatedRun translated, const GPtrArray *notes,
                          GError **error)
{
    translated.target = *options.target;
    translated.target.has_pcontrol = false; /* the translator sees it with no help */
    options.target = &translated.target;
    CtProgressLine line = {0};
    bool shows_notes_later = options.observer.omits_stored_notes;
    options.observer = ct_progress_observer(&line);
    options.observer.omits_stored_notes = shows_notes_later;
    g_autofree char *ceilings = ceilings_to_store(options.target, &translated);
    options.literals = ceilings;
    g_autoptr(CtSelection) selection = NULL;
    g_autoptr(GPtrArray) traffic =
        translated.simulates && translated.timing ? ct_measuring_memory_traffic(&selection) : NULL;
    translated.traffic = traffic;
    const CtRunPlan runs[] = {
        {open_counting, close_counting, &translated, ct_exact_executor(translated.exact)},
        {open_timing, close_timing, &translated}};
    options.runs = runs;
    options.run_count = translated.timing ? G_N_ELEMENTS(runs) : 1;
    g_autoptr(CtSession) session = ct_session_new(&options, error);
    if (!session)
        return (CtExactOutcome){0};
    ct_notes_extend(ct_session_parts(session)->notes, notes);
    CtOutcome outcome;
    bool succeeded = ct_session_run(session, &outcome, error);
    const char *program = options.target->command[0];
    g_autoptr(GError) refusal = NULL;
    if (!outcome.ran && !ct_exact_check_start(translated.exact, program, &refusal)) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&refusal));
        return (CtExactOutcome){0};
    }
    /* A command that a signal ended before its first instruction has left nothing out. */
    if (succeeded && translated.instructions == 0 && options.target->delay == 0 &&
        !options.target->starts_paused && !outcome.fatal_signal) {
        ct_fail(error, CT_ERROR_UNAVAILABLE,
                "'%s' ran, but none of its instructions could be counted. To profile it, leave --exact out.",
                program);
        return (CtExactOutcome){0};
    }
    if (succeeded && !outcome.saved)
        ct_say("nothing was counted, because the run ended before --delay had passed.");
    else if (!succeeded && outcome.saved)
        ct_say("%s holds the run up to the failure.", options.path);
    return (CtExactOutcome){ct_outcome_status(&outcome, succeeded),
                            succeeded && outcome.saved && !outcome.displaced, outcome.seconds,
                            translated.instructions};
}

CtExactOutcome ct_run_exactly(const CtArguments *arguments, CtSessionOptions options, uint64_t frequency,
                              GError **error)
{
    if (options.target->kind != CT_TARGET_COMMAND) {
        ct_fail(error, CT_ERROR_USAGE,
                "exact counting has to start the program itself, so it takes no -p, -t, -a or -C. Give the "
                "command "
                "after --, or sample what is running with 'clocktick record' and no --exact.");
        return (CtExactOutcome){0};
    }
    uint64_t resolution = USUAL_RESOLUTION;
    if (!ct_arguments_count(arguments, "resolution", FINEST_RESOLUTION, COARSEST_RESOLUTION, &resolution,
                            error))
        return (CtExactOutcome){0};
    CtCacheSpec caches;
    bool simulates = ct_arguments_has(arguments, "simulate");
    if (simulates && !ct_cache_spec_parse(ct_arguments_value(arguments, "cache", NULL),
                                          ct_rank_count_on_host(), &caches, error))
        return (CtExactOutcome){0};
    bool runs_twice = ct_arguments_has(arguments, "multi-run");
    g_autoptr(GPtrArray) notes = ct_notes_new();
    if (simulates && caches.sharers > 1)
        ct_notes_add(notes, "%u ranks share each last-level cache, so each simulates its part of one.",
                     caches.sharers);
    if (runs_twice && !ct_measuring_check_rerun(options.target, "--multi-run", notes, error))
        return (CtExactOutcome){0};
    g_autoptr(CtNativeTiming) timing = runs_twice ? ct_native_timing_new(frequency) : NULL;
    g_autoptr(CtExact) exact = ct_exact_new(resolution, options.stacks, error);
    if (exact && simulates)
        ct_exact_simulate(exact, &caches);
    options.stacks = false; /* nothing is unwound */
    if (exact && !ct_arguments_has(arguments, "dry-run"))
        return run(options,
                   (TranslatedRun){exact, frequency, timing, ct_arguments_has(arguments, "simulate")}, notes,
                   error);
    g_autofree char *description = options.target->command ? ct_target_describe(options.target) : NULL;
    if (exact)
        ct_say("would count every instruction of %s to %s, and sample its time (cpu-clock) %s.",
               description ?: "a command", options.path,
               runs_twice ? "in a second, native run" : "if that is allowed");
    g_autofree char *geometry = exact && simulates ? ct_cache_spec_to_string(&caches) : NULL;
    if (geometry)
        ct_say("would simulate the caches %s.", geometry);
    return (CtExactOutcome){0};
}
