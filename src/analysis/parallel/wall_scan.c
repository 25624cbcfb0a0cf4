#include "analysis/parallel/wall_scan.h"

#include "base/clock.h"
#include "base/order.h"

/* A loop that yields or polls is sampled in user code far more often than this. A longer time in the kernel
 * is more likely the program's own system call, even between two waits. */
static const uint64_t LONGEST_IN_KERNEL = 50 * CT_NS_PER_MS;

/* Time off the CPU is best judged by other such time, so samples stand in only this far apart. */
static const uint64_t BETWEEN_SAMPLES = 20 * CT_NS_PER_MS;

/* A measurement whose stack says what the thread was doing. */
typedef struct {
    CtStackClass class;
    CtStackEnd stack_end; /* CT_STACK_NONE if there has been none */
    uint64_t time;        /* its middle */
} Evidence;

typedef struct {
    Evidence running;   /* the latest */
    Evidence in_openmp; /* likewise, of any state */
    bool waits_in_kernel;
    GArray *held; /* CtMeasurement: the time in the kernel since the latest sample, while that is short */
    uint64_t in_kernel; /* all of it */
    /* Time off the CPU does not come in order, so what has no stack is placed at the end. */
    GArray *unplaced;  /* CtMeasurement */
    GArray *sightings; /* Evidence */
    uint64_t last_sampled_sighting;
} Thread;

typedef struct {
    CtClassifier *classifier;
    CtResult *result;
    CtThreadTimeVisitor *visit;
    void *data;
    GHashTable *threads;
    CtId latest_id;
    Thread *latest;
} Scan;

static const Evidence no_evidence;

static Thread *thread_of(Scan *scan, CtId id)
{
    if (scan->latest && id == scan->latest_id)
        return scan->latest;
    scan->latest_id = id;
    scan->latest = g_hash_table_lookup(scan->threads, GUINT_TO_POINTER(id));
    if (!scan->latest) {
        scan->latest = g_new0(Thread, 1);
        scan->latest->held = g_array_new(false, false, sizeof(CtMeasurement));
        scan->latest->unplaced = g_array_new(false, false, sizeof(CtMeasurement));
        scan->latest->sightings = g_array_new(false, false, sizeof(Evidence));
        g_hash_table_insert(scan->threads, GUINT_TO_POINTER(id), scan->latest);
    }
    return scan->latest;
}

static void pass_on(const Scan *scan, const Evidence *evidence, const CtMeasurement *measurement)
{
    uint64_t length = MIN(measurement->span ?: (uint64_t)measurement->value, measurement->time);
    CtThreadTime time = {measurement, evidence->class, evidence->stack_end, measurement->time - length,
                         measurement->time};
    if (length > 0)
        scan->visit(&time, scan->data);
}

static bool is_waiting(const Evidence *evidence)
{
    return evidence->class.activity != CT_IN_PROGRAM;
}

/* `next` is the sample that follows the held time. */
static void release(const Scan *scan, Thread *thread, const Evidence *next)
{
    if (thread->held->len == 0)
        return;
    const Evidence *before = &thread->running;
    const Evidence *waiting = is_waiting(before) ? before : next;
    bool was_waiting = thread->in_kernel <= LONGEST_IN_KERNEL &&
                       (thread->waits_in_kernel || (is_waiting(before) && is_waiting(next)));
    for (guint i = 0; i < thread->held->len; i++)
        pass_on(scan, was_waiting ? waiting : &no_evidence, &g_array_index(thread->held, CtMeasurement, i));
    g_array_set_size(thread->held, 0);
}

static uint64_t middle_of(const CtMeasurement *measurement)
{
    return measurement->time - MIN(measurement->span, measurement->time) / 2;
}

