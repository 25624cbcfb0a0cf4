#include "collect/sample/sample_loss.h"

#include "base/notes.h"
#include "base/number.h"
#include "collect/perf/coverage.h"

enum {
    MOST_SAMPLE_FDS_READ_EACH_SECOND = 1024, /* reading one interrupts the CPU that it is running on */
    FAST_TIMER_PERIOD = 100000,              /* nanoseconds; under this, a sample can outlast the period */
    FEWEST_TO_JUDGE = 100,                   /* expected samples */
};

static const double FULL_COVERAGE = 0.995; /* descriptors are read one after another, which blurs the ratio */
static const double FAST_DELIVERY = 0.9;   /* the least share of the expected samples that is no surprise */
static const double SLOW_DELIVERY = 0.7;

typedef struct {
    CtPerfReading total;
    pid_t tid;
    uint64_t thread_enabled;
    uint64_t present; /* how long the threads ran on the CPUs of its descriptors */
    bool is_system_wide;
    bool is_evicted;
} Sum;

/* A thread's descriptors are all enabled whenever it runs, and each is running while it is on that
 * descriptor's CPU. So the time enabled counts once for a thread, and the times running add up. `present` is
 * the time on this CPU, which its tracker sets for the descriptors that follow. */
static void add_reading(Sum *sum, const CtSampleFd *sample_fd, uint64_t *present)
{
    CtPerfReading reading;
    sum->is_evicted |= !ct_perf_read(sample_fd->fd, &reading);
    if (!sample_fd->stream->spec)
        *present = reading.running - MIN(sample_fd->head_start, reading.running);
    sum->present += *present;
    sum->is_system_wide = sample_fd->tid == CT_ANY_THREAD;
    if (sum->is_system_wide || sample_fd->tid != sum->tid)
        sum->thread_enabled = 0;
    sum->tid = sample_fd->tid;
    if (reading.enabled > sum->thread_enabled) {
        sum->total.enabled += reading.enabled - sum->thread_enabled;
        sum->thread_enabled = reading.enabled;
    }
    sum->total.count += reading.count;
    sum->total.running += reading.running;
    sum->total.lost += reading.lost;
}

/* A core type's event could run only for the part of the time that its threads spent on such cores. */
static double coverage_of(const CtSamplePlan *plan, const Sum *sums, size_t index)
{
    const Sum *sum = &sums[index];
    double possible = sum->total.enabled;
    if (plan->streams[index].spec->cpus && !sum->is_system_wide && sums[0].present > 0)
        possible *= (double)sum->present / sums[0].present;
    if (possible == 0)
        return sum->is_evicted ? 0 : 1;
    double coverage = sum->total.running / possible;
    return coverage >= FULL_COVERAGE ? 1 : coverage;
}

/* The kernel's count for each event is the better one: a ring blames whichever event writes to it next. */
static uint64_t lost_of(const CtStream *stream, const Sum *sum)
{
    bool was_read = (stream->attr.read_format & PERF_FORMAT_LOST) && sum->tid != 0;
    return (was_read ? sum->total.lost : stream->lost) + stream->dropped + stream->shed;
}

/* Some PMUs accept precise_ip and ignore it, so for hardware the samples have the last word. */
static CtSkid skid_of(const CtStream *stream)
{
    const CtEventSpec *spec = stream->spec;
    if (!spec->is_core || stream->samples == 0)
        return spec->skid;
    if (stream->exact_samples == stream->samples)
        return CT_SKID_NONE;
    return spec->skid == CT_SKID_NONE ? CT_SKID_WINDOW : spec->skid;
}

static CtEvent describe(const CtStream *stream, CtId run)
{
    const CtEventSpec *spec = stream->spec;
    return (CtEvent){
        .run = run,
        .name = spec->name,
        .encoding = spec->encoding,
        .unit = spec->unit,
        .scale = spec->scale,
        .method = CT_METHOD_SAMPLED,
        .skid = skid_of(stream),
        .period = ct_stream_period(stream),
        .frequency = stream->attr.freq ? stream->attr.sample_freq : 0,
        .coverage = 1,
        .throttled = stream->throttled,
    };
}

void ct_sample_loss_add_events(CtSamplePlan *plan, CtWriter *writer, CtId run)
{
    for (size_t i = 1; i < plan->stream_count; i++) {
        CtEvent event = describe(&plan->streams[i], run);
        plan->streams[i].event = ct_writer_add_event(writer, &event);
    }
}

/* Since Linux 6.0 each event counts its own. Before, the first takes the blame for its ring. */
void ct_sample_loss_add_last(CtSamplePlan *plan, const CtRings *rings)
{
    for (guint i = 0; i < rings->cpus->len && !(plan->streams[0].attr.read_format & PERF_FORMAT_LOST); i++) {
        const CtCpuRings *cpu = &g_array_index(rings->cpus, CtCpuRings, i);
        plan->streams[0].lost += ct_ring_take_last_losses(cpu->tracking);
        if (cpu->samples && plan->stream_count > 1)
            plan->streams[1].lost += ct_ring_take_last_losses(cpu->samples);
    }
}

