#include <inttypes.h>

#include "base/error.h"
#include "base/notes.h"
#include "base/number.h"
#include "cli/commands.h"
#include "cli/exact_run.h"
#include "cli/export.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "cli/target_options.h"
#include "collect/sampler.h"

enum {
    DEFAULT_STACK_SIZE = 32 * 1024,
    SMALLEST_STACK_SIZE = 64,
    LARGEST_STACK_SIZE = 65528, /* the kernel's limit */
};

static const CtOption record_options[] = {
    {"output", 'o', "FILE", "Where to write the result (" CT_DEFAULT_RESULT ")"},
    {"event", 'e', "EVENTS", "What to sample (cycles,instructions; cpu-clock without a PMU)"},
    {"frequency", 'F', "HZ", "Samples a second of each event (1000)"},
    {"count", 'c', "SAV", "Sample after this many events, instead of at a rate"},
    {"stacks", 'g', NULL, "Record call stacks; no frame pointers are needed"},
    {"stack-size", 0, "BYTES", "How much stack each sample copies for -g (32768)"},
    {"exact", 0, NULL, "Count every instruction that the command runs (x86-64)"},
    {"no-sources", 0, NULL, "Leave source text out of the result"},
    {"freq", 0, "HZ", NULL},
    {"call-graph", 0, "METHOD", NULL},
    {0},
};

static bool parse_sampling(const CtArguments *arguments, CtSampling *sampling, GError **error)
{
    *sampling = (CtSampling){.events = (const char *const *)ct_arguments_values(arguments, "event")};
    uint64_t stack_size = DEFAULT_STACK_SIZE;
    if (!ct_arguments_count(arguments, "frequency", 1, G_MAXINT32, &sampling->frequency, error) ||
        !ct_arguments_count(arguments, "freq", 1, G_MAXINT32, &sampling->frequency, error) ||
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
    if (method || ct_arguments_has(arguments, "stacks") || ct_arguments_has(arguments, "stack-size"))
        sampling->stack_size = stack_size - stack_size % sizeof(uint64_t);
    return true;
}

static void say_why_timer(const CtPlan *plan)
{
    if (plan->why_timer)
        ct_say("sampling time (cpu-clock) instead of cycles, because %s.", plan->why_timer);
}

static void say_plan(const CtPlan *plan, const CtTarget *target, const char *path)
{
    bool has_target = target->command || target->kind != CT_TARGET_COMMAND;
    g_autofree char *description = has_target ? ct_target_describe(target) : g_strdup("a command");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "would record %s to %s%s:", description, path,
                    plan->stack_size > 0 ? ", with call stacks" : "");
    for (size_t i = 1; i < plan->stream_count; i++) {
        const CtStream *stream = &plan->streams[i];
        g_string_append_printf(text, "\n  %-24s %-32s ", stream->spec->name, stream->spec->encoding);
        CtNumberText rate = ct_format_number(stream->attr.sample_period, CT_NUMBERS_GROUPED);
        if (stream->attr.freq)
            g_string_append_printf(text, "at %s Hz", rate.text);
        else
            g_string_append_printf(text, "every %s", rate.text);
        if (stream->spec->group)
            g_string_append_printf(text, ", in group %u", stream->spec->group);
    }
    say_why_timer(plan);
    ct_say("%s", text->str);
    g_string_free(text, true);
}

static char *event_names(const CtPlan *plan)
{
    GString *names = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < plan->specs->len; i++) {
        const CtEventSpec *spec = plan->specs->pdata[i];
        if (g_hash_table_add(seen, spec->name))
            g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", spec->name);
    }
    return g_string_free(names, false);
}

