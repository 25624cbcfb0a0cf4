#include "collect/perf/coverage.h"

#include "base/notes.h"
#include "base/text.h"
#include "collect/perf/event_probe.h"

enum {
    LISTED_EVENTS = 6,
};

CtCoverage ct_coverage_start(void)
{
    return (CtCoverage){ct_notes_new(), ct_notes_new()};
}

void ct_coverage_clear(CtCoverage *coverage)
{
    g_ptr_array_unref(coverage->unmeasured);
    g_ptr_array_unref(coverage->silent);
}

void ct_coverage_add(CtCoverage *coverage, const CtEventSpec *spec, bool counted_nothing, CtEvent *event)
{
    if (counted_nothing && event->coverage > 0 && ct_probe_is_silent(spec)) {
        event->coverage = 0;
        ct_notes_add_about(coverage->silent, (CtSubject){.events = event->name}, "'%s'", event->name);
        return;
    }
    if (event->coverage == 0)
        ct_notes_add_about(coverage->unmeasured, (CtSubject){.events = event->name}, "'%s'", event->name);
    else if (event->method == CT_METHOD_SCALED)
        coverage->has_scaled = true;
    else if (event->coverage < 1)
        coverage->has_partly_sampled = true;
}

void ct_coverage_add_notes(const CtCoverage *coverage, GPtrArray *notes)
{
    g_autofree char *names = ct_text_list(coverage->unmeasured, LISTED_EVENTS);
    g_autofree char *unmeasured_events = ct_notes_events(coverage->unmeasured);
    if (*names)
        ct_notes_add_about(
            notes, (CtSubject){.events = unmeasured_events},
            "%s never got a hardware counter, and so %s not measured. Use --multi-run, a longer "
            "run, or fewer pinned events.",
            names, coverage->unmeasured->len == 1 ? "was" : "were");
    g_autofree char *silent = ct_text_list(coverage->silent, LISTED_EVENTS);
    g_autofree char *silent_events = ct_notes_events(coverage->silent);
    if (*silent)
        ct_notes_add_about(
            notes, (CtSubject){.events = silent_events},
            "%s counted nothing, even in a test that is sure to cause %s, and so %s not measured. A "
            "hypervisor may be filtering events: 'clocktick doctor --verify' tries them all.",
            silent, coverage->silent->len == 1 ? "it" : "them", coverage->silent->len == 1 ? "was" : "were");
    if (coverage->has_scaled)
        ct_notes_add(notes, "the events took turns on the hardware counters, so those marked as scaled are "
                            "estimates from part of the time. --multi-run counts each for a whole run.");
    if (coverage->has_partly_sampled)
        ct_notes_add(notes,
                     "the events took turns on the hardware counters, so each was sampled for only the part "
                     "of the time that its column gives, and is scaled up from that. --multi-run covers a "
                     "whole run with each.");
}
