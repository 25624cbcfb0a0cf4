#include "exact/exact.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/notes.h"
#include "collect/sample/sampler.h"
#include "events/resolve/spec_list.h"
#include "exact/cache_model.h"
#include "exact/executor.h"
#include "exact/obstacles.h"
#include "exact/threads.h"
#include "exact/watched_functions.h"
#include "ingest/executed.h"

/* Often enough to open a short-lived program's files before they are deleted. */
static const uint64_t UPDATE_INTERVAL = 50 * CT_NS_PER_MS;
/* The sampler has passed on every sample that is older than this, unless it is behind. */
static const uint64_t SAMPLE_LATENESS = 500 * CT_NS_PER_MS;

/* After this long one sample in two is kept, then one in three and so on, each standing for the others. The
 * result then grows with the logarithm of the run's length. A rate that the user chose is left alone. */
static const uint64_t THINNING_STEP = 8 * CT_NS_PER_SECOND;

struct CtExact {
    CtSharedMemory *memory;
    CtHandover handover;
    char *geometry; /* of the simulated caches, or NULL */
};

struct CtCounting {
    const CtSessionParts *parts;
    CtSharedMemory *memory;
    CtExactThreads *threads;
    CtSamplePlan *plan;
    CtSampler *sampler; /* or NULL */
    CtSource timer;
    bool thins;
    bool has_native_times;
    GRand *chance;
    uint64_t last_sample; /* 0 if the last feeding brought none */
    GMutex mutex;         /* for what follows */
    GCond changed;
    bool is_started;
    bool is_stopped;
};

/* Translating a block again costs about what this many of its executions save. The environment may say
 * otherwise, to test the second tier. */
static uint64_t hot_threshold(void)
{
    enum {
        USUAL_THRESHOLD = 4000
    };
    const char *text = g_getenv("CLOCKTICK_HOT_THRESHOLD");
    return text ? g_ascii_strtoull(text, NULL, 10) : USUAL_THRESHOLD;
}

CtExact *ct_exact_new(uint64_t resolution, bool samples_paths, GError **error)
{
    CtHandover handover = {0};
    if (!ct_executor_create_runtime(&handover, error))
        return NULL;
    g_autoptr(CtExact) exact = g_new(CtExact, 1);
    *exact = (CtExact){ct_shared_memory_new(resolution, hot_threshold(), samples_paths, error), handover};
    if (!exact->memory)
        return NULL;
    ct_watch_markers(exact->memory);
    ct_shared_memory_describe(exact->memory, &exact->handover);
    return g_steal_pointer(&exact);
}

void ct_exact_simulate(CtExact *exact, const CtCacheSpec *caches)
{
    ct_cache_model_fill(caches, ct_shared_memory_caches(exact->memory));
    exact->geometry = ct_cache_spec_to_string(caches);
}

void ct_exact_free(CtExact *exact)
{
    g_clear_pointer(&exact->memory, ct_shared_memory_free);
    close((int)exact->handover.runtime);
    g_free(exact->geometry);
    g_free(exact);
}

CtExecutor ct_exact_executor(CtExact *exact)
{
    return ct_executor_for(&exact->handover);
}

bool ct_exact_check_start(const CtExact *exact, const char *program, GError **error)
{
    CtObstacle refusal = ct_shared_memory_control(exact->memory)->refusal;
    return refusal == CT_OBSTACLE_NONE || ct_obstacle_refuse(refusal, program, error);
}

static bool has_called(const CtExact *exact, CtWatchKind kind)
{
    return ct_shared_memory_control(exact->memory)->marker_kinds & 1U << kind;
}

bool ct_exact_saw_timers(const CtExact *exact)
{
    return has_called(exact, CT_WATCH_BEGIN);
}

bool ct_exact_saw_levels(const CtExact *exact)
{
    return has_called(exact, CT_WATCH_LEVEL);
}

static bool claim_sample(const CtRawSample *sample, CtMeasurement *measurement, void *self)
{
    CtCounting *counting = self;
    counting->last_sample = counting->parts->origin + sample->time;
    uint64_t stride = counting->thins ? 1 + sample->time / THINNING_STEP : 1;
    /* At random, since a fixed stride could fall into step with the order of the threads. */
    if (stride > 1 && g_rand_int(counting->chance) % stride != 0)
        return false;
    if (stride > 1 && !counting->has_native_times)
        ct_writer_add_note_about(
            counting->parts->writer, (CtSubject){CT_TOPIC_SAMPLES},
            "After the first 8 s, ever fewer timer samples were kept, each standing for those "
            "left out. 'record --exact -F 1000' keeps them all.");
    measurement->value *= (int64_t)stride;
    if (!ct_exact_threads_claim(counting->threads, sample, measurement))
        return false;
    if (sample->in_kernel && !measurement->location)
        measurement->location = ct_executed_kernel(ct_ingest_executed(counting->parts->ingest));
    return true;
}

