#include "collect/sample/feed.h"

#include "collect/os/cpus.h"
#include "collect/perf/registers.h"

struct CtFeed {
    const CtSamplePlan *plan;
    CtIngest *ingest;
    CtWallClock *wall_clock;
    uint64_t origin;
    uint64_t latest;
    GArray *sockets; /* of int, by CPU */
    /* Only when attached to processes: for each thread, the ids it is heard through, by CPU and stream. */
    GHashTable *voices;
};

CtFeed *ct_feed_new(const CtSamplePlan *plan, const CtTarget *target, CtIngest *ingest,
                    CtWallClock *wall_clock, uint64_t origin)
{
    origin -= ct_perf_clock_offset();
    CtFeed *feed = g_new(CtFeed, 1);
    *feed = (CtFeed){plan, ingest, wall_clock, origin, origin, g_array_new(false, false, sizeof(int))};
    if (target->kind == CT_TARGET_PROCESSES)
        feed->voices = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return feed;
}

void ct_feed_free(CtFeed *feed)
{
    g_clear_pointer(&feed->voices, g_hash_table_unref);
    g_array_unref(feed->sockets);
    g_free(feed);
}

/* A thread that started during attaching may have both inherited descriptors and its own, which report the
 * same things twice. On each CPU, the first descriptor of a stream to speak for the thread is the one that
 * counts. */
static bool is_echo(CtFeed *feed, const CtSampleFd *sample_fd, const CtRecord *record)
{
    if (!feed->voices || record->cpu < 0)
        return false;
    pid_t speaker = record->kind == CT_RECORD_FORK ? record->parent.tid : record->tid;
    GArray *ids = g_hash_table_lookup(feed->voices, GINT_TO_POINTER(speaker));
    if (!ids) {
        ids = g_array_new(false, true, sizeof(uint64_t));
        g_hash_table_insert(feed->voices, GINT_TO_POINTER(speaker), ids);
    }
    guint slot =
        record->cpu * ct_sample_plan_open_count(feed->plan) + (sample_fd->stream - feed->plan->streams);
    g_array_set_size(ids, MAX(ids->len, slot + 1));
    uint64_t *id = &g_array_index(ids, uint64_t, slot);
    if (*id == 0)
        *id = sample_fd->id;
    return *id != sample_fd->id;
}

static void forget_thread(CtFeed *feed, pid_t tid)
{
    if (feed->voices)
        g_hash_table_remove(feed->voices, GINT_TO_POINTER(tid));
}

static int socket_of(CtFeed *feed, int cpu)
{
    while ((int)feed->sockets->len <= cpu) {
        int socket = ct_cpu_socket(feed->sockets->len);
        g_array_append_val(feed->sockets, socket);
    }
    return cpu < 0 ? -1 : g_array_index(feed->sockets, int, cpu);
}

static uint64_t since_origin(const CtFeed *feed, uint64_t time)
{
    return time - MIN(feed->origin, time);
}

/* Or an observation. */
static void feed_reading(CtFeed *feed, const CtRecord *record)
{
    CtRawRegisters registers = {0};
    ct_registers_decode(ct_registers_native_arch(), &record->sample, &registers);
    bool is_reading = record->kind == CT_RECORD_SAMPLE;
    CtRawSample raw = {.time = since_origin(feed, is_reading ? feed->latest : record->time),
                       .pid = record->pid,
                       .tid = record->tid,
                       .cpu = -1,
                       .socket = -1,
                       .address = record->sample.address,
                       .registers = &registers,
                       .stack = record->sample.stack,
                       .stack_size = record->sample.stack_size,
                       .walk = record->sample.walk,
                       .is_reading = is_reading};
    CtThreadObservation observation = record->sample.observation;
    observation.waited_until = since_origin(feed, observation.waited_until);
    if (is_reading)
        ct_ingest_sample(feed->ingest, &raw);
    else
        ct_wall_clock_observe(feed->wall_clock, &raw, &observation);
}

static bool feed_sample(CtFeed *feed, CtStream *stream, const CtRecord *record)
{
    const CtRecordSample *sample = &record->sample;
    /* A record is stamped a moment before it is written, so one can come just after a later one. */
    feed->latest = MAX(feed->latest, record->time);
    CtRawRegisters registers;
    bool has_registers = ct_registers_decode(ct_registers_native_arch(), sample, &registers);
    CtRawSample raw = {
        .event = stream->event,
        .time = feed->latest - feed->origin,
        .postponed = feed->latest - record->time,
        .period = sample->period,
        .pid = record->pid,
        .tid = record->tid,
        .cpu = record->cpu,
        .socket = socket_of(feed, record->cpu),
        .address = sample->address,
        .in_kernel = sample->in_kernel,
        .precise = sample->exact || (stream->spec->skid == CT_SKID_NONE && !stream->spec->is_core),
        .registers = has_registers ? &registers : NULL,
        .stack = sample->stack,
        .stack_size = sample->stack_size,
        .walk = sample->walk,
        .may_wait = stream->is_read_held,
        .state = feed->wall_clock ? CT_STATE_RUNNING : CT_STATE_NONE,
    };
    if (sample->in_kernel && stream->attr.exclude_kernel && has_registers) {
        /* The event happened in user code, and its interrupt skidded into the kernel. */
        raw.address = registers.pc;
        raw.in_kernel = raw.precise = false;
    } else if (sample->in_kernel) {
        raw.kernel_chain = ct_record_chain(sample, PERF_CONTEXT_KERNEL, &raw.kernel_chain_length);
    }
    raw.user_chain = ct_record_chain(sample, PERF_CONTEXT_USER, &raw.user_chain_length);
    stream->samples++;
    stream->exact_samples += sample->exact;
    return stream == feed->plan->timer ? ct_wall_clock_sample(feed->wall_clock, &raw)
                                       : ct_ingest_sample(feed->ingest, &raw);
}

bool ct_feed_record(CtFeed *feed, const CtSampleFd *sample_fd, const CtRecord *record)
{
    if (!sample_fd || record->kind == CT_RECORD_OBSERVATION) {
        feed_reading(feed, record);
        return false;
    }
    if (record->kind != CT_RECORD_LOST && is_echo(feed, sample_fd, record))
        return false;
    if (feed->wall_clock && record->kind != CT_RECORD_SAMPLE)
        ct_wall_clock_follow(feed->wall_clock, record, since_origin(feed, record->time));
    if (record->kind == CT_RECORD_EXEC && record->time > feed->origin) /* see ct_maps_cover */
        ct_ingest_leave_regions(feed->ingest, record->tid, record->time - feed->origin);
    switch (record->kind) {
    case CT_RECORD_SAMPLE:
        return feed_sample(feed, sample_fd->stream, record);
    case CT_RECORD_LOST:
        sample_fd->stream->lost += record->lost;
        break;
    case CT_RECORD_DROPPED:
        sample_fd->stream->dropped += record->lost;
        break;
    case CT_RECORD_THROTTLE:
        sample_fd->stream->throttled++;
        break;
    case CT_RECORD_FORK:
    case CT_RECORD_EXEC:
    case CT_RECORD_EXIT:
        forget_thread(feed, record->tid);
        G_GNUC_FALLTHROUGH;
    default:
        ct_record_follow_tasks(record, feed->ingest);
        break;
    }
    return false;
}
