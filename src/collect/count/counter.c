#include "collect/count/counter.h"

#include <math.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/futex.h"
#include "base/notes.h"
#include "base/number.h"
#include "base/thread.h"
#include "collect/count/readings.h"
#include "collect/os/cpus.h"
#include "collect/os/process.h"
#include "collect/perf/coverage.h"
#include "collect/session/unmeasured.h"

/* About what it adds to the run, for a marker to wait while the counters are read. */
static const uint64_t WAIT_TIME = 10 * CT_NS_PER_US;
static const double NOTABLE_SHARE = 0.01;

typedef struct {
    CtId event;
    bool is_open;
} Account;

struct CtCounter {
    const CtSessionParts *parts;
    CtCounterOptions options;
    CtCounterFds *counter_fds;
    GArray *cpus; /* at the start */
    GThread *thread;
    GArray *committed_times;
    guint times_written;
    Account *accounts;        /* for each spec */
    CtMarkerChannel *channel; /* or NULL */
    uint32_t *wakeups;        /* the futex on which the thread sleeps: the markers', or the next */
    uint32_t own_wakeups;

    GMutex lock; /* over the rest */
    GCond changed;
    CtRegionCounts *regions; /* or NULL */
    CtReadings *readings;
    GArray *times;
    GArray *pending; /* of CtMeasurement */
    bool is_stopped;
    bool is_finished;
    uint64_t stop_time;
};

static const CtEventSpec *spec_at(const CtCounter *counter, guint index)
{
    return counter->options.specs->pdata[index];
}

static uint64_t run_time(const CtCounter *counter)
{
    return ct_perf_now() - counter->parts->origin;
}

static void wait_until(CtCounter *counter, uint64_t deadline)
{
    g_cond_wait_until(&counter->changed, &counter->lock, (int64_t)(deadline / CT_NS_PER_US) + 1);
}

static void read_counter_fds(CtCounter *counter, uint64_t time)
{
    time = MAX(time, g_array_index(counter->times, uint64_t, counter->times->len - 1) + 1);
    g_array_append_val(counter->times, time);
    ct_readings_take(counter->readings, time, counter->pending);
}

/* Returns when the next reading is due, on ct_perf_now's clock, or 0 if none will be. */
static uint64_t read_if_due(CtCounter *counter, uint64_t due)
{
    uint64_t interval = counter->options.interval;
    if (counter->times->len == 0 || interval == 0)
        return 0;
    uint64_t start = counter->parts->origin + g_array_index(counter->times, uint64_t, 0);
    due = due ?: start + interval;
    if (ct_perf_now() < due)
        return due;
    read_counter_fds(counter, run_time(counter));
    g_cond_broadcast(&counter->changed);
    return start + ((ct_perf_now() - start) / interval + 1) * interval;
}

static void wake_thread(CtCounter *counter)
{
    g_atomic_int_inc(counter->wakeups);
    ct_futex_wake(counter->wakeups);
}

static void *run(void *data)
{
    CtCounter *counter = data;
    g_mutex_lock(&counter->lock);
    for (uint64_t due = 0; !counter->is_stopped;) {
        uint32_t wakeups = g_atomic_int_get(counter->wakeups);
        ct_readings_serve_markers(counter->readings);
        due = read_if_due(counter, due);
        g_mutex_unlock(&counter->lock);
        ct_futex_wait(counter->wakeups, wakeups, due);
        g_mutex_lock(&counter->lock);
    }
    ct_readings_serve_markers(counter->readings);
    if (counter->times->len > 0)
        read_counter_fds(counter, counter->stop_time);
    counter->is_finished = true;
    g_cond_broadcast(&counter->changed);
    g_mutex_unlock(&counter->lock);
    return NULL;
}

/* Of all the core types or boxes that serve the event. */
static double coverage_of(const CtCounter *counter, const char *name)
{
    uint64_t enabled = 0, running = 0;
    bool is_open = false;
    for (guint i = 0; i < counter->options.specs->len; i++) {
        if (!g_str_equal(spec_at(counter, i)->name, name) || !counter->readings)
            continue;
        const CtSpecTotals *totals = ct_readings_totals(counter->readings, i);
        if (totals->is_evicted)
            return 0;
        is_open |= counter->accounts[i].is_open;
        enabled += totals->enabled;
        running += totals->running;
    }
    return enabled > 0 ? MIN((double)running / enabled, 1) : is_open;
}

static CtEvent describe(const CtCounter *counter, guint index)
{
    const CtEventSpec *spec = spec_at(counter, index);
    double coverage = coverage_of(counter, spec->name);
    return (CtEvent){
        .run = counter->parts->run,
        .name = spec->name,
        .encoding = spec->encoding,
        .unit = spec->unit,
        .scale = spec->scale,
        .method = coverage > 0 && coverage < 1 ? CT_METHOD_SCALED : CT_METHOD_COUNTED,
        .coverage = coverage,
    };
}

