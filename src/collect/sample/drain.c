/* Each CPU has its own rings, so a mapping may be written to one and a sample inside it to another that was
 * read first. But a cause is always written before its effect happens. So the rings are read twice in a row:
 * whatever caused a record of the first reading is in hand after the second, and everything up to the first
 * reading's newest time can be sorted and released, with no waiting.
 *
 * Memory is bounded in two steps. When the consumer falls far behind, samples of time are thinned at random
 * and the rest weigh more, and others give up their stack copy. If that is not enough they are shed, and
 * counted as lost. */
#include "collect/sample/drain.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/order.h"
#include "base/thread.h"
#include "collect/os/limits.h"

enum {
    LARGEST_BACKLOG = 192 * 1024 * 1024,
    /* The last third of that has this many steps, and each halves the samples that are kept. */
    THINNING_STEPS = 8,
    READ_INTERVAL_MS = 50,
    /* The stack sampler must soon hear of a new thread, which may not last. */
    HURRIED_READ_INTERVAL_MS = 4,
    HURRIED_READS = 50,
};

typedef struct {
    uint64_t time;
    size_t size;
    CtRecord *record;
} Entry;

typedef struct {
    GArray *entries;
    bool is_last;
} Batch;

struct CtDrain {
    const CtSampleFds *sample_fds;
    CtIngest *ingest;
    CtStackSampler *stack_sampler; /* or NULL */
    CtWaitWatcher *watcher;        /* likewise */
    int stop_fd;
    GPtrArray *rings;
    GPtrArray *sample_rings; /* those of them that hold no mappings */
    GThread *thread;
    GAsyncQueue *batches;
    atomic_size_t backlog; /* bytes in records that have been read and not yet consumed */
    size_t high_backlog;
    size_t largest_backlog;
    atomic_uint_least64_t trimmed;

    /* The reading thread's. */
    GArray *held;
    uint64_t newest;
    unsigned hurried_reads; /* still to make */

    /* The consumer's. */
    Batch *batch;
    guint position;
};

static void free_batch(void *data)
{
    Batch *batch = data;
    for (guint i = 0; i < batch->entries->len; i++)
        g_free(g_array_index(batch->entries, Entry, i).record);
    g_array_unref(batch->entries);
    g_free(batch);
}

static void keep(CtDrain *drain, const CtRecord *record)
{
    Entry entry = {.time = record->time};
    entry.record = ct_record_copy(record, &entry.size);
    g_array_append_val(drain->held, entry);
    drain->backlog += entry.size;
}

/* False if the sample is not to be kept. */
static bool lighten(CtDrain *drain, CtStream *stream, CtRecordSample *sample)
{
    size_t backlog = drain->backlog;
    if (backlog <= drain->high_backlog)
        return true;
    if (backlog >= drain->largest_backlog) {
        stream->shed++;
        return false;
    }
    if (stream->is_read_held) {
        size_t step =
            (backlog - drain->high_backlog) * THINNING_STEPS / (drain->largest_backlog - drain->high_backlog);
        int one_in = 2 << step;
        bool is_kept = g_random_int_range(0, one_in) == 0;
        sample->period *= one_in;
        stream->thinned += !is_kept;
        return is_kept;
    }
    drain->trimmed += sample->stack_size > sizeof(uint64_t);
    sample->stack_size = MIN(sample->stack_size, sizeof(uint64_t));
    return true;
}

static void hold_record(const struct perf_event_header *header, void *data)
{
    CtDrain *drain = data;
    const CtSampleFd *sample_fd = ct_sample_fds_find(drain->sample_fds, ct_record_identifier(header));
    CtRecord record;
    if (!sample_fd || !ct_record_parse(header, &sample_fd->stream->attr, &record) ||
        record.kind == CT_RECORD_OTHER)
        return;
    if (record.kind == CT_RECORD_MAP)
        ct_ingest_pin(drain->ingest, &record.mapping);
    if (drain->stack_sampler && (record.kind == CT_RECORD_FORK || record.kind == CT_RECORD_EXEC))
        drain->hurried_reads = HURRIED_READS;
    if (drain->stack_sampler)
        ct_stack_sampler_follow(drain->stack_sampler, &record);
    if (drain->watcher)
        ct_wait_watcher_follow(drain->watcher, &record);
    if (record.kind == CT_RECORD_SWITCH && drain->backlog >= drain->largest_backlog) {
        sample_fd->stream->shed++;
        return;
    }
    if (record.kind == CT_RECORD_SAMPLE && !lighten(drain, sample_fd->stream, &record.sample))
        return;
    keep(drain, &record);
    drain->newest = MAX(drain->newest, record.time);
    /* A program can map files faster than they can be opened here, and the samples cannot wait for that. */
    for (guint i = 0; record.kind == CT_RECORD_MAP && i < drain->sample_rings->len; i++)
        ct_ring_read(drain->sample_rings->pdata[i], hold_record, drain);
}

static void read_rings(CtDrain *drain)
{
    for (guint i = 0; i < drain->rings->len; i++)
        ct_ring_read(drain->rings->pdata[i], hold_record, drain);
    for (CtRecord *reading; drain->stack_sampler && (reading = ct_stack_sampler_take(drain->stack_sampler));
         g_free(reading))
        if (drain->backlog < drain->largest_backlog)
            keep(drain, reading);
    for (CtRecord *seen; drain->watcher && (seen = ct_wait_watcher_take(drain->watcher)); g_free(seen)) {
        if (drain->backlog < drain->largest_backlog)
            keep(drain, seen);
        drain->newest =
            MAX(drain->newest, seen->time); /* the kernel has nothing to say of a sleeping program */
    }
}

