#include "collect/sample/sampler.h"

#include <errno.h>

#include "base/error.h"
#include "base/notes.h"
#include "base/number.h"
#include "collect/os/cpus.h"
#include "collect/os/limits.h"
#include "collect/os/process.h"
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
    CtWaitWatcher *watcher;        /* these two are NULL without wall-clock time */
    CtWallClock *wall_clock;
    CtDrain *drain;
    CtFeed *feed;
    CtPtraceSampler *ptrace_sampler; /* instead of all those */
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

static void request_hold(pid_t pid, pid_t tid, CtHoldReason reason, void *data)
{
    const CtSampler *sampler = data;
    ct_stack_sampler_request_ready(sampler->stack_sampler, pid, tid, reason);
}

static bool open_wall_clock(CtSampler *sampler, GError **error)
{
    const CtStream *timer = sampler->plan->timer;
    sampler->watcher = ct_wait_watcher_new(sampler->plan->stack_size > 0, error);
    if (!sampler->watcher)
        return false;
    sampler->wall_clock = ct_wall_clock_new(
        sampler->parts, &(CtWallClockOptions){ct_stream_period(timer), true, !timer->attr.exclude_kernel,
                                              request_hold, sampler});
    const GArray *list = ct_sample_fds_list(sampler->sample_fds);
    for (guint i = 0; sampler->parts->target->kind != CT_TARGET_COMMAND && i < list->len; i++) {
        pid_t tid = g_array_index(list, CtSampleFd, i).tid;
        bool is_new = i == 0 || tid != g_array_index(list, CtSampleFd, i - 1).tid;
        pid_t pid = is_new ? ct_process_status(tid, "Tgid") : -1;
        if (pid < 0)
            continue;
        ct_wall_clock_add_thread(sampler->wall_clock, pid, tid);
        ct_wait_watcher_add(sampler->watcher, pid, tid);
    }
    return true;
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
    if (plan->switches && !open_wall_clock(sampler, error))
        return NULL;
    if ((ct_stack_sampler_choose_streams(plan, parts->target) || plan->switches) &&
        !(sampler->stack_sampler = ct_stack_sampler_new(plan, sampler->rings, parts->launched, error)))
        return NULL;
    sampler->drain = ct_drain_start(sampler->rings, sampler->sample_fds, parts->ingest,
                                    sampler->stack_sampler, sampler->watcher, error);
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
    g_clear_pointer(&sampler->wall_clock, ct_wall_clock_free);
    g_clear_pointer(&sampler->watcher, ct_wait_watcher_free);
    g_clear_pointer(&sampler->stack_sampler, ct_stack_sampler_free);
    g_clear_pointer(&sampler->sample_fds, ct_sample_fds_free);
    g_clear_pointer(&sampler->rings, ct_rings_free);
    g_array_unref(sampler->cpus);
    g_free(sampler);
}

static void start(void *self)
{
    const CtSampler *sampler = self;
    if (sampler->wall_clock)
        ct_wall_clock_start(sampler->wall_clock);
    ct_sample_fds_start_sampling(sampler->sample_fds);
    if (sampler->watcher)
        ct_wait_watcher_start(sampler->watcher);
}

static void stop(void *self)
{
    const CtSampler *sampler = self;
    ct_sample_fds_stop(sampler->sample_fds);
    if (sampler->stack_sampler)
        ct_stack_sampler_stop(sampler->stack_sampler);
    if (sampler->watcher)
        ct_wait_watcher_stop(sampler->watcher);
    ct_drain_stop(sampler->drain);
}

static bool feed(void *self, uint64_t deadline)
{
    CtSampler *sampler = self;
    const CtSessionParts *parts = sampler->parts;
    if (!sampler->feed)
        sampler->feed =
            ct_feed_new(sampler->plan, parts->target, parts->ingest, sampler->wall_clock, parts->origin);
    for (const CtRecord *record; (record = ct_drain_next(sampler->drain, deadline));)
        if (ct_feed_record(sampler->feed, ct_sample_fds_find(sampler->sample_fds, record->id), record))
            ct_stack_sampler_request(sampler->stack_sampler, record->pid, record->tid);
    return !ct_drain_is_finished(sampler->drain);
}

static void account(void *self, bool last)
{
    const CtSampler *sampler = self;
    const CtSessionParts *parts = sampler->parts;
    if (last && ct_drain_is_finished(sampler->drain))
        ct_sample_loss_add_last(sampler->plan, sampler->rings);
    uint64_t seen_time = ct_sample_loss_update(sampler->plan, sampler->sample_fds, parts->writer, parts->run,
                                               last ? parts->notes : NULL);
    if (last)
        ct_unmeasured_check(parts, seen_time);
    if (last)
        ct_target_note_new_cpus(sampler->cpus, parts->target, parts->notes);
    if (last && sampler->stack_sampler)
        ct_stack_sampler_add_notes(sampler->stack_sampler, parts->notes);
    if (sampler->wall_clock)
        ct_wall_clock_account(sampler->wall_clock, last, ct_wait_watcher_was_refused(sampler->watcher));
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