static CtNumberText grouped(double value)
{
    return ct_format_number(value, CT_NUMBERS_GROUPED);
}

/* A timer whose sample takes longer than its period skips beats, and the kernel says nothing. The time that
 * it counted tells how many samples there should have been. */
static void note_shortfall(const CtStream *stream, const CtEvent *event, const Sum *sum, GPtrArray *notes)
{
    if (!ct_event_is_timer(&stream->attr) || event->throttled > 0)
        return;
    double expected = (double)sum->total.running / event->period;
    double share = (stream->samples + stream->thinned) / expected;
    double explained = share + event->lost / expected;
    bool is_partial = stream->attr.exclude_kernel || stream->attr.exclude_user;
    if (expected < FEWEST_TO_JUDGE)
        return;
    if (event->period < FAST_TIMER_PERIOD && explained < FAST_DELIVERY)
        ct_notes_add_about(
            notes, (CtSubject){.events = event->name},
            "'%s' delivered only %.0f%% of the samples asked for: the timer cannot keep up with this "
            "rate%s. Totals are too low and shares may be skewed; use -F 10000 or less.",
            event->name, 100 * share, is_partial ? ", or the rest fell in code that is left out" : "");
    else if (explained < SLOW_DELIVERY && !is_partial && stream->attr.enable_on_exec)
        ct_notes_add_about(
            notes, (CtSubject){.events = event->name},
            "the samples of '%s' stand for only %.0f%% of the CPU time. A thread's first comes after a "
            "whole period, so short ones are missed (raise -F); a busy hypervisor also takes some.",
            event->name, 100 * share);
}

static void note_losses(const CtStream *stream, const CtEvent *event, GPtrArray *notes)
{
    if (event->lost > 0)
        ct_notes_add_about(
            notes, (CtSubject){.events = event->name},
            "%s samples of '%s' (%.1f%%) were lost, because they came faster than they could be taken "
            "and stored. Sample less often (-F, -c)%s%s.",
            grouped(event->lost).text, event->name, 100.0 * event->lost / (event->lost + stream->samples),
            stream->attr.sample_stack_user > sizeof(uint64_t) ? ", or copy less with --stack-size" : "",
            stream->lost > 0 ? ", or allow larger buffers with 'ulimit -l'" : "");
    if (stream->thinned > 0)
        ct_notes_add_about(
            notes, (CtSubject){.events = event->name},
            "unwinding fell behind, so %s samples of '%s' were left out at random, and others weigh more.",
            grouped(stream->thinned).text, event->name);
    if (event->throttled > 0)
        ct_notes_add_about(
            notes, (CtSubject){.events = event->name},
            "the kernel throttled '%s' %s times, at kernel.perf_event_max_sample_rate (%s a second), so "
            "its totals are too low. Sample less often (-F, -c).",
            event->name, grouped(event->throttled).text, grouped(ct_perf_max_sample_rate()).text);
}

uint64_t ct_sample_loss_update(const CtSamplePlan *plan, const CtSampleFds *sample_fds, CtWriter *writer,
                               CtId run, GPtrArray *notes)
{
    g_autofree Sum *sums = g_new0(Sum, ct_sample_plan_open_count(plan));
    const GArray *list = ct_sample_fds_list(sample_fds);
    uint64_t present = 0;
    for (guint i = 0; (notes || list->len <= MOST_SAMPLE_FDS_READ_EACH_SECOND) && i < list->len; i++) {
        const CtSampleFd *sample_fd = &g_array_index(list, CtSampleFd, i);
        add_reading(&sums[sample_fd->stream - plan->streams], sample_fd, &present);
    }
    g_auto(CtCoverage) coverage = ct_coverage_start();
    for (size_t i = 1; i < plan->stream_count; i++) {
        const CtStream *stream = &plan->streams[i];
        CtEvent event = describe(stream, run);
        event.lost = lost_of(stream, &sums[i]);
        /* Only hardware counters are scarce. */
        if (stream->spec->is_core || stream->spec->group)
            event.coverage = coverage_of(plan, sums, i);
        if (notes) {
            ct_coverage_add(&coverage, stream->spec, sums[i].total.count == 0, &event);
            note_losses(stream, &event, notes);
            note_shortfall(stream, &event, &sums[i], notes);
        }
        ct_writer_update_event(writer, stream->event, &event);
    }
    if (notes)
        ct_coverage_add_notes(&coverage, notes);
    uint64_t untracked = lost_of(&plan->streams[0], &sums[0]);
    if (notes && untracked > 0)
        ct_notes_add(
            notes,
            "%s records of new processes and mappings were lost, so some samples may have no name or "
            "a wrong one. Allow larger buffers with 'ulimit -l'.",
            grouped(untracked).text);
    uint64_t unswitched = plan->switches ? lost_of(plan->switches, &sums[plan->stream_count]) : 0;
    if (notes && unswitched > 0)
        ct_notes_add_about(
            notes, (CtSubject){.events = CT_WALL_CLOCK},
            "%s records of switches between threads were lost, so some wall-clock time has the "
            "wrong state. Allow larger buffers with 'ulimit -l'.",
            grouped(unswitched).text);
    return sums[0].total.running;
}
