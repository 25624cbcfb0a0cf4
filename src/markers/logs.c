#include "markers/logs.h"

#include "base/clock.h"
#include "base/order.h"

/* How much older than the newest sample another may be: as a rule, and when the logs are short of room. */
static const uint64_t AMPLE_LATENESS = 3 * CT_NS_PER_SECOND;
static const uint64_t LEAST_LATENESS = 100 * CT_NS_PER_MS;
/* While no samples come, none from before this is still on its way. */
static const uint64_t LONGEST_DELIVERY = 500 * CT_NS_PER_MS;

enum {
    AMPLE_SHARE = 8, /* of the chunks and of the threads */
    NO_ENTRY = CT_UNKNOWN_REGION + 1,
};

typedef struct {
    const CtChunkList *shared;
    GArray *chunks; /* their numbers, from the oldest that is kept */
    bool is_trimmed;
} Log;

typedef struct Thread {
    CtMarkerThread *shared;
    int32_t tid;
    uint64_t started;
    uint64_t ended; /* by when it had, or 0 */
    uint64_t left;  /* when it executed another program, or 0 */
    Log log;
    struct Thread *earlier; /* with the same id */
} Thread;

struct CtMarkerLogs {
    CtMarkerChannel *channel;
    CtWriter *writer;
    CtMarkerMemory *memory; /* NULL until a marker has used it */
    bool started_paused;
    Log pauses;
    uint32_t announcements;
    GPtrArray *threads; /* by their places, with NULL gaps */
    GHashTable *latest; /* by id */
    uint64_t newest_sample;
    bool has_new_sample;
    bool has_unknown;
};

static void free_thread(void *data)
{
    Thread *thread = data;
    if (thread)
        g_array_unref(thread->log.chunks);
    g_free(thread);
}

static Log new_log(const CtChunkList *shared)
{
    return (Log){shared, g_array_new(false, false, sizeof(uint32_t))};
}

CtMarkerLogs *ct_marker_logs_new(CtMarkerChannel *channel, CtWriter *writer)
{
    const CtMarkerHeader *header = ct_marker_channel_header(channel);
    CtMarkerLogs *logs = g_new(CtMarkerLogs, 1);
    *logs = (CtMarkerLogs){channel,
                           writer,
                           .started_paused = header->pauses.is_paused,
                           .pauses = new_log(&header->pause_log),
                           .threads = g_ptr_array_new_with_free_func(free_thread),
                           .latest = g_hash_table_new(NULL, NULL)};
    ct_marker_channel_ask(channel, CT_MARKERS_LOG);
    return logs;
}

void ct_marker_logs_free(CtMarkerLogs *logs)
{
    g_array_unref(logs->pauses.chunks);
    g_ptr_array_unref(logs->threads);
    g_hash_table_unref(logs->latest);
    g_free(logs);
}

static const CtLogChunk *chunk_at(const CtMarkerLogs *logs, const Log *log, size_t index)
{
    return &logs->memory->chunks[g_array_index(log->chunks, uint32_t, index)];
}

static uint32_t entry_count(const CtLogChunk *chunk)
{
    uint32_t count = g_atomic_int_get(&chunk->count);
    return CLAMP(count, 1, CT_CHUNK_ENTRIES);
}

static void follow(const CtMarkerLogs *logs, Log *log)
{
    for (guint known; (known = log->chunks->len) < CT_CHUNK_LIMIT;) {
        uint32_t next = g_atomic_int_get(known ? &chunk_at(logs, log, known - 1)->next : &log->shared->first);
        if (!next || next >= CT_CHUNK_LIMIT)
            return;
        g_array_append_val(log->chunks, next);
    }
}

