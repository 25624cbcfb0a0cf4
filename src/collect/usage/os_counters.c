#include "collect/usage/os_counters.h"

#include <math.h>
#include <time.h>

#include "base/clock.h"
#include "collect/perf/perf.h"
#include "collect/usage/usage.h"

enum {
    MILLIONTHS = 1000000,
    /* The interval is at least the time so far over this: ten times the run adds 1,150 readings. */
    READINGS_PER_RUN_LENGTH = 500,
    /* It is also at least this many times the CPU time that a reading takes. */
    INTERVAL_PER_COST = 150,
    COST_SMOOTHING = 4,
};

static const uint64_t SHORTEST_INTERVAL = 10 * CT_NS_PER_MS;
static const uint64_t NOTABLE_TIME = 50 * CT_NS_PER_MS;

static const struct {
    const char *name;
    const char *unit;
    bool is_level;
} KINDS[CT_USAGE_COUNT] = {
    [CT_USAGE_CPU_TIME] = {"os.cpu-use", "CPUs", true},
    [CT_USAGE_RESIDENT] = {"os.resident-memory", "bytes", true},
    [CT_USAGE_FAULTS] = {"os.page-faults", "events"},
    [CT_USAGE_SWITCHES] = {"os.context-switches", "events"},
    [CT_USAGE_READ] = {"os.bytes-read", "bytes"},
    [CT_USAGE_WRITTEN] = {"os.bytes-written", "bytes"},
    [CT_USAGE_KERNEL_TIME] = {"os.kernel-time", "ns"},
    [CT_USAGE_READY_TIME] = {"os.ready-time", "ns"},
};

typedef struct {
    uint64_t time; /* of the run */
    CtUsage usage;
} Reading;

typedef struct {
    CtId id;
    CtEvent event;
    bool has_value;
    int64_t value; /* the total written so far, or the last level */
    uint64_t covered;
} Series;

struct CtOsCounters {
    const CtTarget *target;
    CtWriter *writer;
    Series series[CT_USAGE_COUNT];
    uint64_t start_time;
    Reading written; /* the last that was */
    uint64_t cpu_time;
    bool has_baseline;
    GArray *blind_spans; /* of CtMeasurement: the CPU time in each span whose switches were not seen */

    GMutex reading_lock; /* over the rest of this group */
    CtUsageTree *tree;   /* NULL for CPUs */
    uint64_t origin;     /* 0 until the start */
    uint64_t due;
    uint64_t cost;
    bool is_stopped;

    GAsyncQueue *readings;
    Reading *held; /* taken from the queue, and too late to write yet */
};

static void take_reading(CtOsCounters *counters, uint64_t time)
{
    Reading *reading = g_new(Reading, 1);
    reading->time = time;
    reading->usage = counters->tree ? ct_usage_tree_read(counters->tree, counters->is_stopped)
                                    : ct_usage_of_cpus(counters->target);
    g_async_queue_push(counters->readings, reading);
}

/* A running thread's time is brought up to date on the kernel's tick. Readings are therefore taken halfway
 * between ticks, a whole number of them apart; otherwise a steady load would seem to waver. */
static uint64_t next_reading_time(uint64_t interval)
{
    struct timespec resolution;
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    uint64_t tick = resolution.tv_nsec;
    uint64_t now = ct_perf_now();
    uint64_t last_tick = now - (now - ct_clock_read(CLOCK_MONOTONIC_COARSE)) % tick;
    return last_tick + (interval + tick - 1) / tick * tick + tick / 2;
}

uint64_t ct_os_counters_poll(CtOsCounters *counters)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counters->reading_lock);
    if (!counters->origin || counters->is_stopped)
        return UINT64_MAX;
    uint64_t now = ct_perf_now();
    if (now < counters->due)
        return counters->due;
    uint64_t time = now - counters->origin;
    uint64_t before = ct_clock_read(CLOCK_THREAD_CPUTIME_ID);
    take_reading(counters, time);
    uint64_t cost = ct_clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
    counters->cost = (counters->cost * (COST_SMOOTHING - 1) + cost) / COST_SMOOTHING;
    uint64_t interval =
        MAX((time - counters->start_time) / READINGS_PER_RUN_LENGTH, counters->cost * INTERVAL_PER_COST);
    counters->due = next_reading_time(MAX(interval, SHORTEST_INTERVAL));
    return counters->due;
}

CtOsCounters *ct_os_counters_new(const CtTarget *target, pid_t launched, CtWriter *writer, CtId run)
{
    CtOsCounters *counters = g_new(CtOsCounters, 1);
    *counters = (CtOsCounters){
        .target = target,
        .writer = writer,
        .start_time = (uint64_t)(target->delay * CT_NS_PER_SECOND),
        .blind_spans = g_array_new(false, false, sizeof(CtMeasurement)),
        .tree = target->kind == CT_TARGET_CPUS ? NULL : ct_usage_tree_new(target, launched),
        .readings = g_async_queue_new_full(g_free),
    };
    g_mutex_init(&counters->reading_lock);
    for (int kind = 0; kind < CT_USAGE_COUNT; kind++) {
        Series *series = &counters->series[kind];
        series->event = (CtEvent){.run = run,
                                  .name = KINDS[kind].name,
                                  .encoding = "/proc",
                                  .unit = KINDS[kind].unit,
                                  .scale = kind == CT_USAGE_CPU_TIME ? 1.0 / MILLIONTHS : 1,
                                  .method = CT_METHOD_COUNTED,
                                  .is_level = KINDS[kind].is_level,
                                  .is_background = true};
        series->id = ct_writer_add_event(writer, &series->event);
    }
    return counters;
}