static void say_outcome(const CtOutcome *outcome, const CtPlan *plan, const char *path)
{
    if (!outcome->saved) {
        ct_say("nothing was recorded, because the run ended before --delay had passed.");
        return;
    }
    if (outcome->displaced)
        return;
    g_autofree char *names = event_names(plan);
    g_autofree char *next = ct_view_command(plan->stack_size > 0 ? "report --tree" : "report", path);
    if (outcome->samples == 0)
        ct_say("recorded no samples of %s in %.2f s to %s: the target ran too little, or the events never "
               "happened. Try a longer run, a higher -F or a lower -c.",
               names, outcome->seconds, path);
    else
        ct_say("recorded %s sample%s of %s in %.2f s to %s. Next: %s",
               ct_format_number(outcome->samples, CT_NUMBERS_GROUPED).text, outcome->samples == 1 ? "" : "s",
               names, outcome->seconds, path, next);
}

static int record(CtSessionOptions options, CtPlan *plan, GPtrArray *notes, GError **error)
{
    CtProgressLine line = {0};
    options.observer = ct_progress_observer(&line);
    g_autoptr(CtSession) session = ct_session_new(&options, error);
    g_autoptr(CtSampler) sampler = session ? ct_sampler_new(session, plan, error) : NULL;
    if (!sampler)
        return 0;
    say_why_timer(plan);
    ct_say_notes(notes);
    CtSource source = ct_sampler_source(sampler);
    CtOutcome outcome;
    bool succeeded = ct_session_run(session, &source, &outcome, error);
    ct_progress_clear(&line);
    if (succeeded)
        say_outcome(&outcome, plan, options.path);
    else if (outcome.saved)
        ct_say("%s holds the run up to the failure.", options.path);
    return ct_outcome_status(&outcome, succeeded);
}

static int run_exact(const CtArguments *arguments, const CtSessionOptions *options,
                     const CtSampling *sampling, GError **error)
{
    if ((sampling->events && *sampling->events) || sampling->period || sampling->stack_size)
        return ct_fail(
            error, CT_ERROR_USAGE,
            "--exact takes no -e, -c or -g: events and stacks would describe the translated code, not "
            "the program. Record them in a run of their own.");
    CtExactOutcome outcome = ct_run_exactly(arguments, *options, sampling->frequency, error);
    g_autofree char *next = ct_view_command("report", options->path);
    if (outcome.saved)
        ct_say("counted %s instructions in %.2f s to %s. Next: %s",
               ct_format_number(outcome.instructions, CT_NUMBERS_GROUPED).text, outcome.seconds,
               options->path, next);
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
        .path = ct_arguments_value(arguments, "output", CT_DEFAULT_RESULT),
        .stacks = sampling.stack_size > 0,
        .sources = !ct_arguments_has(arguments, "no-sources"),
    };
    if (ct_arguments_has(arguments, "exact"))
        return run_exact(arguments, &options, &sampling, error);
    if (ct_arguments_has(arguments, "resolution"))
        return ct_fail(error, CT_ERROR_USAGE,
                       "--resolution goes with --exact. For samples, -F sets how finely phases are seen.");
    g_autoptr(GPtrArray) notes = ct_notes_new();
    g_autoptr(CtPlan) plan = ct_plan_new(&sampling, notes, error);
    if (!plan)
        return 0;
    if (!ct_arguments_has(arguments, "dry-run"))
        return record(options, plan, notes, error);
    if (ct_target_check(&target, notes, error)) {
        say_plan(plan, &target, options.path);
        ct_say_notes(notes);
    }
    return 0;
}

const CtCommand ct_record_command = {
    .name = "record",
    .summary = "Sample a command, a running process or whole CPUs, and save the result",
    .usage = "[OPTIONS] [-- COMMAND...]",
    .examples = "  clocktick record -- ./model input.nml\n"
                "  clocktick record --exact -- ./model input.nml\n"
                "  clocktick record -g -p 1234 -d 10\n"
                "  clocktick record -e cpu-clock,page-faults/period=10/ --delay 5 -- ./model\n",
    .options = {record_options, ct_exact_options, ct_html_options, ct_target_options},
    .runs_program = true,
    .run = run_record,
};
