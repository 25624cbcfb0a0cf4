#include "analysis/parallel/wall_scan.h"

#include "base/clock.h"

/* A loop that yields or polls is sampled in user code far more often than this. A longer time in the kernel
 * is more likely the program's own system call, even between two waits. */
static const uint64_t LONGEST_IN_KERNEL = 50 * CT_NS_PER_MS;

/* A measurement whose stack says what the thread was doing. */
typedef struct {
    CtStackClass class;
    CtStackEnd stack_end; /* CT_STACK_NONE if there has been none */
} Evidence;

typedef struct {
    Evidence running; /* the latest */
    Evidence off_cpu;
    bool waits_in_kernel;
    GArray *held; /* CtMeasurement: the time in the kernel since the latest sample, while that is short */
    uint64_t in_kernel; /* all of it */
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

/* False if the stack is missing, or was cut within the system's libraries while the thread was in a call. */
static bool find_evidence(const Scan *scan, const CtMeasurement *measurement, Evidence *evidence)
{
    if (measurement->stack_end == CT_STACK_NONE || measurement->stack_end == CT_STACK_NOT_CAPTURED)
        return false;
    CtId function = ct_result_location(scan->result, measurement->location)->function;
    *evidence =
        (Evidence){ct_classify_stack(scan->classifier, measurement->stack, function), measurement->stack_end};
    return measurement->stack_end == CT_STACK_COMPLETE || measurement->state == CT_STATE_RUNNING ||
           evidence->class.has_program || is_waiting(evidence);
}

static void take(Scan *scan, const CtMeasurement *measurement)
{
    Thread *thread = thread_of(scan, measurement->thread);
    Evidence evidence;
    bool is_known = find_evidence(scan, measurement, &evidence);
    thread->waits_in_kernel |= is_known && evidence.class.waits_in_kernel;
    if (measurement->state != CT_STATE_RUNNING) {
        thread->off_cpu = is_known ? evidence : thread->off_cpu;
        pass_on(scan, thread->off_cpu.stack_end ? &thread->off_cpu : &thread->running, measurement);
    } else if (is_known) {
        release(scan, thread, &evidence);
        thread->running = evidence;
        thread->in_kernel = 0;
        pass_on(scan, &evidence, measurement);
    } else {
        g_array_append_vals(thread->held, measurement, 1);
        thread->in_kernel += measurement->value;
        if (thread->in_kernel > LONGEST_IN_KERNEL)
            release(scan, thread, &no_evidence);
    }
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
    for (Thread *thread; g_hash_table_iter_next(&all, NULL, (void **)&thread);) {
        release(&scan, thread, &thread->running);
        g_array_unref(thread->held);
    }
}
