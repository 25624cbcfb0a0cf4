#include "collect/sample/ptrace_sampler.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/number.h"
#include "collect/os/limits.h"
#include "collect/ptrace/tracer.h"
#include "collect/sample/feed.h"
#include "collect/session/unmeasured.h"

enum {
    LARGEST_BACKLOG = 192 * 1024 * 1024,
    HIGHEST_FREQUENCY = 2000,
};

/* How long records gather before they are fed. Waking for each one would cost as much as taking it. */
static const uint64_t FEED_INTERVAL = 20 * CT_NS_PER_MS;

typedef struct {
    CtRecord *record; /* NULL at the end */
    size_t size;
} Entry;

struct CtPtraceSampler {
    const CtSessionParts *parts;
    CtSamplePlan *plan;
    CtStream *stream;
    CtEvent event;
    CtTracer *tracer;
    GAsyncQueue *entries;
    atomic_size_t backlog;
    size_t largest_backlog;
    CtFeed *feed;
    CtWallClock *wall_clock; /* or NULL */
    CtUnsampled *unsampled;
    bool has_ended;
    atomic_bool is_stopped;
};

static void free_entry(void *entry)
{
    g_free(((Entry *)entry)->record);
    g_free(entry);
}

static void hold_record(const CtRecord *original, void *data)
{
    CtPtraceSampler *ptrace_sampler = data;
    Entry entry = {0};
    if (original) {
        CtRecord record = *original;
        if (record.kind == CT_RECORD_SAMPLE && ptrace_sampler->backlog > ptrace_sampler->largest_backlog) {
            ptrace_sampler->stream->shed++;
            return;
        }
        if (record.kind == CT_RECORD_MAP)
            ct_ingest_pin(ptrace_sampler->parts->ingest, &record.mapping);
        entry.record = ct_record_copy(&record, &entry.size);
    }
    ptrace_sampler->backlog += entry.size;
    g_async_queue_push(ptrace_sampler->entries, g_memdup2(&entry, sizeof entry));
}

bool ct_ptrace_sampler_suits(const CtTarget *target, const CtSamplePlan *plan)
{
    const struct perf_event_attr *attr = &plan->streams[1].spec->attr;
    bool is_time = plan->specs->len == 1 && ct_event_is_timer(attr) && !attr->exclude_user;
    return target->kind == CT_TARGET_COMMAND && (plan->asked.has_default_events || is_time);
}

static bool can_serve(const CtSessionParts *parts, const CtSamplePlan *plan, const GError *refusal,
                      GError **error)
{
    bool suits = ct_ptrace_sampler_suits(parts->target, plan);
    g_autofree char *obstacle = suits ? ct_tracer_obstacle() : NULL;
    if (suits && !obstacle)
        return true;
    if (obstacle)
        return ct_fail(error, refusal->code, "%s Sampling with ptrace instead fails too: %s.",
                       refusal->message, obstacle);
    struct perf_event_attr dummy = ct_perf_dummy();
    return ct_fail(
        error, refusal->code, "%s%s", refusal->message,
        ct_perf_try(&dummy, CT_PERF_SELF) == 0
            ? ""
            : " Without it, only the time of a command that clocktick starts can be sampled: leave "
              "out -e, -p, -t, -a and -C.");
}

