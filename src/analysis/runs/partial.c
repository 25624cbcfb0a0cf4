#include "analysis/runs/partial.h"

#include "base/notes.h"

enum {
    MOST_REASONS = 10, /* a thousand ranks could each have their own */
};

static void add_reason(GPtrArray *reasons, const char *reason)
{
    if (*reason && reasons->len < MOST_REASONS)
        ct_notes_add(reasons, "%s", reason);
}

void ct_partial_add_reasons(const CtResult *result, GPtrArray *reasons)
{
    if (ct_result_is_damaged(result))
        add_reason(reasons, "some of the file could not be read");
    for (CtId id = 1; id <= ct_result_count(result, CT_RUNS); id++) {
        const CtRun *run = ct_result_run(result, id);
        if (!run->complete)
            add_reason(reasons, "the recording is incomplete");
        if (run->delay > 0)
            add_reason(reasons, "--delay left out the start");
        add_reason(reasons, run->partial);
    }
}

void ct_partial_add_lost_samples(const CtResult *result, GPtrArray *reasons)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
        const CtEvent *event = ct_result_event(result, id);
        if (event->lost > 0)
            add_reason(reasons, "samples were lost");
        if (event->throttled > 0)
            add_reason(reasons, "the kernel throttled the sampling");
    }
}

char *ct_partial_join(const GPtrArray *reasons)
{
    GString *line = g_string_new(NULL);
    for (guint i = 0; i < reasons->len; i++)
        g_string_append_printf(line, "%s%s", i ? "; " : "", (const char *)reasons->pdata[i]);
    return g_string_free(line, false);
}

void ct_partial_add_note(const GPtrArray *reasons, GPtrArray *notes)
{
    g_autofree char *line = ct_partial_join(reasons);
    if (*line)
        ct_notes_add(notes, "The numbers cover only part of the program: %s.", line);
}
