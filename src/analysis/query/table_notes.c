#include "analysis/query/table_notes.h"

#include <math.h>
#include <string.h>

#include "analysis/runs/partial.h"
#include "analysis/runs/repeats.h"
#include "base/notes.h"
#include "base/number.h"
#include "base/text.h"

enum {
    TITLED_RESULTS = 4,
    FEW_SAMPLES = 100,
    LISTED_EVENTS = 4,
};

/* Below this share of an event, what a module lacks is not worth the reader's attention. */
static const double notable_share = 0.05;

void ct_breakdown_init(CtBreakdown *breakdown, const CtResult *result)
{
    *breakdown = (CtBreakdown){.modules = g_new0(double, ct_result_count(result, CT_MODULES) + 1)};
}

void ct_breakdown_clear(CtBreakdown *breakdown)
{
    g_free(breakdown->modules);
}

void ct_breakdown_add(CtBreakdown *breakdown, const CtPoint *point)
{
    breakdown->total += point->value;
    breakdown->stack_ends[point->key.stack_end] += point->samples;
    breakdown->modules[ct_result_function(point->result, point->position.function)->module] += point->value;
}

void ct_note_modules(const CtBreakdown *breakdown, const CtResult *result, CtTable *table)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_MODULES); id++) {
        const char *note = ct_result_module(result, id)->note;
        if (*note && breakdown->total > 0 && breakdown->modules[id] > notable_share * breakdown->total)
            ct_notes_add(table->notes, "%s", note);
    }
}

void ct_note_stacks(const double stack_ends[CT_STACK_END_COUNT], CtTable *table)
{
    static const char *const reasons[CT_STACK_END_COUNT] = {
        [CT_STACK_NO_UNWIND_INFO] = "in code that has no unwind information",
        [CT_STACK_BEYOND_COPY] = "beyond the sample's copy of the stack",
        [CT_STACK_BAD_FRAME] = "at a frame whose unwind information led nowhere",
        [CT_STACK_TOO_DEEP] = "at the depth limit",
        [CT_STACK_NOT_CAPTURED] = "because the kernel could not copy the stack",
        [CT_STACK_32_BIT] = "in 32-bit code, which clocktick does not unwind",
    };
    double all = 0;
    for (int end = CT_STACK_COMPLETE; end < CT_STACK_END_COUNT; end++)
        all += stack_ends[end];
    g_autoptr(GString) causes = g_string_new(NULL);
    for (int end = CT_STACK_COMPLETE + 1; end < CT_STACK_END_COUNT; end++)
        if (stack_ends[end] > 0)
            g_string_append_printf(causes, "%s%s%% %s", causes->len ? "; " : "",
                                   ct_format_number(100 * stack_ends[end] / all, CT_NUMBERS_PLAIN).text,
                                   reasons[end]);
    if (causes->len > 0)
        ct_notes_add(table->notes,
                     "%s%% of call stacks were cut short, so a caller's share may be that much too low: %s.",
                     ct_format_number(100 * (1 - stack_ends[CT_STACK_COMPLETE] / all), CT_NUMBERS_PLAIN).text,
                     causes->str);
}

static void add_title(const CtResult *result, CtTable *table)
{
    CtId runs = ct_result_count(result, CT_RUNS);
    const CtRun *run = ct_result_first_run(result);
    GString *title = g_string_new(NULL);
    guint repeats;
    double seconds = ct_repeats_mean_duration(result, 1, &repeats) / 1e9;
    g_string_printf(title, "%s: %s,", ct_result_path(result), run->command);
    if (seconds > 0)
        g_string_append_printf(title, " %.2f s", seconds);
    g_string_append_printf(title, " on %s", run->host);
    if (*run->cpu_name)
        g_string_append_printf(title, " (%s)", run->cpu_name);
    if (run->exit_status > 0)
        g_string_append_printf(title, ", exit status %d", run->exit_status);
    if (repeats > 1)
        g_string_append_printf(title, ", averaged over %u runs", repeats);
    else if (runs == 2 && ct_run_is_timing(result, runs))
        g_string_append(title, ", timed in a second, native run");
    else if (runs > 1)
        g_string_append_printf(title, ", the first of %u runs", runs);
    g_ptr_array_add(table->title, g_string_free(title, FALSE));
}