static CtId thread_of(const CtSessionParts *parts, pid_t tid)
{
    if (tid == CT_ANY_THREAD || parts->target->kind == CT_TARGET_COMMAND)
        return 0;
    pid_t pid = ct_process_status(tid, "Tgid");
    CtProcess thread;
    if (pid < 0 || !ct_process_find(tid, &thread))
        return 0;
    ct_ingest_rename(parts->ingest, pid, tid, thread.name);
    return ct_ingest_thread(parts->ingest, pid, tid);
}

static void add_events(CtCounter *counter)
{
    const GArray *counter_fds = ct_counter_fds_list(counter->counter_fds);
    counter->accounts = g_new0(Account, counter->options.specs->len);
    g_autofree CtMeasurement *places = g_new(CtMeasurement, counter_fds->len);
    for (guint i = 0; i < counter->options.specs->len; i++) {
        CtEvent event = describe(counter, i);
        counter->accounts[i].event = ct_writer_add_event(counter->parts->writer, &event);
        if (spec_at(counter, i)->is_uncore && counter->parts->target->kind != CT_TARGET_CPUS)
            ct_notes_add(counter->parts->notes, "uncore events count whatever their socket does, for other "
                                                "programs too.");
    }
    for (guint i = 0; i < counter_fds->len; i++) {
        const CtCounterFd *counter_fd = &g_array_index(counter_fds, CtCounterFd, i);
        int cpu = counter_fd->scope.cpu;
        counter->accounts[counter_fd->spec].is_open = true;
        places[i] = (CtMeasurement){
            .event = counter->accounts[counter_fd->spec].event,
            .thread = thread_of(counter->parts, counter_fd->scope.tid),
            .cpu = spec_at(counter, counter_fd->spec)->is_uncore ? 0 : cpu + 1,
            .socket = cpu == CT_ANY_CPU ? 0 : ct_cpu_socket(cpu) + 1,
        };
    }
    counter->readings = ct_readings_new(counter->options.specs, counter->counter_fds, places,
                                        counter->channel, counter->regions);
}

static bool follow_markers(CtCounter *counter, GError **error)
{
    const CtCounterOptions *options = &counter->options;
    for (guint i = 0; options->by_region && i < options->specs->len; i++)
        if (spec_at(counter, i)->cpus && !spec_at(counter, i)->is_uncore)
            return ct_fail(error, CT_ERROR_UNAVAILABLE,
                           "%s exists on only some of the CPUs, so it cannot be counted by region. Sample it "
                           "with 'clocktick record'.",
                           spec_at(counter, i)->name);
    counter->channel = ct_run_markers_channel(counter->parts->markers);
    counter->wakeups =
        counter->channel ? &ct_marker_channel_header(counter->channel)->requests : &counter->own_wakeups;
    if (!counter->channel)
        return true;
    ct_marker_channel_ask(counter->channel,
                          CT_MARKERS_WAIT_AT_PAUSES | (options->by_region ? CT_MARKERS_WAIT_AT_REGIONS : 0));
    if (!options->is_beside_sampler)
        counter->regions = ct_region_counts_new(options->by_region ? options->specs : NULL);
    return true;
}

CtCounter *ct_counter_new(CtSession *session, const CtCounterOptions *options, GError **error)
{
    const CtSessionParts *parts = ct_session_parts(session);
    g_autoptr(CtCounter) counter = g_new(CtCounter, 1);
    *counter = (CtCounter){
        .parts = parts,
        .options = *options,
        .cpus = ct_cpus_usable(),
        .committed_times = g_array_new(false, false, sizeof(uint64_t)),
        .times = g_array_new(false, false, sizeof(uint64_t)),
        .pending = g_array_new(false, false, sizeof(CtMeasurement)),
    };
    g_mutex_init(&counter->lock);
    g_cond_init(&counter->changed);
    counter->counter_fds =
        ct_counter_fds_open(options->specs, parts->target, parts->launched, options->per_cpu,
                            !options->is_beside_sampler, parts->notes, error);
    if (!counter->counter_fds || !follow_markers(counter, error))
        return NULL;
    if (!options->is_beside_sampler && ct_target_note_protected(parts->target, parts->notes))
        ct_writer_mark_partial(parts->writer, parts->run, CT_PARTIAL_PROTECTED);
    add_events(counter);
    counter->thread = ct_thread_new("clocktick-count", run, counter, error);
    return counter->thread ? g_steal_pointer(&counter) : NULL;
}

static void end_reading(CtCounter *counter)
{
    g_mutex_lock(&counter->lock);
    counter->is_stopped = true;
    counter->stop_time = run_time(counter);
    g_mutex_unlock(&counter->lock);
    if (counter->thread)
        wake_thread(counter);
}

void ct_counter_free(CtCounter *counter)
{
    end_reading(counter);
    g_clear_pointer(&counter->thread, g_thread_join);
    g_clear_pointer(&counter->readings, ct_readings_free);
    g_clear_pointer(&counter->regions, ct_region_counts_free);
    g_clear_pointer(&counter->counter_fds, ct_counter_fds_free);
    g_array_unref(counter->committed_times);
    g_array_unref(counter->times);
    g_array_unref(counter->cpus);
    g_array_unref(counter->pending);
    g_free(counter->accounts);
    g_mutex_clear(&counter->lock);
    g_cond_clear(&counter->changed);
    g_free(counter);
}