void ct_os_counters_free(CtOsCounters *counters)
{
    g_clear_pointer(&counters->tree, ct_usage_tree_free);
    g_async_queue_unref(counters->readings);
    g_array_unref(counters->blind_spans);
    g_mutex_clear(&counters->reading_lock);
    g_free(counters->held);
    g_free(counters);
}

void ct_os_counters_start(CtOsCounters *counters, uint64_t origin)
{
    g_mutex_lock(&counters->reading_lock);
    counters->origin = origin;
    take_reading(counters, counters->start_time);
    counters->due = next_reading_time(SHORTEST_INTERVAL);
    g_mutex_unlock(&counters->reading_lock);
}

void ct_os_counters_stop(CtOsCounters *counters)
{
    g_mutex_lock(&counters->reading_lock);
    bool was_running = counters->origin && !counters->is_stopped;
    counters->is_stopped = true;
    if (was_running)
        take_reading(counters, UINT64_MAX);
    g_mutex_unlock(&counters->reading_lock);
}

/* Returns what was written. */
static int64_t write_span(CtOsCounters *counters, CtUsageKind kind, const Reading *reading)
{
    Series *series = &counters->series[kind];
    uint64_t span = reading->time - counters->written.time;
    bool is_missing = reading->usage.is_missing[kind];
    int64_t value = reading->usage.values[kind];
    if (kind == CT_USAGE_RESIDENT) {
        /* A program that has exited has no memory left to read, so its last reading stands. */
        if (is_missing && series->covered == 0)
            return 0;
        if (series->covered == 0) /* earlier readings fell within the exec */
            span = reading->time - counters->start_time;
        value = series->value = is_missing ? series->value : value;
    } else {
        bool can_subtract = series->has_value;
        series->has_value |= !is_missing;
        if (is_missing)
            return 0;
        value = MAX(0, value - series->value);
        series->value += value;
        if (!can_subtract)
            return 0;
    }
    series->covered += span;
    int64_t stored = kind == CT_USAGE_CPU_TIME ? llround((double)value * MILLIONTHS / (double)span) : value;
    ct_writer_add_measurement(
        counters->writer,
        &(CtMeasurement){.event = series->id, .time = reading->time, .span = span, .value = stored});
    return value;
}

static void write_reading(CtOsCounters *counters, const Reading *reading, bool last)
{
    int64_t values[CT_USAGE_COUNT];
    for (int kind = 0; kind < CT_USAGE_COUNT; kind++)
        values[kind] = write_span(counters, kind, reading);
    counters->cpu_time += values[CT_USAGE_CPU_TIME];
    int64_t watched = reading->usage.watched_time - counters->written.usage.watched_time;
    CtMeasurement blind = {.event = counters->series[CT_USAGE_SWITCHES].id,
                           .time = reading->time,
                           .span = reading->time - counters->written.time,
                           .value = MAX(values[CT_USAGE_CPU_TIME] - watched, last)};
    if (blind.value > 0)
        g_array_append_val(counters->blind_spans, blind);
    counters->written = *reading;
}

/* They go to the spans in which unseen threads ran, in proportion, rather than making a spike at the end. */
static void write_late_switches(CtOsCounters *counters)
{
    const GArray *spans = counters->blind_spans;
    double blind_time = 0;
    for (guint i = 0; i < spans->len; i++)
        blind_time += (double)g_array_index(spans, CtMeasurement, i).value;
    double time_so_far = 0;
    int64_t given = 0;
    for (guint i = 0; i < spans->len; i++) {
        CtMeasurement share = g_array_index(spans, CtMeasurement, i);
        time_so_far += (double)share.value;
        share.value =
            llround((double)counters->written.usage.late_switches * time_so_far / blind_time) - given;
        given += share.value;
        if (share.value > 0)
            ct_writer_add_measurement(counters->writer, &share);
    }
}

static void set_baseline(CtOsCounters *counters, const Reading *reading)
{
    counters->has_baseline = true;
    counters->written = *reading;
    for (int kind = 0; kind < CT_USAGE_COUNT; kind++) {
        counters->series[kind].has_value = !reading->usage.is_missing[kind];
        counters->series[kind].value = reading->usage.values[kind];
    }
}

/* How long a thread waited for a CPU can be read only while it lives. */
static bool is_mostly_unwatched(const CtOsCounters *counters)
{
    uint64_t unwatched = 0;
    for (guint i = 0; i < counters->blind_spans->len; i++)
        unwatched += g_array_index(counters->blind_spans, CtMeasurement, i).value;
    return unwatched > NOTABLE_TIME && unwatched > counters->cpu_time / 2;
}

void ct_os_counters_write(CtOsCounters *counters, uint64_t until, bool last)
{
    while (counters->held || (counters->held = g_async_queue_try_pop(counters->readings))) {
        Reading *reading = counters->held;
        if (!counters->has_baseline) {
            set_baseline(counters, reading);
        } else if (reading->time < until) {
            write_reading(counters, reading, false);
        } else if (!last) {
            break;
        } else if (reading->time == UINT64_MAX && until > counters->written.time) {
            reading->time = until;
            write_reading(counters, reading, true);
            write_late_switches(counters);
        }
        g_clear_pointer(&counters->held, g_free);
    }
    uint64_t measured = counters->written.time - counters->start_time;
    for (int kind = 0; kind < CT_USAGE_COUNT; kind++) {
        Series *series = &counters->series[kind];
        series->event.coverage = series->covered > 0 ? (double)series->covered / (double)measured : 0;
        if (kind == CT_USAGE_READY_TIME && is_mostly_unwatched(counters))
            series->event.coverage = 0;
        ct_writer_update_event(counters->writer, series->id, &series->event);
    }
}

uint64_t ct_os_counters_cpu_time(const CtOsCounters *counters)
{
    return counters->cpu_time;
}
