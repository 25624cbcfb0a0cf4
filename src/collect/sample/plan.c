#include "collect/sample/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/notes.h"
#include "collect/perf/refusal.h"
#include "collect/perf/registers.h"
#include "events/host/machine.h"
#include "events/host/pmu.h"
#include "events/resolve/spec_list.h"

enum {
    DEFAULT_FREQUENCY = 1000,
    SHORTEST_TIMER_PERIOD = 10000, /* nanoseconds; the kernel lengthens a shorter one and does not say */
    TOP_WORD_SIZE = sizeof(uint64_t),
    BARE_SAMPLE_SIZE = 128,
    GUESSED_RATE = 8000, /* samples a second of an event with a sample-after value */
    SMALLEST_RING = 256 * 1024,
    LARGEST_RING = 4 * 1024 * 1024,
    SWITCHES_SIZE = 1536 * 1024, /* of the records of 20,000 switches */
    FEWEST_SAMPLES_IN_RING = 8,
    COMMON_FIELDS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
};

char *ct_sample_plan_why_no_cycles(void)
{
    if (!ct_pmus_have_core())
        return g_strdup(ct_no_pmu_clause());
    struct perf_event_attr cycles = ct_perf_dummy();
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = PERF_COUNT_HW_CPU_CYCLES;
    cycles.freq = true;
    cycles.sample_freq = 1;
    int failure = ct_perf_try(&cycles, CT_PERF_SELF);
    return failure ? g_strdup_printf("this machine's PMU refuses to sample them (%s)", g_strerror(failure))
                   : NULL;
}

uint64_t ct_sample_plan_highest_frequency(void)
{
    return MIN(ct_perf_max_sample_rate(), CT_NS_PER_SECOND / SHORTEST_TIMER_PERIOD);
}

static uint64_t default_frequency(GPtrArray *notes)
{
    uint64_t most = ct_perf_max_sample_rate();
    if (most < DEFAULT_FREQUENCY)
        ct_notes_add(
            notes, "sampling at %" PRIu64 " Hz, which is all that kernel.perf_event_max_sample_rate allows.",
            most);
    return MIN(most, DEFAULT_FREQUENCY);
}

static void choose_rate(CtStream *stream, const CtSampling *sampling, GPtrArray *notes)
{
    const CtEventSpec *spec = stream->spec;
    bool has_own = spec->period || spec->frequency;
    uint64_t period = has_own ? spec->period : sampling->period;
    uint64_t frequency = has_own ? spec->frequency : sampling->frequency;
    if (!period && !frequency && spec->is_occasional)
        period = 1;
    stream->attr.freq = !period;
    if (period)
        stream->attr.sample_period = period;
    else
        stream->attr.sample_freq = frequency ? frequency : default_frequency(notes);
}

uint64_t ct_stream_period(const CtStream *stream)
{
    if (!stream->attr.freq)
        return stream->attr.sample_period;
    return ct_event_is_timer(&stream->attr) ? CT_NS_PER_SECOND / stream->attr.sample_freq : 0;
}

static bool check_rate(const CtStream *stream, GError **error)
{
    const char *name = stream->spec->name;
    uint64_t rate = stream->attr.sample_freq;
    if (ct_event_is_timer(&stream->attr) && !stream->attr.freq && rate < SHORTEST_TIMER_PERIOD)
        return ct_fail(error, CT_ERROR_USAGE,
                       "cannot sample '%s' every %" PRIu64
                       " ns: its period is in nanoseconds, and the kernel's "
                       "shortest is %d. -c 1000000 samples every millisecond, and EVENT/period=N/ sets one "
                       "event's own.",
                       name, rate, SHORTEST_TIMER_PERIOD);
    uint64_t most = stream->attr.freq ? ct_perf_max_sample_rate() : UINT64_MAX;
    if (rate > most)
        return ct_fail(error, CT_ERROR_UNAVAILABLE,
                       "cannot sample '%s' at %" PRIu64 " Hz: kernel.perf_event_max_sample_rate is %" PRIu64
                       ". Use -F max or a lower rate, or raise the limit with sysctl.",
                       name, rate, most);
    if (ct_event_is_timer(&stream->attr) && ct_stream_period(stream) < SHORTEST_TIMER_PERIOD)
        return ct_fail(error, CT_ERROR_USAGE,
                       "cannot sample '%s' at %" PRIu64 " Hz: the kernel's timer stops at %" PRIu64 " Hz.",
                       name, rate, CT_NS_PER_SECOND / SHORTEST_TIMER_PERIOD);
    return true;
}

static void choose_fields(CtStream *stream, size_t stack_size)
{
    struct perf_event_attr *attr = &stream->attr;
    attr->disabled = attr->sample_id_all = attr->use_clockid = true;
    attr->clockid = CLOCK_MONOTONIC;
    attr->read_format = CT_PERF_READ_TIMES | PERF_FORMAT_LOST;
    attr->sample_type = COMMON_FIELDS | PERF_SAMPLE_IP;
    /* Given this field and a fixed period, the kernel samples every occurrence of a software event. */
    if (attr->freq || attr->sample_period == 1)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    attr->sample_regs_user = ct_registers_mask(ct_registers_native_arch(), stack_size > 0);
    if (attr->sample_regs_user) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = MAX(stack_size, TOP_WORD_SIZE);
    }
    /* The user part goes on beyond the copy, and tells where a precise sample's interrupt came. */
    if (stack_size > 0)
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
}

