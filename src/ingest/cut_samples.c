/* A sample and a reading are of different instants, so their frames are never joined. The sample keeps its
 * time, its weight and its part in the kernel, and takes the reading's address and whole user stack.
 *
 * Only a reading of the same thread in the same function will do. So each function's total is the sampler's
 * own, and the readings, which fall at random, divide it among lines and callers. A reading takes the samples
 * since the one before it: taking the nearest in time would favour callers that run for long at a stretch.
 *
 * The more threads there are, the less often each is read. So a function in which a thread was never found
 * takes a reading of its team: the threads of its process that started in the same function. */
#include "ingest/cut_samples.h"

enum {
    /* How many flushes a sample sits out. A function that seldom runs is seldom read. */
    USUAL_WAIT = 2,
    WAIT_FOR_FIRST_READING = 60,
};

typedef struct {
    CtUnwound unwound;
    unsigned flushes;
} Sample;

/* What one thread has in one function. */
typedef struct {
    GArray *samples;
    CtUnwound reading; /* the latest that is of use. It has no path until there is one */
    uint16_t uses;     /* of that reading */
} Function;

typedef struct {
    int32_t pid;
    const void *start;
    unsigned members;
    GHashTable *functions; /* with readings and no samples */
} Team;

typedef struct {
    GHashTable *functions;
    Team *team; /* NULL until it has been read */
} Thread;

struct CtCutSamples {
    CtWriter *writer;
    CtFrames *frames;
    GHashTable *threads; /* by tid */
    GHashTable *teams;   /* a set */
};

void ct_sample_finish(CtWriter *writer, const CtMeasurement *measurement, CtSampleObserver observer)
{
    if (measurement->event)
        ct_writer_add_measurement(writer, measurement);
    if (observer.see)
        observer.see(measurement, observer.data);
}

static void clear_unwound(CtUnwound *unwound)
{
    g_clear_pointer(&unwound->path, g_array_unref);
}

static CtUnwound copy_unwound(const CtUnwound *unwound)
{
    CtUnwound copy = *unwound;
    copy.path = g_array_sized_new(false, false, sizeof(CtId), unwound->path->len);
    g_array_append_vals(copy.path, unwound->path->data, unwound->path->len);
    return copy;
}

static void free_function(void *data)
{
    Function *function = data;
    for (guint i = 0; i < function->samples->len; i++)
        clear_unwound(&g_array_index(function->samples, Sample, i).unwound);
    g_array_unref(function->samples);
    clear_unwound(&function->reading);
    g_free(function);
}

static void free_thread(void *data)
{
    Thread *thread = data;
    g_hash_table_unref(thread->functions);
    g_free(thread);
}

static guint hash_team(const void *key)
{
    const Team *team = key;
    return team->pid ^ g_direct_hash(team->start);
}

static gboolean same_team(const void *left, const void *right)
{
    const Team *a = left, *b = right;
    return a->pid == b->pid && a->start == b->start;
}

static void free_team(void *data)
{
    Team *team = data;
    g_hash_table_unref(team->functions);
    g_free(team);
}

CtCutSamples *ct_cut_samples_new(CtWriter *writer, CtFrames *frames)
{
    CtCutSamples *cut_samples = g_new(CtCutSamples, 1);
    *cut_samples = (CtCutSamples){writer, frames, g_hash_table_new_full(NULL, NULL, NULL, free_thread),
                                  g_hash_table_new_full(hash_team, same_team, free_team, NULL)};
    return cut_samples;
}

void ct_cut_samples_free(CtCutSamples *cut_samples)
{
    g_hash_table_unref(cut_samples->threads);
    g_hash_table_unref(cut_samples->teams);
    g_free(cut_samples);
}

static Thread *thread_of(CtCutSamples *cut_samples, int32_t tid)
{
    Thread *thread = g_hash_table_lookup(cut_samples->threads, GINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new(Thread, 1);
        *thread = (Thread){g_hash_table_new_full(NULL, NULL, NULL, free_function)};
        g_hash_table_insert(cut_samples->threads, GINT_TO_POINTER(tid), thread);
    }
    return thread;
}

static Team *join_team(CtCutSamples *cut_samples, const CtUnwound *reading)
{
    Team key = {reading->pid, reading->start};
    Team *team = g_hash_table_lookup(cut_samples->teams, &key);
    if (!team) {
        team = g_memdup2(&key, sizeof key);
        team->functions = g_hash_table_new_full(NULL, NULL, NULL, free_function);
        g_hash_table_add(cut_samples->teams, team);
    }
    team->members++;
    return team;
}

static Function *function_of(GHashTable *functions, const void *key)
{
    Function *function = g_hash_table_lookup(functions, key);
    if (!function) {
        function = g_new(Function, 1);
        *function = (Function){g_array_new(false, false, sizeof(Sample))};
        g_hash_table_insert(functions, (void *)key, function);
    }
    return function;
}

/* The function may also run where its stack is small, and those samples are whole already. */
static bool stands_for(const CtUnwound *reading, const CtUnwound *sample)
{
    return reading->path && reading->bytes > sample->bytes;
}