static int compare_times(const void *left, const void *right)
{
    uint64_t a = ((const Entry *)left)->time, b = ((const Entry *)right)->time;
    return CT_COMPARE(a, b);
}

static void read_and_release(CtDrain *drain, bool is_last)
{
    read_rings(drain);
    uint64_t horizon = is_last ? UINT64_MAX : drain->newest;
    read_rings(drain);
    g_array_sort(drain->held, compare_times); /* stable, so equal times keep their ring's order */
    guint count = drain->held->len;
    while (count > 0 && g_array_index(drain->held, Entry, count - 1).time > horizon)
        count--;
    if (count == 0 && !is_last)
        return;
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){g_array_sized_new(false, false, sizeof(Entry), count), is_last};
    if (count > 0) {
        g_array_append_vals(batch->entries, drain->held->data, count);
        g_array_remove_range(drain->held, 0, count);
    }
    g_async_queue_push(drain->batches, batch);
}

static void *run(void *data)
{
    CtDrain *drain = data;
    ct_thread_ask_for_low_latency();
    guint count = drain->rings->len;
    g_autofree struct pollfd *waits = g_new(struct pollfd, count + 1);
    for (guint i = 0; i <= count; i++)
        waits[i] = (struct pollfd){i < count ? ct_ring_fd(drain->rings->pdata[i]) : drain->stop_fd, POLLIN};
    for (bool stopped = false; !stopped;) {
        int interval = drain->hurried_reads > 0 ? HURRIED_READ_INTERVAL_MS : READ_INTERVAL_MS;
        drain->hurried_reads -= drain->hurried_reads > 0;
        stopped = poll(waits, count + 1, interval) > 0 && waits[count].revents;
        read_and_release(drain, stopped);
    }
    return NULL;
}

CtDrain *ct_drain_start(const CtRings *rings, const CtSampleFds *sample_fds, CtIngest *ingest,
                        CtStackSampler *stack_sampler, CtWaitWatcher *watcher, GError **error)
{
    int stop_fd = eventfd(0, EFD_CLOEXEC);
    if (stop_fd < 0) {
        ct_fail_errno(error, "cannot start recording");
        return NULL;
    }
    CtDrain *drain = g_new(CtDrain, 1);
    size_t largest_backlog = ct_limits_fit_memory(LARGEST_BACKLOG);
    *drain = (CtDrain){
        .high_backlog = largest_backlog / 3 * 2,
        .largest_backlog = largest_backlog,
        .sample_fds = sample_fds,
        .ingest = ingest,
        .stack_sampler = stack_sampler,
        .watcher = watcher,
        .hurried_reads = stack_sampler ? HURRIED_READS : 0,
        .stop_fd = stop_fd,
        .rings = g_ptr_array_new(),
        .sample_rings = g_ptr_array_new(),
        .batches = g_async_queue_new_full(free_batch),
        .held = g_array_new(false, false, sizeof(Entry)),
    };
    for (guint i = 0; i < rings->cpus->len; i++) {
        const CtCpuRings *cpu = &g_array_index(rings->cpus, CtCpuRings, i);
        g_ptr_array_add(drain->rings, cpu->tracking);
        if (cpu->samples)
            g_ptr_array_add(drain->sample_rings, cpu->samples);
    }
    g_ptr_array_extend(drain->rings, drain->sample_rings, NULL, NULL);
    drain->thread = ct_thread_new("clocktick-drain", run, drain, error);
    if (!drain->thread)
        g_clear_pointer(&drain, ct_drain_free);
    return drain;
}

void ct_drain_stop(CtDrain *drain)
{
    eventfd_write(drain->stop_fd, 1);
}

void ct_drain_free(CtDrain *drain)
{
    ct_drain_stop(drain);
    g_clear_pointer(&drain->thread, g_thread_join);
    g_clear_pointer(&drain->batch, free_batch);
    g_async_queue_unref(drain->batches);
    g_array_unref(drain->held);
    g_ptr_array_unref(drain->sample_rings);
    g_ptr_array_unref(drain->rings);
    close(drain->stop_fd);
    g_free(drain);
}

static bool batch_is_used_up(const CtDrain *drain)
{
    return !drain->batch || drain->position == drain->batch->entries->len;
}

bool ct_drain_is_finished(const CtDrain *drain)
{
    return drain->batch && drain->batch->is_last && batch_is_used_up(drain);
}

const CtRecord *ct_drain_next(CtDrain *drain, uint64_t deadline)
{
    for (;;) {
        uint64_t now = ct_perf_now();
        if (ct_drain_is_finished(drain) || now >= deadline)
            return NULL;
        if (!batch_is_used_up(drain))
            break;
        g_clear_pointer(&drain->batch, free_batch);
        drain->batch = g_async_queue_timeout_pop(drain->batches, (deadline - now) / CT_NS_PER_US + 1);
        drain->position = 0;
    }
    const Entry *entry = &g_array_index(drain->batch->entries, Entry, drain->position++);
    drain->backlog -= entry->size;
    return entry->record;
}

uint64_t ct_drain_trimmed(const CtDrain *drain)
{
    return drain->trimmed;
}