static void plan_event(CtPtraceSampler *ptrace_sampler, const char *cause)
{
    CtStream *stream = ptrace_sampler->stream = &ptrace_sampler->plan->streams[1];
    const CtEventSpec *spec = stream->spec;
    bool has_rate = ptrace_sampler->plan->asked.frequency || ptrace_sampler->plan->asked.period ||
                    spec->period || spec->frequency;
    uint64_t usual = ptrace_sampler->plan->asked.wall ? CT_PTRACE_WALL_FREQUENCY : CT_PTRACE_FREQUENCY;
    uint64_t asked = has_rate ? ct_stream_period(stream) : CT_NS_PER_SECOND / usual;
    uint64_t period = MAX(asked, CT_NS_PER_SECOND / HIGHEST_FREQUENCY);
    ptrace_sampler->event = (CtEvent){.run = ptrace_sampler->parts->run,
                                      .name = spec->name,
                                      .encoding = "ptrace",
                                      .unit = spec->unit,
                                      .scale = spec->scale,
                                      .method = CT_METHOD_SAMPLED,
                                      .skid = CT_SKID_NEXT,
                                      .frequency = MAX(1, CT_NS_PER_SECOND / period),
                                      .coverage = 1};
    stream->is_read_held = ptrace_sampler->plan->stack_size > 0;
    stream->attr.freq = false;
    stream->attr.sample_period = period;
    ct_notes_add(
        ptrace_sampler->parts->notes,
        "time (%s) is sampled with ptrace, at %" PRIu64 " Hz%s, and time in the kernel goes to the code "
        "that entered it. The better sampler, perf_event_open, is refused: %s",
        spec->name, ptrace_sampler->event.frequency, period > asked ? " (its highest rate)" : "", cause);
}

CtPtraceSampler *ct_ptrace_sampler_new(const CtSessionParts *parts, CtSamplePlan *plan, const GError *refusal,
                                       GError **error)
{
    if (!can_serve(parts, plan, refusal, error) || !ct_sample_plan_keep_to_time(plan, error))
        return NULL;
    CtPtraceSampler *ptrace_sampler = g_new0(CtPtraceSampler, 1);
    ptrace_sampler->parts = parts;
    ptrace_sampler->plan = plan;
    ptrace_sampler->largest_backlog = ct_limits_fit_memory(LARGEST_BACKLOG);
    plan->stack_size = plan->asked.stack_size;
    ptrace_sampler->entries = g_async_queue_new_full(free_entry);
    plan_event(ptrace_sampler, strstr(refusal->message, ": ") ? strstr(refusal->message, ": ") + strlen(": ")
                                                              : refusal->message);
    ptrace_sampler->unsampled = ct_unsampled_new(parts, ptrace_sampler->stream->attr.sample_period);
    ptrace_sampler->stream->event = ct_writer_add_event(parts->writer, &ptrace_sampler->event);
    if (plan->asked.wall)
        ptrace_sampler->wall_clock = ct_wall_clock_new(
            parts, &(CtWallClockOptions){ptrace_sampler->stream->attr.sample_period, .sees_kernel = true});
    ptrace_sampler->tracer =
        ct_tracer_new(&(CtTracerOptions){.launched = parts->launched,
                                         .signal_probe = parts->signal_probe,
                                         .period = ptrace_sampler->stream->attr.sample_period,
                                         .stack_size = MAX(plan->stack_size, sizeof(uint64_t)),
                                         .user_only = ptrace_sampler->stream->spec->attr.exclude_kernel,
                                         .is_delayed = parts->target->delay > 0,
                                         .wall = plan->asked.wall,
                                         .emit = hold_record,
                                         .data = ptrace_sampler},
                      error);
    if (!ptrace_sampler->tracer)
        g_clear_pointer(&ptrace_sampler, ct_ptrace_sampler_free);
    return ptrace_sampler;
}

void ct_ptrace_sampler_free(CtPtraceSampler *ptrace_sampler)
{
    g_clear_pointer(&ptrace_sampler->tracer, ct_tracer_free);
    g_clear_pointer(&ptrace_sampler->feed, ct_feed_free);
    g_clear_pointer(&ptrace_sampler->wall_clock, ct_wall_clock_free);
    ct_unsampled_free(ptrace_sampler->unsampled);
    g_async_queue_unref(ptrace_sampler->entries);
    g_free(ptrace_sampler);
}

static void start(void *self)
{
    const CtPtraceSampler *ptrace_sampler = self;
    if (ptrace_sampler->wall_clock)
        ct_wall_clock_start(ptrace_sampler->wall_clock);
    ct_tracer_start(ptrace_sampler->tracer);
}