static CtId stack_of(CtCutSamples *cut_samples, CtUnwound *unwound)
{
    CtId *stack = &unwound->measurement.stack;
    if (!*stack)
        *stack = ct_frames_store(cut_samples->frames, 0, (CtId *)unwound->path->data, unwound->path->len);
    return *stack;
}

static CtMeasurement replace_user_part(CtCutSamples *cut_samples, const CtUnwound *sample, Function *function)
{
    CtUnwound *reading = &function->reading;
    CtMeasurement measurement = sample->measurement;
    measurement.flags |= function->uses * CT_SAMPLE_REPEAT;
    function->uses += function->uses < UINT16_MAX;
    measurement.stack = stack_of(cut_samples, reading);
    measurement.stack_end = reading->measurement.stack_end;
    if (sample->in_kernel) {
        CtId entry =
            ct_frames_store(cut_samples->frames, measurement.stack, &reading->measurement.location, 1);
        measurement.stack =
            ct_frames_store(cut_samples->frames, entry, (CtId *)sample->path->data, sample->kernel_frames);
    } else {
        measurement.location = reading->measurement.location;
        measurement.origin = reading->measurement.origin;
        measurement.flags &= ~CT_SAMPLE_PRECISE;
    }
    return measurement;
}

/* With the reading of `source` if there is one that stands for it, or else cut short. */
static void write_sample(CtCutSamples *cut_samples, CtUnwound *sample, Function *source)
{
    if (source && stands_for(&source->reading, sample))
        sample->measurement = replace_user_part(cut_samples, sample, source);
    else
        stack_of(cut_samples, sample);
    ct_sample_finish(cut_samples->writer, &sample->measurement, sample->observer);
    clear_unwound(sample);
}

/* Writes the samples that the reading stands for if they have sat out `wait` flushes, and the others if they
 * have sat out `longest_wait`. */
static void release(CtCutSamples *cut_samples, const Team *team, Function *function, unsigned wait,
                    unsigned longest_wait)
{
    guint kept = 0;
    for (guint i = 0; i < function->samples->len; i++) {
        Sample *sample = &g_array_index(function->samples, Sample, i);
        bool has_own = stands_for(&function->reading, &sample->unwound);
        if (sample->flushes < (has_own ? wait : longest_wait))
            g_array_index(function->samples, Sample, kept++) = *sample;
        else if (has_own || !team)
            write_sample(cut_samples, &sample->unwound, function);
        else
            write_sample(cut_samples, &sample->unwound,
                         g_hash_table_lookup(team->functions, sample->unwound.function));
    }
    g_array_set_size(function->samples, kept);
}

void ct_cut_samples_add_sample(CtCutSamples *cut_samples, const CtUnwound *sample)
{
    Function *function = function_of(thread_of(cut_samples, sample->tid)->functions, sample->function);
    g_array_append_vals(function->samples, &(Sample){copy_unwound(sample)}, 1);
}

static bool is_of_use(const Function *function, const CtUnwound *reading)
{
    for (guint i = 0; i < function->samples->len; i++)
        if (stands_for(reading, &g_array_index(function->samples, Sample, i).unwound))
            return true;
    return reading->bytes >= function->reading.bytes;
}

static void keep_reading(Function *function, const CtUnwound *reading)
{
    clear_unwound(&function->reading);
    function->reading = copy_unwound(reading);
    function->uses = 0;
}

void ct_cut_samples_add_reading(CtCutSamples *cut_samples, const CtUnwound *reading)
{
    Thread *thread = thread_of(cut_samples, reading->tid);
    if (!thread->team)
        thread->team = join_team(cut_samples, reading);
    Function *function = function_of(thread->functions, reading->function);
    if (!is_of_use(function, reading))
        return;
    keep_reading(function, reading);
    release(cut_samples, NULL, function, 0, UINT_MAX);
    if (reading->start && reading->start == thread->team->start)
        keep_reading(function_of(thread->team->functions, reading->function), reading);
}

static void flush_thread(CtCutSamples *cut_samples, const Thread *thread, bool last)
{
    unsigned wait = last ? 0 : USUAL_WAIT;
    unsigned longest_wait = thread->team && !last ? WAIT_FOR_FIRST_READING : wait;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, thread->functions);
    for (Function *function; g_hash_table_iter_next(&iterator, NULL, (void **)&function);) {
        release(cut_samples, thread->team, function, wait, longest_wait);
        for (guint i = 0; i < function->samples->len; i++)
            g_array_index(function->samples, Sample, i).flushes++;
    }
}

void ct_cut_samples_flush(CtCutSamples *cut_samples, bool last)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, cut_samples->threads);
    for (void *thread; g_hash_table_iter_next(&iterator, NULL, &thread);)
        flush_thread(cut_samples, thread, last);
}

void ct_cut_samples_forget(CtCutSamples *cut_samples, int32_t tid)
{
    const Thread *thread = g_hash_table_lookup(cut_samples->threads, GINT_TO_POINTER(tid));
    if (!thread)
        return;
    flush_thread(cut_samples, thread, true);
    if (thread->team && --thread->team->members == 0)
        g_hash_table_remove(cut_samples->teams, thread->team);
    g_hash_table_remove(cut_samples->threads, GINT_TO_POINTER(tid));
}