static bool plan_stream(CtStream *stream, const CtSampling *sampling, GPtrArray *notes, GError **error)
{
    const CtEventSpec *spec = stream->spec;
    if (!spec->can_sample) {
        g_autofree char *why = ct_event_spec_why_not_sampled(spec);
        return ct_fail(error, CT_ERROR_UNAVAILABLE, "%s", why);
    }
    if (spec->note)
        ct_notes_add(notes, "%s", spec->note);
    if (spec->reads_group)
        ct_notes_add(notes, "the S modifier has no effect: each event of a group takes its own samples.");
    stream->attr = spec->attr;
    choose_rate(stream, sampling, notes);
    choose_fields(stream, sampling->stack_size);
    return check_rate(stream, error);
}

static struct perf_event_attr tracker_attr(void)
{
    struct perf_event_attr attr = ct_perf_dummy();
    attr.sample_type = COMMON_FIELDS;
    attr.read_format = CT_PERF_READ_TIMES | PERF_FORMAT_LOST;
    attr.sample_id_all = attr.task = attr.comm = attr.comm_exec = true;
    attr.mmap = attr.mmap2 = attr.build_id = true;
    return attr;
}

static bool plan_wall_clock(CtSamplePlan *plan, GError **error)
{
    for (size_t i = plan->stream_count; i-- > 1;)
        if (ct_event_is_timer(&plan->streams[i].attr) && !plan->streams[i].attr.exclude_user)
            plan->timer = &plan->streams[i];
    plan->switches = &plan->streams[plan->stream_count];
    struct perf_event_attr *attr = &plan->switches->attr;
    *attr = ct_perf_dummy();
    attr->sample_type = COMMON_FIELDS;
    attr->read_format = CT_PERF_READ_TIMES | PERF_FORMAT_LOST;
    attr->sample_id_all = attr->context_switch = true;
    return plan->timer ||
           ct_fail(error, CT_ERROR_USAGE, "--wall needs cpu-clock among the events of each run.");
}

CtSamplePlan *ct_sample_plan_new(GPtrArray *specs, const CtSampling *sampling, GPtrArray *notes,
                                 GError **error)
{
    g_autoptr(CtSamplePlan) plan = g_new0(CtSamplePlan, 1);
    plan->stack_size = sampling->stack_size;
    plan->specs = g_ptr_array_ref(specs);
    plan->asked = *sampling;
    plan->stream_count = 1 + plan->specs->len;
    plan->streams = g_new0(CtStream, plan->stream_count + sampling->wall);
    plan->streams[0].attr = tracker_attr();
    for (size_t i = 1; i < plan->stream_count; i++) {
        plan->streams[i].spec = plan->specs->pdata[i - 1];
        if (!plan_stream(&plan->streams[i], sampling, notes, error))
            return NULL;
    }
    return !sampling->wall || plan_wall_clock(plan, error) ? g_steal_pointer(&plan) : NULL;
}

void ct_sample_plan_free(CtSamplePlan *plan)
{
    g_clear_pointer(&plan->specs, g_ptr_array_unref);
    g_free(plan->streams);
    g_free(plan);
}

bool ct_sample_plan_keep_to_time(CtSamplePlan *plan, GError **error)
{
    if (!plan->asked.has_default_events)
        return true;
    g_autoptr(GPtrArray) specs = ct_event_specs_parse((const char *[]){"cpu-clock", NULL}, error);
    g_autoptr(GPtrArray) notes = ct_notes_new();
    g_autoptr(CtSamplePlan) other = specs ? ct_sample_plan_new(specs, &plan->asked, notes, error) : NULL;
    if (!other)
        return false;
    CtSamplePlan old = *plan;
    *plan = *other;
    *other = old;
    return true;
}

size_t ct_sample_plan_ring_size(const CtSamplePlan *plan)
{
    uint64_t rate = 0;
    for (size_t i = 1; i < plan->stream_count; i++) {
        const struct perf_event_attr *attr = &plan->streams[i].attr;
        if (attr->freq)
            rate += attr->sample_freq;
        else
            rate += ct_event_is_timer(attr) ? CT_NS_PER_SECOND / attr->sample_period + 1 : GUESSED_RATE;
    }
    uint64_t size = rate * (BARE_SAMPLE_SIZE + plan->stack_size); /* a second's worth */
    size += plan->switches ? SWITCHES_SIZE : 0;
    return CLAMP(size, SMALLEST_RING, LARGEST_RING);
}

void ct_sample_plan_fit_ring(CtSamplePlan *plan, size_t ring_size, GPtrArray *notes)
{
    size_t most = ring_size / FEWEST_SAMPLES_IN_RING;
    if (plan->stack_size <= most)
        return;
    ct_notes_add_about(notes, (CtSubject){CT_TOPIC_STACKS},
                       "little memory may be locked, so samples copy %zu bytes of stack and not %zu. "
                       "If stacks are cut short, raise 'ulimit -l' or bind each rank to its cores.",
                       most, plan->stack_size);
    plan->stack_size = most;
    for (size_t i = 1; i < plan->stream_count; i++)
        choose_fields(&plan->streams[i], most);
}