/* The value at `time`, and until when it is known to hold. NO_ENTRY before the log's start. */
static uint32_t value_at(const CtMarkerLogs *logs, Log *log, uint64_t time, uint64_t *until)
{
    follow(logs, log);
    size_t later = CT_PARTITION_POINT(i, log->chunks->len, chunk_at(logs, log, i)->base <= time);
    *until = later < log->chunks->len ? chunk_at(logs, log, later)->base : UINT64_MAX;
    if (later == 0)
        return log->is_trimmed ? CT_UNKNOWN_REGION : NO_ENTRY;
    const CtLogChunk *chunk = chunk_at(logs, log, later - 1);
    uint32_t count = entry_count(chunk);
    size_t index = CT_PARTITION_POINT(i, count - 1, ct_chunk_time(chunk, i + 1) <= time);
    if (index + 1 < count)
        *until = ct_chunk_time(chunk, index + 1);
    return ct_chunk_value(chunk, index);
}

static void add_thread(CtMarkerLogs *logs, guint place)
{
    CtMarkerThread *shared = &logs->memory->threads[place];
    Thread *thread = logs->threads->pdata[place] = g_new(Thread, 1);
    *thread = (Thread){shared, shared->tid, shared->started, .log = new_log(&shared->log)};
    Thread *latest = g_hash_table_lookup(logs->latest, GINT_TO_POINTER(thread->tid));
    Thread **link = &latest;
    while (*link && (*link)->started > thread->started)
        link = &(*link)->earlier;
    thread->earlier = *link;
    *link = thread;
    g_hash_table_insert(logs->latest, GINT_TO_POINTER(thread->tid), latest);
}

/* False if there are no markers yet. */
static bool catch_up(CtMarkerLogs *logs)
{
    if (!logs->memory && !(logs->memory = ct_marker_channel_memory(logs->channel)))
        return false;
    uint32_t announcements = g_atomic_int_get(&logs->memory->header.announcements);
    if (announcements == logs->announcements)
        return true;
    logs->announcements = announcements;
    uint32_t count = logs->memory->header.thread_count;
    g_ptr_array_set_size(logs->threads, (int)CLAMP(count, logs->threads->len, CT_MARKER_THREAD_LIMIT));
    for (guint i = 0; i < logs->threads->len; i++)
        if (!logs->threads->pdata[i] &&
            g_atomic_int_get(&logs->memory->threads[i].state) == CT_MARKER_THREAD_READY)
            add_thread(logs, i);
    return true;
}

static Thread *thread_at(CtMarkerLogs *logs, int32_t tid, uint64_t time)
{
    Thread *thread = catch_up(logs) ? g_hash_table_lookup(logs->latest, GINT_TO_POINTER(tid)) : NULL;
    while (thread && thread->started > time)
        thread = thread->earlier;
    return thread;
}

CtId ct_marker_logs_region(CtMarkerLogs *logs, int32_t tid, uint64_t time)
{
    logs->newest_sample = MAX(logs->newest_sample, time);
    logs->has_new_sample = true;
    Thread *thread = thread_at(logs, tid, time);
    if (!thread || (thread->left && time >= thread->left) || (thread->ended && time > thread->ended))
        return 0;
    uint32_t region = value_at(logs, &thread->log, time, &(uint64_t){0});
    logs->has_unknown |= region == CT_UNKNOWN_REGION;
    return region == NO_ENTRY ? 0 : ct_marker_channel_name(logs->channel, logs->writer, region);
}

static bool is_paused_at(CtMarkerLogs *logs, uint64_t time, uint64_t *until)
{
    *until = UINT64_MAX;
    uint32_t value = catch_up(logs) ? value_at(logs, &logs->pauses, time, until) : NO_ENTRY;
    logs->has_unknown |= value == CT_UNKNOWN_REGION;
    return value == NO_ENTRY ? logs->started_paused : value == 1;
}

bool ct_marker_logs_is_paused(CtMarkerLogs *logs, uint64_t time)
{
    return is_paused_at(logs, time, &(uint64_t){0});
}

