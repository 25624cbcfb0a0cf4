/* An hour has tens of millions of intervals, so the stored timeline grows coarser as the run goes on: its
 * steps are a fixed share of the time so far, and its size grows with the logarithm of the run's length.
 * Within a step each cluster keeps its instructions and its time, but not its order. Transitions are counted
 * before that, so occurrences stay right. */
#include "exact/history.h"

enum {
    STEPS_SO_FAR = 512,
    REGION_LIMIT = 64, /* that are told apart, since each may be in every step */
    CLUSTER_SLOTS = CT_WAITING_CLUSTER + 1,
};

/* Samples are never this late. */
static const uint64_t MEMORY = 10ULL * 1000 * 1000 * 1000;

/* An interval that took longer than this, and than so many nanoseconds an instruction, was mostly sleep. */
static const uint64_t LONGEST_AWAKE = 20ULL * 1000 * 1000;
static const uint64_t SLOWEST_INSTRUCTION = 50;

typedef struct {
    CtId cluster;
    uint64_t time; /* spent in it */
    int64_t instructions;
    CtId region;
    int64_t misses[CT_MISS_COLUMNS];
} Visit;

typedef struct {
    CtId cluster;
    uint64_t end;
} Recent;

struct CtHistory {
    const CtCountWriter *count_writer;
    CtId thread;
    uint64_t step_start;
    uint64_t end;
    GArray *step;   /* Visit, one for each cluster */
    GArray *recent; /* Recent, in order */
    guint first_recent;
    CtId last_work;
    CtId regions[REGION_LIMIT];
    GHashTable *transitions; /* from * CLUSTER_SLOTS + to, to how often */
};

CtHistory *ct_history_new(const CtCountWriter *count_writer, CtId thread, uint64_t start)
{
    CtHistory *history = g_new(CtHistory, 1);
    *history = (CtHistory){
        .count_writer = count_writer,
        .thread = thread,
        .step_start = start,
        .end = start,
        .step = g_array_new(false, false, sizeof(Visit)),
        .recent = g_array_new(false, false, sizeof(Recent)),
        .transitions = g_hash_table_new(NULL, NULL),
    };
    return history;
}

void ct_history_free(CtHistory *history)
{
    g_array_unref(history->step);
    g_array_unref(history->recent);
    g_hash_table_unref(history->transitions);
    g_free(history);
}

static void write_step(CtHistory *history)
{
    for (guint i = 0; i < history->step->len; i++) {
        const Visit *stay = &g_array_index(history->step, Visit, i);
        history->step_start += stay->time;
        CtMeasurement measurement = {history->count_writer->intervals,
                                     history->step_start,
                                     stay->time,
                                     stay->instructions,
                                     history->thread,
                                     .cluster = stay->cluster,
                                     .region = stay->region};
        ct_writer_add_measurement(history->count_writer->writer, &measurement);
        for (int column = 0; column < CT_MISS_COLUMNS; column++) {
            measurement.event = history->count_writer->courses[column];
            measurement.value = stay->misses[column];
            if (measurement.event && measurement.value)
                ct_writer_add_measurement(history->count_writer->writer, &measurement);
        }
    }
    g_array_set_size(history->step, 0);
}

static void add_to_step(CtHistory *history, Visit stay)
{
    for (guint i = 0; i < history->step->len; i++) {
        Visit *same = &g_array_index(history->step, Visit, i);
        if (same->cluster == stay.cluster && same->region == stay.region) {
            same->time += stay.time;
            same->instructions += stay.instructions;
            ct_misses_add_amounts(same->misses, stay.misses);
            return;
        }
    }
    g_array_append_val(history->step, stay);
}

static void remember(CtHistory *history, CtId cluster, uint64_t end)
{
    GArray *recent = history->recent;
    if (recent->len > history->first_recent &&
        g_array_index(recent, Recent, recent->len - 1).cluster == cluster)
        g_array_index(recent, Recent, recent->len - 1).end = end;
    else
        g_array_append_vals(recent, &(Recent){cluster, end}, 1);
}

static CtId told_apart(CtHistory *history, CtId region)
{
    for (CtId *known = history->regions; region && known < history->regions + REGION_LIMIT; known++) {
        *known = *known ?: region;
        if (*known == region)
            return region;
    }
    return 0;
}

void ct_history_skip(CtHistory *history, uint64_t end)
{
    end = MAX(end, history->end);
    if (end - history->end >= end / STEPS_SO_FAR)
        write_step(history);
    history->step_start += end - history->end;
    history->end = end;
}

void ct_history_add(CtHistory *history, CtId cluster, CtId region, uint64_t end, int64_t instructions,
                    const int64_t misses[CT_MISS_COLUMNS])
{
    end = MAX(end, history->end + 1);
    uint64_t work = MAX(instructions, 1);
    if (end - history->end > LONGEST_AWAKE + SLOWEST_INSTRUCTION * work) {
        write_step(history);
        history->step_start = history->end = end - work;
    }
    Visit visit = {cluster, end - history->end, instructions, told_apart(history, region)};
    ct_misses_add_amounts(visit.misses, misses);
    add_to_step(history, visit);
    history->end = end;
    if (end - history->step_start >= end / STEPS_SO_FAR)
        write_step(history);
    remember(history, cluster, end);
    if (cluster == CT_WAITING_CLUSTER || cluster == history->last_work)
        return;
    void *key = GUINT_TO_POINTER(history->last_work * CLUSTER_SLOTS + cluster);
    size_t times = GPOINTER_TO_SIZE(g_hash_table_lookup(history->transitions, key));
    g_hash_table_insert(history->transitions, key, GSIZE_TO_POINTER(times + 1));
    history->last_work = cluster;
}

void ct_history_flush(CtHistory *history)
{
    write_step(history);
    GHashTableIter transitions;
    g_hash_table_iter_init(&transitions, history->transitions);
    for (void *key, *times; g_hash_table_iter_next(&transitions, &key, &times);) {
        CtMeasurement measurement = {
            .event = history->count_writer->transitions,
            .time = history->end,
            .value = (int64_t)GPOINTER_TO_SIZE(times),
            .thread = history->thread,
            .cluster = GPOINTER_TO_UINT(key) % CLUSTER_SLOTS,
            .previous_cluster = GPOINTER_TO_UINT(key) / CLUSTER_SLOTS,
        };
        ct_writer_add_measurement(history->count_writer->writer, &measurement);
    }
    g_hash_table_remove_all(history->transitions);
    ct_history_cluster_at(history, history->end - MIN(history->end, MEMORY));
    g_array_remove_range(history->recent, 0, history->first_recent);
    history->first_recent = 0;
}

CtId ct_history_cluster_at(CtHistory *history, uint64_t time)
{
    for (; history->first_recent < history->recent->len; history->first_recent++) {
        const Recent *stay = &g_array_index(history->recent, Recent, history->first_recent);
        if (stay->end >= time)
            return stay->cluster;
    }
    return 0;
}

CtId ct_history_last_work(const CtHistory *history)
{
    return history->last_work;
}
