/* `vtl activity` and `vtl run`: an activity is a `clocktick record` that is kept for later. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/notes.h"
#include "cli/commands.h"
#include "cli/terminal/messages.h"
#include "cli/vtl/equivalent.h"
#include "cli/vtl/project.h"
#include "cli/vtl/verbs.h"
#include "collect/sample/plan.h"
#include "events/host/machine.h"
#include "events/host/pmu.h"
#include "events/resolve/spec_list.h"
#include "events/schedule/selection.h"

/* The activity keeps the file's text, and so does not change when the file does. */
static bool take_opts_file(CtVtlLine *line, GError **error)
{
    g_autofree char *path = g_steal_pointer(&line->values[CT_VTL_OPTS_FILE]);
    if (!path)
        return true;
    g_autofree char *text = g_malloc0(CT_VTL_OPTS_LIMIT + 2);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, CT_VTL_OPTS_LIMIT + 1, file) : 0;
    bool was_read = (file && !ferror(file)) || ct_fail_errno(error, "cannot read -of %s", path);
    if (file)
        fclose(file);
    if (!was_read)
        return false;
    if (size > CT_VTL_OPTS_LIMIT)
        return ct_fail(error, CT_ERROR_INPUT, "%s is over %d KiB, which is too long for OPTS.", path,
                       CT_VTL_OPTS_LIMIT / 1024);
    if (strlen(text) < size)
        return ct_fail(error, CT_ERROR_INPUT,
                       "%s holds zero bytes. -of takes OPTS as text in UTF-8, not UTF-16.", path);
    line->values[CT_VTL_OPTS] = g_steal_pointer(&text);
    return true;
}

static bool any_spec(const GPtrArray *specs, bool of_core_only)
{
    for (guint i = 0; specs && i < specs->len; i++) {
        const CtEventSpec *spec = specs->pdata[i];
        if (of_core_only ? spec->is_core : ct_spec_needs_counter(spec))
            return true;
    }
    return false;
}

typedef struct {
    guint refused;
    guint on_counters;
} Verdicts;

/* Says why, for every event that cannot be had here. `record` would stop at the first. */
static Verdicts judge_events(const CtVtlOpts *opts)
{
    Verdicts verdicts = {0};
    g_autoptr(GPtrArray) advice = ct_notes_new();
    for (guint i = 0; i < opts->events->len; i++) {
        const char *name = g_array_index(opts->events, CtVtlEvent, i).name;
        g_autoptr(GError) refusal = NULL;
        g_autoptr(GPtrArray) specs = ct_event_specs_parse((const char *[]){name, NULL}, &refusal);
        verdicts.on_counters += !specs || any_spec(specs, false);
        if (any_spec(specs, true) && !ct_pmus_have_core())
            ct_fail(&refusal, CT_ERROR_UNAVAILABLE,
                    "event '%s': %s. en='cpu-clock' samples time instead; 'clocktick doctor' says how to get "
                    "counters.",
                    name, ct_no_pmu_clause());
        if (!refusal)
            continue;
        verdicts.refused++;
        /* What follows the first line is the same for every event. */
        g_auto(GStrv) lines = g_strsplit(refusal->message, "\n", 2);
        ct_say("%s", lines[0]);
        if (lines[1])
            ct_notes_add(advice, "%s", lines[1]);
    }
    ct_say_notes(advice);
    return verdicts;
}

/* The generic hardware event that the name stands for, or PERF_COUNT_HW_MAX. */
static uint64_t generic_event(const char *name, bool *can_be_had)
{
    g_autoptr(GPtrArray) specs = ct_event_specs_parse((const char *[]){name, NULL}, NULL);
    *can_be_had = specs && !any_spec(specs, true);
    const CtEventSpec *spec = specs ? specs->pdata[0] : NULL;
    return spec && spec->attr.type == PERF_TYPE_HARDWARE ? spec->attr.config & PERF_HW_EVENT_MASK
                                                         : PERF_COUNT_HW_MAX;
}

/* Where there are no cycles, Clockticks becomes time and Instructions Retired goes with it, as when no event
 * is named. Nothing changes if another event would stop the run anyway. */
static void take_time_for_cycles(CtVtlOpts *opts)
{
    g_autofree char *why = opts->events->len > 0 ? ct_sample_plan_why_no_cycles() : NULL;
    g_autofree bool *can_be_had = g_new0(bool, opts->events->len);
    bool has_cycles = false;
    for (guint i = 0; why && i < opts->events->len; i++) {
        uint64_t event = generic_event(g_array_index(opts->events, CtVtlEvent, i).name, &can_be_had[i]);
        if (!can_be_had[i] && event != PERF_COUNT_HW_CPU_CYCLES && event != PERF_COUNT_HW_INSTRUCTIONS)
            return;
        has_cycles |= event == PERF_COUNT_HW_CPU_CYCLES;
    }
    if (!has_cycles)
        return;
    bool has_time = false;
    for (guint i = opts->events->len; i-- > 0;) {
        const CtVtlEvent *event = &g_array_index(opts->events, CtVtlEvent, i);
        has_time |= g_str_equal(event->name, "cpu-clock");
        if (can_be_had[i])
            continue;
        if (generic_event(event->name, &can_be_had[i]) == PERF_COUNT_HW_INSTRUCTIONS)
            ct_say("note: %s is left out. 'clocktick record --exact' counts instructions.", event->name);
        else if (event->sample_after && !opts->calibrates)
            ct_say("note: the sa of %s has no effect on time. -si sets the interval.", event->name);
        g_array_remove_index(opts->events, i);
    }
    if (opts->events->len == 0)
        return;
    ct_say("sampling time (cpu-clock) instead of cycles, because %s.", why);
    if (!has_time)
        g_array_prepend_vals(opts->events, &(CtVtlEvent){g_strdup("cpu-clock")}, 1);
}

