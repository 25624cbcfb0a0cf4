#include "collect/count/region_counts.h"

#include "base/numbering.h"
#include "collect/count/scaling.h"
#include "collect/os/limits.h"

typedef struct {
    CtTarget target;
    CtCounterFds *counter_fds; /* or NULL */
    CtScaling *scalings;       /* for each of those */
    uint32_t region;
} Thread;

struct CtRegionCounts {
    GPtrArray *specs;   /* those that follow a thread */
    GArray *indices;    /* of those, among all */
    GPtrArray *threads; /* by their places, with NULL gaps */
    CtNumbering *sums;
    bool has_failed;
};

static void free_thread(void *data)
{
    Thread *thread = data;
    if (!thread)
        return;
    g_clear_pointer(&thread->counter_fds, ct_counter_fds_free);
    ct_target_clear(&thread->target);
    g_free(thread->scalings);
    g_free(thread);
}

static CtNumbering *new_sums(void)
{
    return ct_numbering_new(sizeof(CtRegionCount), offsetof(CtRegionCount, value));
}

CtRegionCounts *ct_region_counts_new(const GPtrArray *specs)
{
    CtRegionCounts *counts = g_new(CtRegionCounts, 1);
    *counts = (CtRegionCounts){g_ptr_array_new(), g_array_new(false, false, sizeof(guint)),
                               g_ptr_array_new_with_free_func(free_thread), new_sums()};
    for (guint i = 0; specs && i < specs->len; i++) {
        if (((const CtEventSpec *)specs->pdata[i])->is_uncore)
            continue;
        g_ptr_array_add(counts->specs, specs->pdata[i]);
        g_array_append_val(counts->indices, i);
    }
    return counts;
}

void ct_region_counts_free(CtRegionCounts *counts)
{
    g_ptr_array_unref(counts->threads);
    g_ptr_array_unref(counts->specs);
    g_array_unref(counts->indices);
    ct_numbering_free(counts->sums);
    g_free(counts);
}

bool ct_spec_counts_switches(const CtEventSpec *spec)
{
    return spec->attr.type == PERF_TYPE_SOFTWARE && spec->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

static void read_thread(CtRegionCounts *counts, Thread *thread, bool keeps, bool is_waiting)
{
    const GArray *list = thread->counter_fds ? ct_counter_fds_list(thread->counter_fds) : NULL;
    for (guint i = 0; list && i < list->len; i++) {
        const CtCounterFd *counter_fd = &g_array_index(list, CtCounterFd, i);
        CtPerfReading reading;
        int64_t value;
        if (!ct_counter_fd_read(counter_fd, &reading) ||
            !ct_scaling_advance(&thread->scalings[i], &reading, &value) || !keeps || !thread->region)
            continue;
        if (is_waiting && value > 0 && ct_spec_counts_switches(counts->specs->pdata[counter_fd->spec]))
            value--;
        CtRegionCount key = {thread->region, g_array_index(counts->indices, guint, counter_fd->spec)};
        ((CtRegionCount *)ct_numbered(counts->sums, ct_number(counts->sums, &key)))->value += value;
    }
}

/* One that has executed another program comes again, at another place. */
static void read_threads(CtRegionCounts *counts, CtMarkerMemory *memory, bool keeps, bool only_ended,
                         pid_t newcomer)
{
    for (guint place = 0; place < counts->threads->len; place++) {
        Thread *thread = counts->threads->pdata[place];
        if (!thread)
            continue;
        CtMarkerThread *shared = &memory->threads[place];
        bool has_ended = shared->tid == newcomer || ct_marker_thread_has_ended(shared);
        if (has_ended || !only_ended)
            read_thread(counts, thread, keeps, false);
        if (has_ended) {
            free_thread(g_steal_pointer(&counts->threads->pdata[place]));
            ct_marker_thread_free(memory, shared);
        }
    }
}

void ct_region_counts_read_all(CtRegionCounts *counts, CtMarkerMemory *memory, bool keeps)
{
    read_threads(counts, memory, keeps, false, 0);
}

static Thread *new_thread(CtRegionCounts *counts, pid_t tid)
{
    Thread *thread = g_new0(Thread, 1);
    thread->target = (CtTarget){CT_TARGET_THREADS, g_array_new(false, false, sizeof(int))};
    g_array_append_val(thread->target.ids, tid);
    if (counts->specs->len == 0)
        return thread;
    g_autoptr(GPtrArray) notes = ct_notes_new(); /* which the command's own counters have given */
    thread->counter_fds = ct_counter_fds_open(counts->specs, &thread->target, 0, false, true, notes, NULL);
    counts->has_failed |= !thread->counter_fds || ct_limits_missing_descriptors(1) > 0;
    if (thread->counter_fds) {
        thread->scalings = g_new0(CtScaling, ct_counter_fds_list(thread->counter_fds)->len);
        ct_counter_fds_start(thread->counter_fds);
    }
    return thread;
}

void ct_region_counts_follow(CtRegionCounts *counts, CtMarkerMemory *memory, guint place, bool keeps)
{
    const CtMarkerThread *shared = &memory->threads[place];
    g_ptr_array_set_size(counts->threads, (int)MAX(counts->threads->len, place + 1));
    if (!counts->threads->pdata[place]) {
        read_threads(counts, memory, keeps, true, shared->tid);
        counts->threads->pdata[place] = new_thread(counts, shared->tid);
    }
    Thread *thread = counts->threads->pdata[place];
    read_thread(counts, thread, keeps, true);
    thread->region = shared->nesting.region;
}

GArray *ct_region_counts_take(CtRegionCounts *counts)
{
    GArray *sums = g_array_copy(ct_numbering_records(counts->sums));
    ct_numbering_free(counts->sums);
    counts->sums = new_sums();
    return sums;
}

void ct_region_counts_add_notes(const CtRegionCounts *counts, GPtrArray *notes)
{
    if (counts->has_failed)
        ct_notes_add(notes,
                     "Some threads could not be given counters of their own, so their counts are outside any "
                     "region. Each takes a descriptor for every event: raise ulimit -n.");
}
