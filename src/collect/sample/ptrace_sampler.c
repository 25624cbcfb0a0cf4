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

struct CtFallback {
    const CtSessionParts *parts;
    CtPlan *plan;
    CtStream *stream;
    CtEvent event;
    CtTracer *tracer;
    GAsyncQueue *entries;
    atomic_size_t backlog;
    size_t largest_backlog;
    CtFeed *feed;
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
    CtFallback *fallback = data;
    Entry entry = {0};
    if (original) {
        CtRecord record = *original;
        if (record.kind == CT_RECORD_SAMPLE && fallback->backlog > fallback->largest_backlog) {
            fallback->stream->shed++;
            return;
        }
        if (record.kind == CT_RECORD_MAP)
            ct_ingest_pin(fallback->parts->ingest, &record.mapping);
        entry.record = ct_record_copy(&record, &entry.size);
    }
    fallback->backlog += entry.size;
    g_async_queue_push(fallback->entries, g_memdup2(&entry, sizeof entry));
}

bool ct_fallback_suits(const CtTarget *target, const CtPlan *plan)
{
    const struct perf_event_attr *attr = &plan->streams[1].spec->attr;
    bool is_time = plan->specs->len == 1 && ct_event_is_timer(attr) && !attr->exclude_user;
    return target->kind == CT_TARGET_COMMAND && (plan->asked.has_default_events || is_time);
}