static void add_events(const CtVtlLine *definition, const CtVtlOpts *opts, CtEquivalent *record)
{
    for (guint i = 0; i < opts->events->len; i++) {
        const CtVtlEvent *event = &g_array_index(opts->events, CtVtlEvent, i);
        bool keeps_value = event->sample_after && !opts->calibrates;
        g_autofree char *text =
            g_strdup_printf(keeps_value ? "%s:sa=%" PRIu64 : "%s", event->name, event->sample_after);
        ct_equivalent_add(record, "-e", text, NULL);
        if (event->sample_after && !keeps_value)
            ct_say("note: -cal yes replaces the sa of %s. -cal no keeps it.", event->name);
    }
    if (opts->events->len > 0)
        return;
    /* Without cycles, record chooses time by itself, and says why. */
    g_autofree char *why_no_cycles = ct_sample_plan_why_no_cycles();
    if (definition->is_call_graph)
        ct_equivalent_add(record, "-e", "cpu-clock", NULL);
    else if (!why_no_cycles)
        ct_equivalent_add(record, "-e", "Clockticks", "-e", "Instructions Retired", NULL);
}

static CtEquivalent translate(const CtVtlLine *definition, const CtVtlOpts *opts, Verdicts verdicts,
                              const char *path)
{
    CtEquivalent record = ct_equivalent_start(&ct_record_command);
    if (path)
        ct_equivalent_add(&record, "-o", path, NULL);
    if (definition->is_call_graph)
        ct_equivalent_add(&record, "-g", NULL);
    add_events(definition, opts, &record);
    g_autofree char *frequency = g_strdup_printf("%" PRIu64, opts->frequency);
    if (opts->calibrates)
        ct_equivalent_add(&record, "--calibrate", NULL);
    else if (opts->frequency)
        ct_equivalent_add(&record, "-F", frequency, NULL);
    if (opts->calibrates && opts->frequency && opts->frequency != 1000)
        ct_say("note: -si has no effect with -cal yes, which aims at 1,000 samples a second.");
    if (opts->buffer_kb)
        ct_say("note: -sb has no effect: the buffers are sized to the rate of samples.");
    if (verdicts.on_counters > 1 && (definition->command || definition->seconds > 0))
        ct_equivalent_add(&record, "--multi-run", NULL);
    if (definition->seconds > 0)
        ct_equivalent_add(&record, "-d", definition->values[CT_VTL_DURATION], NULL);
    ct_equivalent_add(&record, definition->command ? "--" : "-a", NULL);
    for (char **word = definition->command; word && *word; word++)
        ct_equivalent_add(&record, *word, NULL);
    return record;
}

static int record_result(const CtVtlLine *definition, const CtVtlOpts *opts, Verdicts verdicts, CtVtlId id,
                         GError **error)
{
    if (!ct_vtl_add_result(&id, error))
        return 0;
    g_autofree char *path = ct_vtl_result_path(id);
    g_autofree char *name = ct_vtl_id_text(id);
    g_auto(CtEquivalent) record = translate(definition, opts, verdicts, path);
    if (!definition->command && definition->seconds == 0)
        ct_say("with neither -app nor -d, every CPU is sampled until Ctrl-C.");
    int status = ct_equivalent_parse(&record, error) ? record.command->run(record.arguments, error) : 0;
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        ct_say("the result is %s. Next: vtl view %s", name, name);
    else
        ct_vtl_remove(id, NULL);
    return status;
}

/* With an `id` of 0 the activity is new. It may be meant for another machine, so only a run needs its events.
 */
static int carry_out(const CtVtlLine *definition, CtVtlId id, bool runs, GError **error)
{
    g_autoptr(CtVtlOpts) opts = ct_vtl_opts_parse(definition->values[CT_VTL_OPTS] ?: "", error);
    if (!opts)
        return 0;
    take_time_for_cycles(opts);
    Verdicts verdicts = judge_events(opts);
    if (!runs || verdicts.refused) {
        g_auto(CtEquivalent) record = translate(definition, opts, verdicts, NULL);
        ct_equivalent_say(&record);
    }
    if (runs && verdicts.refused) {
        ct_fail(error, CT_ERROR_UNAVAILABLE,
                "nothing was run, because %u of the %u events cannot be had here. 'vtl query -c sampling' "
                "lists this machine's.",
                verdicts.refused, opts->events->len);
        return 0;
    }
    if (!id.activity && !ct_vtl_add_activity(definition, &id, error))
        return 0;
    if (runs)
        return record_result(definition, opts, verdicts, id, error);
    ct_say("defined a%u%s. Next: vtl run a%u", id.activity,
           verdicts.refused ? ", which cannot run on this machine" : "", id.activity);
    return 0;
}

int ct_vtl_activity(CtVtlLine *line, GError **error)
{
    return take_opts_file(line, error) ? carry_out(line, (CtVtlId){0}, line->runs, error) : 0;
}

int ct_vtl_run(CtVtlLine *line, GError **error)
{
    CtVtlId id;
    g_autoptr(CtVtlLine) definition =
        ct_vtl_find(line->name, &id, error) ? ct_vtl_definition(id, error) : NULL;
    return definition ? carry_out(definition, id, true, error) : 0;
}