/* False if the stack is missing, or was cut within the system's libraries while the thread was in a call. */
static bool find_evidence(const Scan *scan, const CtMeasurement *measurement, Evidence *evidence)
{
    if (measurement->stack_end == CT_STACK_NONE || measurement->stack_end == CT_STACK_NOT_CAPTURED)
        return false;
    CtId function = ct_result_location(scan->result, measurement->location)->function;
    *evidence = (Evidence){ct_classify_stack(scan->classifier, measurement->stack, function),
                           measurement->stack_end, middle_of(measurement)};
    return measurement->stack_end == CT_STACK_COMPLETE || measurement->state == CT_STATE_RUNNING ||
           evidence->class.has_program || is_waiting(evidence);
}

static void take_sample(const Scan *scan, Thread *thread, const Evidence *evidence)
{
    release(scan, thread, evidence);
    thread->running = *evidence;
    thread->in_kernel = 0;
    if (evidence->time >= thread->last_sampled_sighting + BETWEEN_SAMPLES) {
        thread->last_sampled_sighting = evidence->time;
        g_array_append_vals(thread->sightings, evidence, 1);
    }
}

static void hold(const Scan *scan, Thread *thread, const CtMeasurement *measurement)
{
    g_array_append_vals(thread->held, measurement, 1);
    thread->in_kernel += measurement->value;
    if (thread->in_kernel > LONGEST_IN_KERNEL)
        release(scan, thread, &no_evidence);
}

static void take(Scan *scan, const CtMeasurement *measurement)
{
    Thread *thread = thread_of(scan, measurement->thread);
    bool is_running = measurement->state == CT_STATE_RUNNING;
    Evidence evidence;
    if (!find_evidence(scan, measurement, &evidence)) {
        if (is_running)
            hold(scan, thread, measurement);
        else
            g_array_append_vals(thread->unplaced, measurement, 1);
        return;
    }
    thread->waits_in_kernel |= evidence.class.waits_in_kernel;
    if (evidence.class.activity == CT_IN_OPENMP)
        thread->in_openmp = evidence;
    if (is_running)
        take_sample(scan, thread, &evidence);
    else
        g_array_append_val(thread->sightings, evidence);
    pass_on(scan, &evidence, measurement);
}

static int compare_times(const void *left, const void *right)
{
    return CT_COMPARE(((const Evidence *)left)->time, ((const Evidence *)right)->time);
}

static const Evidence *nearest(const GArray *sightings, uint64_t time)
{
    const Evidence *all = (const Evidence *)sightings->data;
    size_t after = CT_PARTITION_POINT(i, sightings->len, all[i].time < time);
    if (after == 0)
        return sightings->len > 0 ? all : &no_evidence;
    bool is_earlier = after == sightings->len || time - all[after - 1].time <= all[after].time - time;
    return &all[after - is_earlier];
}

static void finish(const Scan *scan, Thread *thread)
{
    release(scan, thread, &thread->running);
    if (thread->unplaced->len > 0)
        g_array_sort(thread->sightings, compare_times);
    for (guint i = 0; i < thread->unplaced->len; i++) {
        const CtMeasurement *measurement = &g_array_index(thread->unplaced, CtMeasurement, i);
        /* A runtime sleeps on a futex, which a program's regions seldom do. */
        bool is_openmp = measurement->state == CT_STATE_LOCK && is_waiting(&thread->in_openmp);
        pass_on(scan, is_openmp ? &thread->in_openmp : nearest(thread->sightings, middle_of(measurement)),
                measurement);
    }
    g_array_unref(thread->held);
    g_array_unref(thread->unplaced);
    g_array_unref(thread->sightings);
}

static void take_all(const CtMeasurement *measurements, size_t count, void *scan)
{
    for (size_t i = 0; i < count; i++)
        if (measurements[i].value > 0)
            take(scan, &measurements[i]);
}

void ct_wall_scan(CtClassifier *classifier, CtResult *result, CtId event, CtThreadTimeVisitor *visit,
                  void *data)
{
    g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Scan scan = {classifier, result, visit, data, threads};
    ct_result_scan(result, event, 0, G_MAXUINT64, take_all, &scan);
    GHashTableIter all;
    g_hash_table_iter_init(&all, threads);
    for (Thread *thread; g_hash_table_iter_next(&all, NULL, (void **)&thread);)
        finish(&scan, thread);
}