static bool can_serve(const CtSessionParts *parts, const CtPlan *plan, const GError *refusal, GError **error)
{
    bool suits = ct_fallback_suits(parts->target, plan);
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

static void plan_event(CtFallback *fallback, const char *cause)
{
    CtStream *stream = fallback->stream = &fallback->plan->streams[1];
    const CtEventSpec *spec = stream->spec;
    bool has_rate =
        fallback->plan->asked.frequency || fallback->plan->asked.period || spec->period || spec->frequency;
    uint64_t asked = has_rate ? ct_stream_period(stream) : CT_NS_PER_SECOND / CT_FALLBACK_FREQUENCY;
    uint64_t period = MAX(asked, CT_NS_PER_SECOND / HIGHEST_FREQUENCY);
    fallback->event = (CtEvent){.run = fallback->parts->run,
                                .name = spec->name,
                                .encoding = "ptrace",
                                .unit = spec->unit,
                                .scale = spec->scale,
                                .method = CT_METHOD_SAMPLED,
                                .skid = CT_SKID_NEXT,
                                .frequency = MAX(1, CT_NS_PER_SECOND / period),
                                .coverage = 1};
    stream->is_read_held = fallback->plan->stack_size > 0;
    stream->attr.freq = false;
    stream->attr.sample_period = period;
    ct_notes_add(fallback->parts->notes,
                 "time (%s) is sampled with ptrace, at %" PRIu64
                 " Hz%s, and time in the kernel goes to the code "
                 "that entered it. The better sampler, perf_event_open, is refused: %s",
                 spec->name, fallback->event.frequency, period > asked ? " (its highest rate)" : "", cause);
}

CtFallback *ct_fallback_new(const CtSessionParts *parts, CtPlan *plan, const GError *refusal, GError **error)
{
    if (!can_serve(parts, plan, refusal, error) || !ct_plan_keep_to_time(plan, error))
        return NULL;
    CtFallback *fallback = g_new0(CtFallback, 1);
    fallback->parts = parts;
    fallback->plan = plan;
    fallback->largest_backlog = ct_limits_fit_memory(LARGEST_BACKLOG);
    plan->stack_size = plan->asked.stack_size;
    fallback->entries = g_async_queue_new_full(free_entry);
    plan_event(fallback, strstr(refusal->message, ": ") ? strstr(refusal->message, ": ") + strlen(": ")
                                                        : refusal->message);
    fallback->unsampled = ct_unsampled_new(parts, fallback->stream->attr.sample_period);
    fallback->stream->event = ct_writer_add_event(parts->writer, &fallback->event);
    fallback->tracer =
        ct_tracer_new(&(CtTracerOptions){.launched = parts->launched,
                                         .witness = parts->witness,
                                         .period = fallback->stream->attr.sample_period,
                                         .stack_size = MAX(plan->stack_size, sizeof(uint64_t)),
                                         .user_only = fallback->stream->spec->attr.exclude_kernel,
                                         .is_delayed = parts->target->delay > 0,
                                         .emit = hold_record,
                                         .data = fallback},
                      error);
    if (!fallback->tracer)
        g_clear_pointer(&fallback, ct_fallback_free);
    return fallback;
}

void ct_fallback_free(CtFallback *fallback)
{
    g_clear_pointer(&fallback->tracer, ct_tracer_free);
    g_clear_pointer(&fallback->feed, ct_feed_free);
    ct_unsampled_free(fallback->unsampled);
    g_async_queue_unref(fallback->entries);
    g_free(fallback);
}

static void start(void *self)
{
    const CtFallback *fallback = self;
    ct_tracer_start(fallback->tracer);
}

static void stop(void *self)
{
    CtFallback *fallback = self;
    ct_tracer_stop(fallback->tracer);
    fallback->is_stopped = true;
}

static bool feed(void *self, uint64_t deadline)
{
    CtFallback *fallback = self;
    const CtSessionParts *parts = fallback->parts;
    if (!fallback->feed)
        fallback->feed =
            ct_feed_new(fallback->plan, parts->target, parts->ingest,
                        parts->origin + ct_perf_clock_offset()); /* these times have no such offset */
    for (uint64_t now; (now = ct_perf_now()) < deadline;) {
        if (fallback->has_ended && fallback->is_stopped)
            return false;
        Entry *entry = g_async_queue_try_pop(fallback->entries);
        if (!entry) {
            g_usleep(MIN(deadline - now, FEED_INTERVAL) / CT_NS_PER_US);
            continue;
        }
        if (entry->record)
            ct_feed_record(fallback->feed, &(CtTap){.stream = fallback->stream}, entry->record);
        fallback->has_ended = !entry->record;
        fallback->backlog -= entry->size;
        free_entry(entry);
    }
    return true;
}

static void account_for_unsampled(const CtFallback *fallback)
{
    const CtSessionParts *parts = fallback->parts;
    if (!ct_unsampled_matters(fallback->unsampled))
        return;
    const char *refused = ct_tracer_refused(fallback->tracer);
    if (*refused) {
        ct_notes_add(parts->notes,
                     "'%s' has no samples: ptrace cannot sample a program that is setuid, non-dumpable, "
                     "32-bit or under a debugger.",
                     refused);
        ct_writer_mark_partial(parts->writer, parts->run, CT_PARTIAL_PROTECTED);
    }
    if (fallback->stream->spec->attr.exclude_kernel) /* how much of it was in user code is not known */
        ct_writer_mark_partial(parts->writer, parts->run, "threads ended before they could be sampled");
    else
        fallback->stream->samples += ct_unsampled_write(fallback->unsampled, fallback->stream->event);
}

static void account(void *self, bool last)
{
    CtFallback *fallback = self;
    const CtSessionParts *parts = fallback->parts;
    fallback->event.lost = fallback->stream->shed;
    ct_writer_update_event(parts->writer, fallback->stream->event, &fallback->event);
    if (last && fallback->event.lost > 0)
        ct_notes_add(parts->notes,
                     "%s samples were lost, because they came faster than they could be stored. Sample less "
                     "often (-F).",
                     ct_format_number(fallback->event.lost, CT_NUMBERS_GROUPED).text);
    ct_unsampled_update(fallback->unsampled, ct_tracer_charged_time(fallback->tracer));
    if (last)
        account_for_unsampled(fallback);
}

static uint64_t count_samples(void *self)
{
    const CtFallback *fallback = self;
    return fallback->stream->samples;
}

CtSource ct_fallback_source(CtFallback *fallback)
{
    return (CtSource){fallback, start, stop, feed, account, count_samples};
}
