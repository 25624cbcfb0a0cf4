#include "analysis/tally/phase_map.h"

#include "base/order.h"

typedef struct {
    CtId run;
    guint first;
    guint count;
} ThreadStretches;

CtPhaseMap *ct_phase_map_new(const CtResult *result)
{
    CtPhaseMap *map = g_new(CtPhaseMap, 1);
    *map = (CtPhaseMap){g_array_new(FALSE, FALSE, sizeof(CtPhaseStretch)), g_hash_table_new(NULL, NULL),
                        g_array_new(FALSE, FALSE, sizeof(ThreadStretches)), result};
    return map;
}

void ct_phase_map_free(CtPhaseMap *map)
{
    g_array_unref(map->stretches);
    g_hash_table_unref(map->clusters);
    g_array_unref(map->threads);
    g_free(map);
}

static void *cluster_key(CtId run, CtId cluster)
{
    /* GLib hashes only the lower half of a pointer. */
    return GSIZE_TO_POINTER((size_t)run << 32 | (cluster ^ run << 16));
}

void ct_phase_map_set_cluster(CtPhaseMap *map, CtId run, CtId cluster, guint phase)
{
    g_hash_table_insert(map->clusters, cluster_key(run, cluster), GUINT_TO_POINTER(phase));
}

guint ct_phase_map_cluster(const CtPhaseMap *map, CtId run, CtId cluster)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(map->clusters, cluster_key(run, cluster)));
}

static int compare_starts(const void *left, const void *right)
{
    return CT_COMPARE(((const CtPhaseStretch *)left)->start, ((const CtPhaseStretch *)right)->start);
}

static int compare_threads_then_starts(const void *left, const void *right)
{
    int order = CT_COMPARE(((const CtPhaseStretch *)left)->thread, ((const CtPhaseStretch *)right)->thread);
    return order ? order : compare_starts(left, right);
}

static int compare_runs(const void *left, const void *right)
{
    return CT_COMPARE(((const ThreadStretches *)left)->run, ((const ThreadStretches *)right)->run);
}

static void find_threads(CtPhaseMap *map)
{
    g_array_set_size(map->threads, 0);
    const CtPhaseStretch *stretches = (const CtPhaseStretch *)map->stretches->data;
    for (guint first = 0, end = 0; first < map->stretches->len; first = end) {
        while (end < map->stretches->len && stretches[end].thread == stretches[first].thread)
            end++;
        ThreadStretches thread = {ct_result_thread(map->result, stretches[first].thread)->run, first,
                                  end - first};
        g_array_append_val(map->threads, thread);
    }
    g_array_sort(map->threads, compare_runs);
}

/* The index in `threads` of the run's first, or of what comes after. */
static guint first_thread_of(const CtPhaseMap *map, CtId run)
{
    return CT_PARTITION_POINT(i, map->threads->len,
                              g_array_index(map->threads, ThreadStretches, i).run < run);
}

void ct_phase_map_settle(CtPhaseMap *map, const guint *numbers)
{
    GHashTableIter clusters;
    g_hash_table_iter_init(&clusters, map->clusters);
    for (void *phase; g_hash_table_iter_next(&clusters, NULL, &phase);)
        g_hash_table_iter_replace(&clusters,
                                  GUINT_TO_POINTER(phase ? numbers[GPOINTER_TO_UINT(phase) - 1] : 0));

    g_array_sort(map->stretches, compare_threads_then_starts);
    CtPhaseStretch *stretches = (CtPhaseStretch *)map->stretches->data;
    guint kept = 0;
    for (guint i = 0; i < map->stretches->len; i++) {
        CtPhaseStretch next = stretches[i];
        next.phase = next.phase ? numbers[next.phase - 1] : 0;
        CtPhaseStretch *last = kept ? &stretches[kept - 1] : NULL;
        if (last && last->thread == next.thread && last->phase == next.phase && last->end >= next.start)
            last->end = MAX(last->end, next.end);
        else
            stretches[kept++] = next;
    }
    g_array_set_size(map->stretches, kept);
    find_threads(map);
}

static guint phase_at(const CtPhaseMap *map, CtId thread, uint64_t time)
{
    const CtPhaseStretch *stretches = (const CtPhaseStretch *)map->stretches->data;
    const CtPhaseStretch sought = {.thread = thread, .start = time};
    /* The first stretch that starts at or after that time. */
    guint after =
        CT_PARTITION_POINT(i, map->stretches->len, compare_threads_then_starts(&stretches[i], &sought) < 0);
    if (after > 0 && stretches[after - 1].thread == thread)
        return stretches[after - 1].phase;
    return after < map->stretches->len && stretches[after].thread == thread ? stretches[after].phase : 0;
}

guint ct_phase_map_find(const CtPhaseMap *map, CtId run, const CtMeasurement *measurement)
{
    if (measurement->cluster || (measurement->span && !measurement->state))
        return ct_phase_map_cluster(map, run, measurement->cluster);
    guint phase = phase_at(map, measurement->thread, measurement->time);
    if (phase || map->threads->len == 0)
        return phase;
    const ThreadStretches *threads = (const ThreadStretches *)map->threads->data;
    guint first = first_thread_of(map, run);
    guint stretch = first < map->threads->len && threads[first].run == run ? threads[first].first : 0;
    return phase_at(map, g_array_index(map->stretches, CtPhaseStretch, stretch).thread, measurement->time);
}

GArray *ct_phase_map_run(const CtPhaseMap *map, CtId run)
{
    const ThreadStretches *threads = (const ThreadStretches *)map->threads->data;
    GArray *stretches = g_array_new(FALSE, FALSE, sizeof(CtPhaseStretch));
    for (guint at = first_thread_of(map, run); at < map->threads->len && threads[at].run == run; at++)
        g_array_append_vals(stretches, &g_array_index(map->stretches, CtPhaseStretch, threads[at].first),
                            threads[at].count);
    return stretches;
}

void ct_phase_map_raise_seconds(const CtPhaseMap *map, CtId run, uint64_t from, uint64_t to, double *seconds)
{
    g_autoptr(GArray) stretches = ct_phase_map_run(map, run);
    g_array_sort(stretches, compare_starts);
    uint64_t covered_to[CT_PHASE_NUMBER_LIMIT] = {0};
    uint64_t covered[CT_PHASE_NUMBER_LIMIT] = {0};
    for (guint i = 0; i < stretches->len; i++) {
        const CtPhaseStretch *stretch = &g_array_index(stretches, CtPhaseStretch, i);
        guint phase = stretch->phase;
        uint64_t start = MAX(stretch->start, MAX(from, covered_to[phase]));
        uint64_t end = MIN(stretch->end, to);
        if (end <= start)
            continue;
        covered[phase] += end - start;
        covered_to[phase] = end;
        seconds[phase] = MAX(seconds[phase], covered[phase] / 1e9);
    }
}