CtCounting *ct_counting_new(const CtExact *exact, CtSession *session, uint64_t frequency,
                            bool has_native_times, GError **error)
{
    if (!ct_shared_memory_serve(exact->memory, error))
        return NULL;
    ct_memory_map_large_blocks();
    const CtSessionParts *parts = ct_session_parts(session);
    CtCounting *counting = g_new(CtCounting, 1);
    *counting = (CtCounting){.parts = parts,
                             .memory = exact->memory,
                             .threads = ct_exact_threads_new(exact->memory, exact->geometry, parts),
                             .thins = frequency == 0,
                             .has_native_times = has_native_times,
                             .chance = g_rand_new_with_seed(1)};
    ct_run_markers_hand_over(parts->markers, ct_shared_memory_pauses(exact->memory));
    g_mutex_init(&counting->mutex);
    g_cond_init(&counting->changed);

    g_autoptr(GError) refusal = NULL;
    static const char *const events[] = {"cpu-clock", NULL};
    g_autoptr(GPtrArray) specs = ct_event_specs_parse(events, &refusal);
    counting->plan =
        specs ? ct_sample_plan_new(specs, &(CtSampling){.frequency = frequency}, parts->notes, &refusal)
              : NULL;
    counting->sampler = counting->plan ? ct_sampler_new(session, counting->plan, &refusal) : NULL;
    if (counting->sampler) {
        counting->timer = ct_sampler_source(counting->sampler);
        ct_ingest_divert(parts->ingest, claim_sample, counting);
    } else {
        ct_notes_add(parts->notes, "instructions are counted, but time is not shown: %s", refusal->message);
    }
    return counting;
}

void ct_counting_free(CtCounting *counting)
{
    ct_ingest_divert(counting->parts->ingest, NULL, NULL);
    g_clear_pointer(&counting->sampler, ct_sampler_free);
    g_clear_pointer(&counting->plan, ct_sample_plan_free);
    ct_exact_threads_free(counting->threads);
    g_rand_free(counting->chance);
    g_cond_clear(&counting->changed);
    g_mutex_clear(&counting->mutex);
    g_free(counting);
}

static void raise_flag(CtCounting *counting, bool *flag)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counting->mutex);
    *flag = true;
    g_cond_signal(&counting->changed);
}

static void start(void *self)
{
    CtCounting *counting = self;
    raise_flag(counting, &counting->is_started);
    if (counting->sampler)
        counting->timer.start(counting->timer.self);
}

static void stop(void *self)
{
    CtCounting *counting = self;
    raise_flag(counting, &counting->is_stopped);
    if (counting->sampler)
        counting->timer.stop(counting->timer.self);
}

static bool wait_until(CtCounting *counting, uint64_t deadline)
{
    counting->last_sample = 0;
    if (counting->sampler)
        return counting->timer.feed(counting->timer.self, deadline);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counting->mutex);
    if (!counting->is_stopped)
        g_cond_wait_until(&counting->changed, &counting->mutex,
                          deadline / (CT_NS_PER_SECOND / G_USEC_PER_SEC));
    return !counting->is_stopped;
}

static bool is_started(CtCounting *counting)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counting->mutex);
    return counting->is_started;
}

static bool feed(void *self, uint64_t deadline)
{
    CtCounting *counting = self;
    bool has_more = true;
    for (uint64_t now; has_more && (now = ct_perf_now()) < deadline;) {
        has_more = wait_until(counting, MIN(deadline, now + UPDATE_INTERVAL));
        if (is_started(counting))
            ct_exact_threads_start(counting->threads);
        /* A sample brings the update that it needs. More would pile up ended threads that await their
         * samples. */
        if (!counting->last_sample)
            ct_exact_threads_update(counting->threads);
        ct_exact_threads_forget(counting->threads,
                                counting->sampler ? counting->last_sample ?: now - SAMPLE_LATENESS : now);
    }
    return has_more;
}

static void account(void *self, bool last)
{
    CtCounting *counting = self;
    ct_exact_threads_sweep(counting->threads, last);
    if (counting->sampler)
        counting->timer.account(counting->timer.self, last);
}

static uint64_t count_samples(void *self)
{
    const CtCounting *counting = self;
    return counting->sampler ? counting->timer.samples(counting->timer.self) : 0;
}

static void release(void *self)
{
    const CtCounting *counting = self;
    ct_shared_memory_abandon(counting->memory);
}

CtSource ct_counting_source(CtCounting *counting)
{
    return (CtSource){counting, start, stop, feed, account, count_samples, release};
}

uint64_t ct_counting_instructions(const CtCounting *counting)
{
    return ct_exact_threads_instructions(counting->threads);
}