void ct_note_result(const CtResult *result, guint index, guint count, CtTable *table)
{
    if (index < TITLED_RESULTS)
        add_title(result, table);
    else if (index == TITLED_RESULTS)
        ct_notes_add(table->title, "and %u more", count - TITLED_RESULTS);

    for (CtId id = 1; id <= ct_result_count(result, CT_RUNS); id++) {
        const CtRun *run = ct_result_run(result, id);
        if (ct_run_is_left_out(run))
            ct_notes_add(table->notes, "Run %u did not finish, and is left out.", run->repetition + 1);
        else if (!run->complete)
            ct_notes_add(
                table->notes,
                "%s is incomplete: it is still being recorded, or its recorder was killed or ran out "
                "of disk. It holds the first %.1f s.",
                ct_result_path(result), run->duration / 1e9);
    }
    ct_notes_extend(table->notes, ct_result_notes(result));
    ct_partial_add_reasons(result, table->partial);
    ct_partial_add_lost_samples(result, table->partial);
}

void ct_note_whole(CtResults *results, CtJobs *jobs, guint expected_jobs, CtTable *table)
{
    char *ranks = ct_jobs_describe(jobs);
    if (ranks)
        g_ptr_array_add(table->title, ranks);
    ct_notes_extend(table->notes, ct_results_notes(results));
    ct_jobs_add_notes(jobs, expected_jobs, table->notes);
    ct_jobs_add_missing(jobs, table->partial);
    ct_partial_add_note(table->partial, table->notes);
}

/* Whether some of the events are columns, and the table uses none of those. */
static bool are_unused(const char *events, const CtTable *table)
{
    g_auto(GStrv) names = g_strsplit(events ?: "", "\n", -1);
    bool has_any = false;
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (!g_strv_contains((const char *const *)names, column->name))
            continue;
        if (!column->is_unused)
            return false;
        has_any = true;
    }
    return has_any;
}

static bool uses_samples(const CtTable *table)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (ct_table_column(table, i)->method == CT_METHOD_SAMPLED && !ct_table_column(table, i)->is_unused)
            return true;
    return false;
}

void ct_drop_needless_notes(unsigned needs, const CtTimeUse *use, CtTable *table)
{
    bool has_samples = uses_samples(table);
    bool kernel_may_matter = use->runs == 0 || use->runs_in_user_code < use->runs;
    const bool shows[CT_TOPIC_COUNT] = {
        [CT_TOPIC_ANY] = true,
        [CT_TOPIC_STACKS] = ct_needs(needs, CT_NEED_STACK),
        [CT_TOPIC_TIMING] = ct_needs(needs, CT_NEED_PHASE) || table->axis.buckets,
        [CT_TOPIC_SAMPLES] = has_samples,
        [CT_TOPIC_KERNEL_SAMPLES] = has_samples && kernel_may_matter,
    };
    for (guint n = table->notes->len; n-- > 0;) {
        CtSubject subject = ct_note_subject(table->notes->pdata[n]);
        if (!shows[subject.topic] || are_unused(subject.events, table))
            g_ptr_array_remove_index(table->notes, n);
    }
}

static void note_mix(const CtColumn *column, CtTable *table)
{
    if (g_str_has_prefix(column->name, "instructions"))
        ct_notes_add(table->notes,
                     "%s gives a mix by count, estimated from samples. 'clocktick record --exact' counts it.",
                     column->name);
    else
        ct_notes_add(
            table->notes,
            "%s gives each kind of instruction's share of %s, not a mix: slow instructions weigh more "
            "than their number.",
            column->name,
            g_str_equal(column->unit, "ns") || strstr(column->name, "cycles") ? "time" : "the event");
}

void ct_note_columns(bool by_instruction_kind, bool in_time_range, CtTable *table)
{
    g_autoptr(GPtrArray) sparse = ct_notes_new();
    bool has_any = false;
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (column->method != CT_METHOD_SAMPLED || isnan(column->total) || column->is_unused)
            continue;
        if (column->samples < FEW_SAMPLES && column->total == column->whole &&
            column->sampling->period != 1) {
            ct_notes_add(sparse, "%s", column->name);
            has_any |= column->samples > 0;
        }
        if (by_instruction_kind)
            note_mix(column, table);
    }
    g_autofree char *names = ct_text_list(sparse, LISTED_EVENTS);
    const char *verb = sparse->len == 1 ? "has" : "each have";
    const char *amount = has_any ? "under a hundred" : "no";
    const char *remedy = in_time_range ? "Give --time more of the run" : "Record for longer";
    if (*names)
        ct_notes_add(table->notes,
                     "%s %s %s samples, too few for firm shares. %s, or sample more often with -F or -c.",
                     names, verb, amount, remedy);
}
