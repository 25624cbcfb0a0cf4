#include "collect/sample/sampler.h"

#include <errno.h>

#include "base/error.h"
#include "base/notes.h"
#include "base/number.h"
#include "collect/os/cpus.h"
#include "collect/os/limits.h"
#include "collect/perf/refusal.h"
#include "collect/sample/drain.h"
#include "collect/sample/feed.h"
#include "collect/sample/ptrace_sampler.h"
#include "collect/sample/sample_loss.h"
#include "collect/session/unmeasured.h"

enum {
    SPARE_DESCRIPTORS = 16,
};

struct CtSampler {
    const CtSessionParts *parts;
    CtPlan *plan;
    GArray *cpus; /* at the start */
    CtRings *rings;
    CtTaps *taps;
    CtHolder *holder; /* or NULL */
    CtDrain *drain;
    CtFeed *feed;
    CtFallback *fallback; /* instead of those five */
};

/* The binaries, their debug files and the result need some too. */
static bool leaves_descriptors(GError **error)
{
    g_autofree char *cause =
        ct_limits_missing_descriptors(SPARE_DESCRIPTORS) ? ct_refusal_of_ring(EMFILE) : NULL;
    return !cause || ct_fail(error, CT_ERROR_UNAVAILABLE, "cannot sample: %s", cause);
}

static bool open_events(CtSampler *sampler, GError **error)
{
    const CtSessionParts *parts = sampler->parts;
    CtPlan *plan = sampler->plan;
    sampler->rings = ct_rings_new(parts->target, ct_plan_ring_size(plan), error);
    if (!sampler->rings) {
        g_prefix_error(error, "cannot sample: ");
        return false;
    }
    ct_plan_fit_ring(plan, sampler->rings->sample_size, parts->notes);
    sampler->taps = ct_taps_open(plan, parts->target, parts->launched, sampler->rings, parts->notes, error);
    return sampler->taps && (!ct_fallback_suits(parts->target, plan) || leaves_descriptors(error));
}

CtSampler *ct_sampler_new(CtSession *session, CtPlan *plan, GError **error)
{
    const CtSessionParts *parts = ct_session_parts(session);
    g_autoptr(CtSampler) sampler = g_new(CtSampler, 1);
    *sampler = (CtSampler){.parts = parts, .plan = plan, .cpus = ct_cpus_usable()};
    g_autoptr(GError) refusal = NULL;
    guint earlier_notes = parts->notes->len;
    if (!open_events(sampler, &refusal)) {
        g_clear_pointer(&sampler->taps, ct_taps_free);
        g_clear_pointer(&sampler->rings, ct_rings_free);
        g_ptr_array_set_size(parts->notes, earlier_notes);
        sampler->fallback = ct_fallback_new(parts, plan, refusal, error);
        return sampler->fallback ? g_steal_pointer(&sampler) : NULL;
    }
    if (ct_target_note_protected(parts->target, parts->notes))
        ct_writer_mark_partial(parts->writer, parts->run, CT_PARTIAL_PROTECTED);
    ct_tally_add_events(plan, parts->writer, parts->run);
    if (ct_holder_choose_streams(plan, parts->target) &&
        !(sampler->holder = ct_holder_new(plan, sampler->rings, parts->launched, error)))
        return NULL;
    sampler->drain = ct_drain_start(sampler->rings, sampler->taps, parts->ingest, sampler->holder, error);
    if (!sampler->drain)
        return NULL;

    /* Tracking starts first, so that nothing falls between what /proc shows and what the kernel reports. */
    ct_taps_start_tracking(sampler->taps);
    g_autoptr(GArray) running = ct_target_processes(parts->target);
    for (guint i = 0; i < running->len; i++)
        ct_ingest_attach(parts->ingest, g_array_index(running, pid_t, i));
    return g_steal_pointer(&sampler);
}

void ct_sampler_free(CtSampler *sampler)
{
    g_clear_pointer(&sampler->fallback, ct_fallback_free);
    g_clear_pointer(&sampler->feed, ct_feed_free);
    g_clear_pointer(&sampler->drain, ct_drain_free);
    g_clear_pointer(&sampler->holder, ct_holder_free);
    g_clear_pointer(&sampler->taps, ct_taps_free);
    g_clear_pointer(&sampler->rings, ct_rings_free);
    g_array_unref(sampler->cpus);
    g_free(sampler);
}

static void start(void *self)
{
    const CtSampler *sampler = self;
    ct_taps_start_sampling(sampler->taps);
}

static void stop(void *self)
{
    const CtSampler *sampler = self;
    ct_taps_stop(sampler->taps);
    if (sampler->holder)
        ct_holder_stop(sampler->holder);
    ct_drain_stop(sampler->drain);
}

static bool feed(void *self, uint64_t deadline)
{
    CtSampler *sampler = self;
    const CtSessionParts *parts = sampler->parts;
    if (!sampler->feed)
        sampler->feed = ct_feed_new(sampler->plan, parts->target, parts->ingest, parts->origin);
    for (const CtRecord *record; (record = ct_drain_next(sampler->drain, deadline));)
        if (ct_feed_record(sampler->feed, ct_taps_find(sampler->taps, record->id), record))
            ct_holder_request(sampler->holder, record->pid, record->tid);
    return !ct_drain_is_finished(sampler->drain);
}

static void account(void *self, bool last)
{
    const CtSampler *sampler = self;
    const CtSessionParts *parts = sampler->parts;
    uint64_t seen_time =
        ct_tally_update(sampler->plan, sampler->taps, parts->writer, parts->run, last ? parts->notes : NULL);
    if (last)
        ct_unmeasured_check(parts, seen_time);
    if (last)
        ct_cpus_note_newcomers(sampler->cpus, parts->target, parts->notes);
    if (last && sampler->holder)
        ct_holder_add_notes(sampler->holder, parts->notes);
    uint64_t trimmed = ct_drain_trimmed(sampler->drain);
    if (last && trimmed > 0)
        ct_notes_add(parts->notes,
                     "%s samples have no call stack, because unwinding fell too far behind. Sample less "
                     "often (-F, -c), or copy less with --stack-size.",
                     ct_format_number(trimmed, CT_NUMBERS_GROUPED).text);
}

static uint64_t count_samples(void *self)
{
    const CtSampler *sampler = self;
    uint64_t count = 0;
    for (size_t i = 0; i < sampler->plan->stream_count; i++)
        count += sampler->plan->streams[i].samples;
    return count;
}

CtSource ct_sampler_source(CtSampler *sampler)
{
    if (sampler->fallback)
        return ct_fallback_source(sampler->fallback);
    return (CtSource){sampler, start, stop, feed, account, count_samples};
}