static void stop(void *self)
{
    CtPtraceSampler *ptrace_sampler = self;
    ct_tracer_stop(ptrace_sampler->tracer);
    ptrace_sampler->is_stopped = true;
}

static bool feed(void *self, uint64_t deadline)
{
    CtPtraceSampler *ptrace_sampler = self;
    const CtSessionParts *parts = ptrace_sampler->parts;
    if (!ptrace_sampler->feed)
        ptrace_sampler->feed =
            ct_feed_new(ptrace_sampler->plan, parts->target, parts->ingest, ptrace_sampler->wall_clock,
                        parts->origin + ct_perf_clock_offset()); /* these times have no such offset */
    for (uint64_t now; (now = ct_perf_now()) < deadline;) {
        if (ptrace_sampler->has_ended && ptrace_sampler->is_stopped)
            return false;
        Entry *entry = g_async_queue_try_pop(ptrace_sampler->entries);
        if (!entry) {
            g_usleep(MIN(deadline - now, FEED_INTERVAL) / CT_NS_PER_US);
            continue;
        }
        if (entry->record)
            ct_feed_record(ptrace_sampler->feed, &(CtSampleFd){.stream = ptrace_sampler->stream},
                           entry->record);
        ptrace_sampler->has_ended = !entry->record;
        ptrace_sampler->backlog -= entry->size;
        free_entry(entry);
    }
    return true;
}

static void account_for_unsampled(const CtPtraceSampler *ptrace_sampler)
{
    const CtSessionParts *parts = ptrace_sampler->parts;
    if (!ct_unsampled_matters(ptrace_sampler->unsampled))
        return;
    const char *refused = ct_tracer_refused(ptrace_sampler->tracer);
    if (*refused) {
        ct_notes_add(parts->notes,
                     "'%s' has no samples: ptrace cannot sample a program that is setuid, non-dumpable, "
                     "32-bit or under a debugger.",
                     refused);
        ct_writer_mark_partial(parts->writer, parts->run, CT_PARTIAL_PROTECTED);
    }
    if (ptrace_sampler->stream->spec->attr.exclude_kernel) /* how much of it was in user code is not known */
        ct_writer_mark_partial(parts->writer, parts->run, "threads ended before they could be sampled");
    else
        ptrace_sampler->stream->samples +=
            ct_unsampled_write(ptrace_sampler->unsampled, ptrace_sampler->stream->event,
                               ptrace_sampler->wall_clock ? CT_STATE_RUNNING : CT_STATE_NONE);
}

static void account(void *self, bool last)
{
    CtPtraceSampler *ptrace_sampler = self;
    const CtSessionParts *parts = ptrace_sampler->parts;
    ptrace_sampler->event.lost = ptrace_sampler->stream->shed;
    ct_writer_update_event(parts->writer, ptrace_sampler->stream->event, &ptrace_sampler->event);
    if (last && ptrace_sampler->event.lost > 0)
        ct_notes_add(parts->notes,
                     "%s samples were lost, because they came faster than they could be stored. Sample less "
                     "often (-F).",
                     ct_format_number(ptrace_sampler->event.lost, CT_NUMBERS_GROUPED).text);
    ct_unsampled_update(ptrace_sampler->unsampled, ct_tracer_charged_time(ptrace_sampler->tracer));
    if (last)
        account_for_unsampled(ptrace_sampler);
    if (ptrace_sampler->wall_clock)
        ct_wall_clock_account(ptrace_sampler->wall_clock, last,
                              ct_tracer_was_refused_waits(ptrace_sampler->tracer));
}

static uint64_t count_samples(void *self)
{
    const CtPtraceSampler *ptrace_sampler = self;
    return ptrace_sampler->stream->samples;
}

CtSource ct_ptrace_sampler_source(CtPtraceSampler *ptrace_sampler)
{
    return (CtSource){ptrace_sampler, start, stop, feed, account, count_samples};
}