static void start(void *self)
{
    CtCounter *counter = self;
    g_mutex_lock(&counter->lock);
    uint64_t now = run_time(counter);
    ct_readings_start(counter->readings, now);
    ct_counter_fds_start(counter->counter_fds);
    g_array_append_val(counter->times, now);
    g_mutex_unlock(&counter->lock);
    wake_thread(counter);
}

static void stop(void *self)
{
    CtCounter *counter = self;
    ct_counter_fds_stop(counter->counter_fds);
    end_reading(counter);
}

static bool feed(void *self, uint64_t deadline)
{
    CtCounter *counter = self;
    g_mutex_lock(&counter->lock);
    while (!counter->is_finished && ct_perf_now() < deadline)
        wait_until(counter, deadline);
    g_autoptr(GArray) readings = counter->pending;
    counter->pending = g_array_new(false, false, sizeof(CtMeasurement));
    counter->times_written = counter->times->len;
    bool goes_on = !counter->is_finished;
    g_mutex_unlock(&counter->lock);
    for (guint i = 0; i < readings->len; i++) {
        CtMeasurement *reading = &g_array_index(readings, CtMeasurement, i);
        reading->region = ct_marker_channel_name(counter->channel, counter->parts->writer, reading->region);
        ct_writer_add_measurement(counter->parts->writer, reading);
    }
    return goes_on;
}

/* Only a descriptor that follows its threads to any CPU is enabled for all of their time. */
static void check_time_seen(const CtCounter *counter)
{
    const GArray *counter_fds = ct_counter_fds_list(counter->counter_fds);
    for (guint i = 0; i < counter_fds->len; i++) {
        const CtCounterFd *counter_fd = &g_array_index(counter_fds, CtCounterFd, i);
        CtPerfReading reading;
        if (counter_fd->scope.cpu == CT_ANY_CPU && ct_counter_fd_read(counter_fd, &reading)) {
            ct_unmeasured_check(counter->parts, reading.enabled);
            return;
        }
    }
}

static void note_markers(const CtCounter *counter)
{
    GPtrArray *notes = counter->parts->notes;
    uint64_t waits = ct_readings_waits(counter->readings);
    if ((double)(waits * WAIT_TIME) > NOTABLE_SHARE * (double)counter->parts->commit_time)
        ct_notes_add(
            notes,
            "%s markers each waited for the counters to be read, which adds some microseconds to the "
            "time around them. 'clocktick record' costs a marker far less.",
            ct_format_number((double)waits, CT_NUMBERS_GROUPED).text);
    if (!counter->regions)
        return;
    ct_region_counts_add_notes(counter->regions, notes);
    if (!counter->options.by_region && ct_run_markers_saw_regions(counter->parts->markers))
        ct_notes_add(notes, "The program marks regions, which 'clocktick stat --by region' counts apart.");
}

static void account(void *self, bool last)
{
    CtCounter *counter = self;
    guint count = counter->options.specs->len;
    g_autofree CtEvent *events = g_new(CtEvent, count);
    g_mutex_lock(&counter->lock);
    for (guint i = 0; i < count; i++)
        events[i] = describe(counter, i);
    for (guint i = counter->committed_times->len; i < counter->times_written; i++)
        g_array_append_val(counter->committed_times, g_array_index(counter->times, uint64_t, i));
    g_mutex_unlock(&counter->lock);
    g_auto(CtCoverage) coverage = ct_coverage_start();
    for (guint i = 0; i < count; i++) {
        const Account *account = &counter->accounts[i];
        if (last && account->is_open)
            ct_coverage_add(&coverage, spec_at(counter, i),
                            ct_readings_totals(counter->readings, i)->total == 0, &events[i]);
        ct_writer_update_event(counter->parts->writer, account->event, &events[i]);
    }
    if (last && (counter->options.per_cpu || counter->parts->target->kind == CT_TARGET_CPUS))
        ct_target_note_new_cpus(counter->cpus, counter->parts->target, counter->parts->notes);
    if (last && !counter->options.is_beside_sampler)
        check_time_seen(counter);
    if (last)
        note_markers(counter);
    ct_coverage_add_notes(&coverage, counter->parts->notes);
}

CtSource ct_counter_source(CtCounter *counter)
{
    return (CtSource){counter, start, stop, feed, account};
}

const GArray *ct_counter_times(const CtCounter *counter)
{
    return counter->committed_times;
}

double ct_counter_total(CtCounter *counter, const char *name)
{
    g_mutex_lock(&counter->lock);
    double total = coverage_of(counter, name) > 0 ? 0 : NAN;
    for (guint i = 0; i < counter->options.specs->len; i++)
        if (g_str_equal(spec_at(counter, i)->name, name))
            total += ct_readings_totals(counter->readings, i)->total;
    g_mutex_unlock(&counter->lock);
    return total;
}