uint64_t ct_marker_logs_unpaused(CtMarkerLogs *logs, uint64_t from, uint64_t to)
{
    uint64_t unpaused = 0;
    for (uint64_t until; from < to; from = until) {
        bool is_paused = is_paused_at(logs, from, &until);
        until = CLAMP(until, from + 1, to);
        unpaused += is_paused ? 0 : until - from;
    }
    return unpaused;
}

void ct_marker_logs_exec(CtMarkerLogs *logs, int32_t tid, uint64_t time)
{
    Thread *thread = thread_at(logs, tid, time);
    if (thread && !thread->left)
        thread->left = time;
}

static void free_chunks(CtMarkerLogs *logs, Log *log, guint count)
{
    for (guint i = 0; i < count; i++) {
        uint32_t number = g_array_index(log->chunks, uint32_t, i);
        __atomic_fetch_and(&logs->memory->taken_chunks[number / 64], ~(1ULL << number % 64),
                           __ATOMIC_RELEASE);
    }
    __atomic_sub_fetch(&logs->memory->header.chunk_count, count, __ATOMIC_RELAXED);
    if (count > 0)
        g_array_remove_range(log->chunks, 0, count);
    log->is_trimmed |= count > 0;
}

static void trim_log(CtMarkerLogs *logs, Log *log, uint64_t horizon)
{
    follow(logs, log);
    size_t started = CT_PARTITION_POINT(i, log->chunks->len, chunk_at(logs, log, i)->base <= horizon);
    free_chunks(logs, log, MAX(started, 1) - 1);
}

static void remove_thread(CtMarkerLogs *logs, Thread *thread)
{
    Thread *latest = g_hash_table_lookup(logs->latest, GINT_TO_POINTER(thread->tid));
    Thread **link = &latest;
    while (*link != thread)
        link = &(*link)->earlier;
    *link = thread->earlier;
    if (latest)
        g_hash_table_insert(logs->latest, GINT_TO_POINTER(thread->tid), latest);
    else
        g_hash_table_remove(logs->latest, GINT_TO_POINTER(thread->tid));
    free_chunks(logs, &thread->log, thread->log.chunks->len);
    ct_marker_thread_free(logs->memory, thread->shared);
    free_thread(thread);
}

void ct_marker_logs_trim(CtMarkerLogs *logs, uint64_t now)
{
    if (!catch_up(logs))
        return;
    bool is_ample = logs->memory->header.chunk_count < CT_CHUNK_LIMIT / AMPLE_SHARE &&
                    g_hash_table_size(logs->latest) < CT_MARKER_THREAD_LIMIT / AMPLE_SHARE;
    uint64_t reached = logs->has_new_sample ? logs->newest_sample : now - MIN(now, LONGEST_DELIVERY);
    uint64_t horizon = reached - MIN(reached, is_ample ? AMPLE_LATENESS : LEAST_LATENESS);
    logs->has_new_sample = false;
    /* A long wait is asked about from its start, so pauses are kept for as long as there is room. */
    if (logs->pauses.chunks->len > CT_CHUNK_LIMIT / AMPLE_SHARE / 2)
        trim_log(logs, &logs->pauses, horizon);
    follow(logs, &logs->pauses);
    for (guint i = 0; i < logs->threads->len; i++) {
        Thread *thread = logs->threads->pdata[i];
        if (!thread)
            continue;
        if (!thread->ended && ct_marker_thread_has_ended(thread->shared))
            thread->ended = now + LEAST_LATENESS;
        trim_log(logs, &thread->log, horizon);
        if (thread->ended && thread->ended < horizon)
            remove_thread(logs, g_steal_pointer(&logs->threads->pdata[i]));
    }
}

void ct_marker_logs_add_notes(const CtMarkerLogs *logs, GPtrArray *notes)
{
    if (logs->has_unknown)
        ct_notes_add(notes,
                     "Markers came faster than the recorder could follow, so some samples are in the region "
                     "[unknown], or were kept during a pause. Mark longer pieces of work.");
}
