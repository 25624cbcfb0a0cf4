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
    CtSamplePlan *plan;
    GArray *cpus; /* at the start */
    CtRings *rings;
    CtSampleFds *sample_fds;
    CtStackSampler *stack_sampler; /* or NULL */
    CtDrain *drain;
    CtFeed *feed;
    CtPtraceSampler *ptrace_sampler; /* instead of those five */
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
    CtSamplePlan *plan = sampler->plan;
    sampler->rings = ct_rings_new(parts->target, ct_sample_plan_ring_size(plan), error);
    if (!sampler->rings) {
        g_prefix_error(error, "cannot sample: ");
        return false;
    }
    ct_sample_plan_fit_ring(plan, sampler->rings->sample_size, parts->notes);
    sampler->sample_fds =
        ct_sample_fds_open(plan, parts->target, parts->launched, sampler->rings, parts->notes, error);
    return sampler->sample_fds &&
           (!ct_ptrace_sampler_suits(parts->target, plan) || leaves_descriptors(error));
}

CtSampler *ct_sampler_new(CtSession *session, CtSamplePlan *plan, GError **error)
{
    const CtSessionParts *parts = ct_session_parts(session);
    g_autoptr(CtSampler) sampler = g_new(CtSampler, 1);
    *sampler = (CtSampler){.parts = parts, .plan = plan, .cpus = ct_cpus_usable()};
    g_autoptr(GError) refusal = NULL;
    guint earlier_notes = parts->notes->len;
    if (!open_events(sampler, &refusal)) {
        g_clear_pointer(&sampler->sample_fds, ct_sample_fds_free);
        g_clear_pointer(&sampler->rings, ct_rings_free);
        g_ptr_array_set_size(parts->notes, earlier_notes);
        sampler->ptrace_sampler = ct_ptrace_sampler_new(parts, plan, refusal, error);
        return sampler->ptrace_sampler ? g_steal_pointer(&sampler) : NULL;
    }
    if (ct_target_note_protected(parts->target, parts->notes))
        ct_writer_mark_partial(parts->writer, parts->run, CT_PARTIAL_PROTECTED);
    ct_sample_loss_add_events(plan, parts->writer, parts->run);
    if (ct_stack_sampler_choose_streams(plan, parts->target) &&
        !(sampler->stack_sampler = ct_stack_sampler_new(plan, sampler->rings, parts->launched, error)))
        return NULL;
    sampler->drain =
        ct_drain_start(sampler->rings, sampler->sample_fds, parts->ingest, sampler->stack_sampler, error);
    if (!sampler->drain)
        return NULL;

    /* Tracking starts first, so that nothing falls between what /proc shows and what the kernel reports. */
    ct_sample_fds_start_tracking(sampler->sample_fds);
    g_autoptr(GArray) running = ct_target_processes(parts->target);
    for (guint i = 0; i < running->len; i++)
        ct_ingest_attach(parts->ingest, g_array_index(running, pid_t, i));
    return g_steal_pointer(&sampler);
}

void ct_sampler_free(CtSampler *sampler)
{
    g_clear_pointer(&sampler->ptrace_sampler, ct_ptrace_sampler_free);
    g_clear_pointer(&sampler->feed, ct_feed_free);
    g_clear_pointer(&sampler->drain, ct_drain_free);
    g_clear_pointer(&sampler->stack_sampler, ct_stack_sampler_free);
    g_clear_pointer(&sampler->sample_fds, ct_sample_fds_free);
    g_clear_pointer(&sampler->rings, ct_rings_free);
    g_array_unref(sampler->cpus);
    g_free(sampler);
}

static void start(void *self)
{
    const CtSampler *sampler = self;
    ct_sample_fds_start_sampling(sampler->sample_fds);
}

static void stop(void *self)
{
    const CtSampler *sampler = self;
    ct_sample_fds_stop(sampler->sample_fds);
    if (sampler->stack_sampler)
        ct_stack_sampler_stop(sampler->stack_sampler);
    ct_drain_stop(sampler->drain);
}

static bool feed(void *self, uint64_t deadline)
{
    CtSampler *sampler = self;
    const CtSessionParts *parts = sampler->parts;
    if (!sampler->feed)
        sampler->feed = ct_feed_new(sampler->plan, parts->target, parts->ingest, parts->origin);
    for (const CtRecord *record; (record = ct_drain_next(sampler->drain, deadline));)
        if (ct_feed_record(sampler->feed, ct_sample_fds_find(sampler->sample_fds, record->id), record))
            ct_stack_sampler_request(sampler->stack_sampler, record->pid, record->tid);
    return !ct_drain_is_finished(sampler->drain);
}

static void account(void *self, bool last)
{
    const CtSampler *sampler = self;
    const CtSessionParts *parts = sampler->parts;
    uint64_t seen_time = ct_sample_loss_update(sampler->plan, sampler->sample_fds, parts->writer, parts->run,
                                               last ? parts->notes : NULL);
    if (last)
        ct_unmeasured_check(parts, seen_time);
    if (last)
        ct_target_note_new_cpus(sampler->cpus, parts->target, parts->notes);
    if (last && sampler->stack_sampler)
        ct_stack_sampler_add_notes(sampler->stack_sampler, parts->notes);
    uint64_t trimmed = ct_drain_trimmed(sampler->drain);
    if (last && trimmed > 0)
        ct_notes_add_about(
            parts->notes, (CtSubject){CT_TOPIC_STACKS},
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
    if (sampler->ptrace_sampler)
        return ct_ptrace_sampler_source(sampler->ptrace_sampler);
    return (CtSource){sampler, start, stop, feed, account, count_samples};
}
