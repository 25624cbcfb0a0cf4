/* An update looks for deaths first, then for new slots, then fetches the logs and reads the journals, and
 * only then the counters of the dead. In that order everything that a dead thread wrote, its children's slots
 * included, has been seen by the time that its memory is freed. */
#include "exact/threads.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/notes.h"
#include "collect/os/process.h"
#include "collect/perf/perf.h"
#include "exact/obstacles.h"
#include "exact/path_samples.h"
#include "exact/spaces.h"
#include "exact/thread_counts.h"
#include "ingest/generations.h"

/* One program's run in one process. */
typedef struct {
    char name[CT_NAME_SIZE];
    bool is_ending; /* by its own doing */
} Process;

typedef struct Thread {
    CtThreadHeader *shared; /* NULL once it has been retired */
    CtThreadHeader header;  /* a copy of that */
    uint32_t slot;
    CtCountedSpace *space;
    CtTranslatedCode *code;
    CtCounters *counters;          /* NULL once it has been retired */
    CtThreadCounts *thread_counts; /* NULL until it has something to count */
    CtThreadRegions *regions;
    Process *process;       /* counted by reference; NULL until it has started */
    struct Thread *earlier; /* with the same id, before an exec */
    struct Thread *later;
    CtId id;
    uint32_t pid_generation, tid_generation;
    uint64_t retired_at;
    bool was_busy;    /* it has closed an interval since the last sweep */
    bool is_replaced; /* its process has executed another program */
    bool is_dead;
} Thread;

struct CtExactThreads {
    const CtSessionParts *parts;
    CtTranslatedCodeServices services;
    CtCountWriter count_writer;
    CtPathSamples *paths; /* or NULL */
    CtRunRegions regions;
    GArray *counters; /* CtBlockCount, of whichever interval is being read */
    GArray *counts;   /* the same, derived */
    uint64_t counting_since;
    bool is_counting;
    uint64_t pid_namespace;
    CtTargetSpaces spaces;
    GPtrArray *active; /* not yet retired, by slot */
    GQueue retired;
    GHashTable *latest; /* threads by id, in this pid namespace */
    CtGenerations *generations;
    uint64_t updated_at;
    unsigned updates;
};

static void free_thread(void *data)
{
    Thread *thread = data;
    g_clear_pointer(&thread->counters, ct_counters_free);
    g_clear_pointer(&thread->thread_counts, ct_thread_counts_free);
    g_clear_pointer(&thread->regions, ct_thread_regions_free);
    g_clear_pointer(&thread->process, g_rc_box_release);
    ct_translated_code_unref(thread->code);
    g_free(thread);
}

CtExactThreads *ct_exact_threads_new(CtSharedMemory *memory, const char *geometry,
                                     const CtSessionParts *parts)
{
    struct stat status = {0};
    stat("/proc/self/ns/pid", &status);
    CtExactThreads *threads = g_new(CtExactThreads, 1);
    *threads = (CtExactThreads){
        .parts = parts,
        .services = {memory, ct_ingest_executed(parts->ingest), parts},
        .regions = {parts->writer},
        .counters = g_array_new(false, false, sizeof(CtBlockCount)),
        .counts = g_array_new(false, false, sizeof(CtBlockCount)),
        .is_counting = parts->target->delay == 0,
        .pid_namespace = status.st_ino,
        .active = g_ptr_array_new(),
        .latest = g_hash_table_new(NULL, NULL),
        .generations = ct_generations_new(),
    };
    ct_spaces_init(&threads->spaces, &threads->services);
    ct_count_writer_init(&threads->count_writer, parts, ct_shared_memory_control(memory)->resolution);
    if (geometry)
        ct_count_writer_add_misses(&threads->count_writer, geometry);
    if (ct_shared_memory_control(memory)->samples_paths)
        threads->paths = ct_path_samples_new(parts);
    return threads;
}

void ct_exact_threads_free(CtExactThreads *threads)
{
    g_ptr_array_set_free_func(threads->active, free_thread);
    g_ptr_array_unref(threads->active);
    g_queue_clear_full(&threads->retired, free_thread);
    g_hash_table_unref(threads->latest);
    ct_generations_free(threads->generations);
    ct_spaces_clear(&threads->spaces);
    g_array_unref(threads->counters);
    g_array_unref(threads->counts);
    ct_count_writer_clear(&threads->count_writer);
    g_clear_pointer(&threads->paths, ct_path_samples_free);
    ct_run_regions_clear(&threads->regions);
    g_free(threads);
}

static bool has_our_ids(const CtExactThreads *threads, const Thread *thread)
{
    return thread->header.tid && thread->header.pid_namespace == threads->pid_namespace;
}

static Process *process_of(const CtExactThreads *threads, const Thread *thread)
{
    for (guint i = 0; thread->header.tid != thread->header.pid && i < threads->active->len; i++) {
        const Thread *other = threads->active->pdata[i];
        if (other->process && other->space == thread->space && other->header.pid == thread->header.pid)
            return g_rc_box_acquire(other->process);
    }
    Process *process = g_rc_box_new0(Process);
    g_strlcpy(process->name, thread->header.name, sizeof process->name);
    return process;
}

/* An exec keeps its ids. Every other thread has been given a new one. */
static void find_generations(CtExactThreads *threads, Thread *thread)
{
    const CtThreadHeader *header = &thread->header;
    if (!thread->space->awaits_exec)
        ct_generations_advance(threads->generations, header->pid_namespace, header->tid);
    thread->space->awaits_exec = false;
    thread->pid_generation = ct_generations_current(threads->generations, header->pid_namespace, header->pid);
    thread->tid_generation = ct_generations_current(threads->generations, header->pid_namespace, header->tid);
}

static void find_replaced(CtExactThreads *threads, const Thread *first)
{
    for (guint i = 0; first->header.pid_namespace && threads->active->pdata[i] != first; i++) {
        Thread *thread = threads->active->pdata[i];
        thread->is_replaced |= thread->header.pid == first->header.pid &&
                               thread->header.pid_namespace == first->header.pid_namespace;
    }
}

static void introduce(CtExactThreads *threads, Thread *thread)
{
    if (thread->space->awaits_exec)
        find_replaced(threads, thread);
    find_generations(threads, thread);
    thread->process = process_of(threads, thread);
    thread->regions =
        ct_thread_regions_new(&threads->regions, thread->header.starts_paused, thread->header.was_forked);
    if (!has_our_ids(threads, thread))
        return;
    void *key = GINT_TO_POINTER(thread->header.tid);
    thread->earlier = g_hash_table_lookup(threads->latest, key);
    if (thread->earlier)
        thread->earlier->later = thread;
    g_hash_table_insert(threads->latest, key, thread);
}

static CtThread describe(const CtExactThreads *threads, const Thread *thread)
{
    const CtThreadHeader *header = &thread->header;
    return (CtThread){threads->parts->run,   header->pid,  header->tid,
                      thread->process->name, header->name, thread->pid_generation,
                      thread->tid_generation};
}

static CtId id_of(const CtExactThreads *threads, Thread *thread)
{
    CtThread description = describe(threads, thread);
    if (!thread->id)
        thread->id = ct_writer_add_thread(threads->parts->writer, &description);
    return thread->id;
}

static void read_header(CtExactThreads *threads, Thread *thread)
{
    CtThreadHeader *header = &thread->header;
    CtThreadHeader before = *header;
    /* These three are each stored after what they vouch for, so they are read before it. */
    uint32_t is_released = __atomic_load_n(&thread->shared->is_released, __ATOMIC_ACQUIRE);
    uint32_t state = __atomic_load_n(&thread->shared->state, __ATOMIC_ACQUIRE);
    int32_t tid = __atomic_load_n(&thread->shared->tid, __ATOMIC_ACQUIRE);
    *header = *thread->shared;
    header->is_released = is_released;
    header->state = state;
    header->tid = tid;
    header->name[sizeof header->name - 1] = header->path[sizeof header->path - 1] = '\0';
    if (header->tid && !thread->process)
        introduce(threads, thread);
    if (thread->process && (header->state == CT_THREAD_ENDING || header->state == CT_THREAD_LEAVING))
        thread->process->is_ending = true;
    if (thread->id && strcmp(before.name, header->name) != 0) {
        CtThread description = describe(threads, thread);
        ct_writer_update_thread(threads->parts->writer, thread->id, &description);
    }
}

/* A later thread with the same id shows a death too. In another pid namespace, ids cannot be asked about. */
static void find_deaths(CtExactThreads *threads)
{
    for (guint i = 0; i < threads->active->len; i++) {
        Thread *thread = threads->active->pdata[i];
        thread->is_dead = thread->later || thread->is_replaced ||
                          (has_our_ids(threads, thread) &&
                           tgkill(thread->header.pid, thread->header.tid, 0) != 0 && errno == ESRCH);
    }
    for (guint i = 0; i < threads->active->len; i++) {
        Thread *thread = threads->active->pdata[i];
        read_header(threads, thread);
        /* A process that is exiting may still be sampled for long, while the kernel frees its memory. */
        if (thread->header.state == CT_THREAD_ENDED || !has_our_ids(threads, thread))
            thread->is_dead |= thread->header.is_released;
    }
}

static void add_thread(CtExactThreads *threads, CtThreadHeader *shared)
{
    CtCountedSpace *space = ct_spaces_enter(&threads->spaces, shared->space);
    if (!space)
        return;
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){.shared = shared,
                       .slot = shared->slot.number,
                       .space = space,
                       .code = ct_translated_code_ref(space->code),
                       .counters = ct_counters_new(threads->services.memory, shared)};
    g_ptr_array_add(threads->active, thread);
    read_header(threads, thread);
}

static void find_slots(CtExactThreads *threads)
{
    g_autoptr(GArray) slots = ct_shared_memory_take_slots(threads->services.memory);
    for (guint i = 0; i < slots->len; i++) {
        CtExtent extent = g_array_index(slots, CtExtent, i);
        CtSlotHeader *slot = ct_shared_memory_at(threads->services.memory, extent);
        if (slot->kind == CT_SLOT_SPACE)
            ct_spaces_add(&threads->spaces, extent);
        else if (slot->kind == CT_SLOT_THREAD)
            add_thread(threads, (CtThreadHeader *)slot);
    }
}

static uint64_t run_time(const CtExactThreads *threads, uint64_t time)
{
    return MAX(time, threads->parts->origin) - threads->parts->origin;
}

static bool has_run(const Thread *thread)
{
    return thread->process && ct_translated_code_counter_count(thread->code) > 0;
}

static CtThreadCounts *thread_counts_of(CtExactThreads *threads, Thread *thread)
{
    uint64_t start = run_time(threads, MAX(thread->header.started, threads->counting_since));
    if (!thread->thread_counts)
        thread->thread_counts = ct_thread_counts_new(&threads->count_writer, thread->code, thread->regions,
                                                     id_of(threads, thread), start);
    return thread->thread_counts;
}

/* Those of the interval that has just ended. */
static void take_paths(CtExactThreads *threads, Thread *thread, uint64_t end)
{
    if (!threads->paths)
        return;
    CtMeasurement common = {.thread = thread->id};
    if (threads->is_counting)
        common.cluster = ct_thread_counts_last_cluster(thread->thread_counts);
    ct_path_samples_write(threads->paths, thread->code, thread->slot, end, thread->regions,
                          threads->is_counting ? &common : NULL);
}

static void take_marker(CtExactThreads *threads, Thread *thread, const CtIntervalCut *cut)
{
    CtThreadCounts *thread_counts = threads->is_counting ? thread_counts_of(threads, thread) : NULL;
    if (thread_counts)
        ct_thread_counts_add_part(thread_counts, ct_thread_regions_current(thread->regions),
                                  threads->counters, run_time(threads, cut->time));
    if (ct_thread_regions_follow(thread->regions, cut) && thread_counts)
        ct_thread_counts_add_entry(thread_counts);
}

/* Those that were fetched before its journal was read, so that their blocks are known. */
static void take_intervals(CtExactThreads *threads, Thread *thread)
{
    for (CtIntervalCut cut; has_run(thread) && ct_counters_next(thread->counters, threads->counters, &cut);) {
        if (cut.misses) {
            if (threads->is_counting)
                ct_thread_counts_add_misses(thread_counts_of(threads, thread), cut.misses);
            continue;
        }
        if (cut.action != CT_MARKER_NONE) {
            take_marker(threads, thread, &cut);
            continue;
        }
        thread->was_busy = true;
        if (threads->is_counting)
            ct_thread_counts_add_interval(thread_counts_of(threads, thread), threads->counters,
                                          run_time(threads, cut.time));
        take_paths(threads, thread, cut.time);
    }
    if (thread->header.log.was_full)
        ct_notes_add_about(
            threads->parts->notes, (CtSubject){CT_TOPIC_TIMING},
            "The recorder fell behind, so some intervals are longer than --resolution and their phases "
            "are blurred. The counts are still exact.");
}

static bool peek(CtExactThreads *threads, const Thread *thread)
{
    if (!ct_counters_peek(thread->counters, ct_translated_code_counter_count(thread->code),
                          threads->counters))
        return false;
    ct_counter_traits_derive(ct_translated_code_traits(thread->code), threads->counters, threads->counts);
    ct_merge_counts(threads->counts);
    return true;
}

/* A busy thread's open interval is a moment's work, but a sleeping one's may be all that it ever did. */
static void sweep(CtExactThreads *threads, Thread *thread, bool last)
{
    if (!has_run(thread) || !threads->is_counting)
        return;
    uint64_t now = ct_perf_now();
    /* The launched process is waited for late, so it may have ended without being found dead. */
    bool has_ended = (thread->is_dead || thread->header.state == CT_THREAD_ENDING) && thread->header.ended;
    /* An update can take long, and the thread was last seen running at its start. */
    uint64_t end = run_time(threads, has_ended ? MIN(thread->header.ended, now) : threads->updated_at);
    CtThreadCounts *thread_counts = thread_counts_of(threads, thread);
    if (last && peek(threads, thread))
        ct_thread_counts_add_interval(thread_counts, threads->counts, end);
    else if (!thread->was_busy && peek(threads, thread))
        ct_thread_counts_add_provisional(thread_counts, threads->counts);
    if (last)
        take_paths(threads, thread, now);
    thread->was_busy = false;
    ct_thread_counts_flush(thread_counts, thread->slot, end);
}

static bool namespace_has_process(uint64_t inode)
{
    g_autoptr(GArray) processes = ct_process_list();
    for (guint i = 0; i < processes->len; i++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/ns/pid", g_array_index(processes, pid_t, i));
        struct stat status;
        if (stat(path, &status) == 0 && status.st_ino == inode)
            return true;
    }
    return false;
}

/* One that has not been waited for still takes signals, so it has not been found dead. */
static bool is_gone(const CtExactThreads *threads, const Thread *thread)
{
    CtProcess found;
    if (thread->is_dead)
        return true;
    if (has_our_ids(threads, thread))
        return !ct_process_find(thread->header.tid, &found) || found.exited;
    return thread->header.pid_namespace && !namespace_has_process(thread->header.pid_namespace);
}

static void note_ending(const CtExactThreads *threads, const Thread *thread)
{
    const CtSessionParts *parts = threads->parts;
    if (thread->regions && thread->header.state != CT_THREAD_RUNNING)
        ct_thread_regions_end(thread->regions);
    if (thread->header.state == CT_THREAD_LEAVING)
        ct_obstacle_note(parts, thread->header.obstacle, thread->header.path);
    if (thread->header.state != CT_THREAD_RUNNING || !thread->process || thread->process->is_ending)
        return;
    bool was_killed = is_gone(threads, thread);
    ct_notes_add(
        parts->notes,
        "%s was %s. It is counted up to that moment, but may be off by one pass through the code that "
        "each thread was in.",
        thread->process->name, was_killed ? "killed" : "still running when recording ended");
    if (!was_killed)
        ct_writer_mark_partial(parts->writer, parts->run, "a process was still running when recording ended");
}

static void retire(CtExactThreads *threads, Thread *thread)
{
    if (has_run(thread) && threads->is_counting)
        ct_writer_end_thread(threads->parts->writer, id_of(threads, thread));
    sweep(threads, thread, true);
    note_ending(threads, thread);
    g_clear_pointer(&thread->counters, ct_counters_free);
    ct_spaces_leave(&threads->spaces, g_steal_pointer(&thread->space), g_steal_pointer(&thread->shared));
    thread->retired_at = threads->updated_at;
    g_queue_push_tail(&threads->retired, thread);
}

static void note_shortages(const CtExactThreads *threads)
{
    const CtControl *control = ct_shared_memory_control(threads->services.memory);
    if (control->has_lost)
        ct_obstacle_note_loss(threads->parts);
    if (control->caches.has_lost)
        ct_writer_mark_partial(threads->parts->writer, threads->parts->run,
                               "the recorder fell behind, and some simulated misses were lost");
    if (control->has_paused)
        ct_notes_add(threads->parts->notes,
                     "Some programs waited to start until the recorder had caught up, so "
                     "the run took longer. The counts are still exact.");
}

void ct_exact_threads_update(CtExactThreads *threads)
{
    threads->updated_at = ct_perf_now();
    threads->updates++;
    find_deaths(threads);
    find_slots(threads);
    for (guint i = 0; i < threads->active->len; i++)
        ct_counters_fetch(((Thread *)threads->active->pdata[i])->counters);
    for (guint i = 0; i < threads->active->len; i++) {
        const Thread *thread = threads->active->pdata[i];
        if (thread->process && thread->space->updated != threads->updates) {
            thread->space->updated = threads->updates;
            ct_translated_code_update(thread->code, thread->header.pid);
        }
    }
    guint kept = 0;
    for (guint i = 0; i < threads->active->len; i++) {
        Thread *thread = threads->active->pdata[i];
        take_intervals(threads, thread);
        if (thread->is_dead)
            retire(threads, thread);
        else
            threads->active->pdata[kept++] = thread;
    }
    g_ptr_array_set_size(threads->active, (int)kept);
}

void ct_exact_threads_sweep(CtExactThreads *threads, bool last)
{
    ct_exact_threads_update(threads);
    if (last) /* for the deaths of those that were only just found */
        ct_exact_threads_update(threads);
    for (guint i = 0; i < threads->active->len; i++) {
        sweep(threads, threads->active->pdata[i], last);
        if (last)
            note_ending(threads, threads->active->pdata[i]);
    }
    note_shortages(threads);
    if (last && threads->regions.tree)
        ct_region_tree_add_notes(threads->regions.tree, threads->parts->notes);
    ct_count_writer_flush(&threads->count_writer);
}

void ct_exact_threads_start(CtExactThreads *threads)
{
    if (threads->is_counting)
        return;
    ct_exact_threads_update(threads);
    threads->is_counting = true;
    threads->counting_since = threads->updated_at;
    for (guint i = 0; i < threads->active->len; i++) {
        Thread *thread = threads->active->pdata[i];
        g_autoptr(GArray) dropped = ct_translated_code_take_corrections(thread->code, thread->slot);
        if (has_run(thread) && peek(threads, thread))
            ct_thread_counts_add_part(thread_counts_of(threads, thread), CT_PAUSED, threads->counts, 0);
    }
}

void ct_exact_threads_forget(CtExactThreads *threads, uint64_t time)
{
    for (Thread *thread; (thread = g_queue_peek_head(&threads->retired)) && thread->retired_at <= time;) {
        if (thread->earlier)
            thread->earlier->later = thread->later;
        void *key = GINT_TO_POINTER(thread->header.tid);
        if (thread->later)
            thread->later->earlier = thread->earlier;
        else if (has_our_ids(threads, thread) && thread->earlier)
            g_hash_table_insert(threads->latest, key, thread->earlier);
        else if (has_our_ids(threads, thread))
            g_hash_table_remove(threads->latest, key);
        free_thread(g_queue_pop_head(&threads->retired));
    }
}

static Thread *find_helped(const CtExactThreads *threads, int32_t helper)
{
    for (guint i = threads->active->len; i--;)
        if (((Thread *)threads->active->pdata[i])->header.helper == helper)
            return threads->active->pdata[i];
    for (const GList *link = threads->retired.tail; link; link = link->prev)
        if (((Thread *)link->data)->header.helper == helper)
            return link->data;
    return NULL;
}

bool ct_exact_threads_claim(CtExactThreads *threads, const CtRawSample *sample, CtMeasurement *measurement)
{
    uint64_t time = threads->parts->origin + sample->time;
    if (time > threads->updated_at)
        ct_exact_threads_update(threads);
    Thread *thread = g_hash_table_lookup(threads->latest, GINT_TO_POINTER(sample->tid));
    if (!thread && sample->tid)
        thread = find_helped(threads, sample->tid);
    while (thread && thread->earlier && thread->earlier->header.ended >= time)
        thread = thread->earlier;
    if (thread && thread->later && ct_translated_code_counter_count(thread->code) == 0)
        thread = thread->later;
    if (!thread || (thread->header.state == CT_THREAD_LEAVING && thread->header.ended < time))
        return !ct_shared_memory_control(threads->services.memory)->pauses.is_paused;
    measurement->region =
        thread->regions ? ct_thread_regions_at(thread->regions, time - sample->postponed) : 0;
    if (measurement->region == CT_PAUSED)
        return false;
    measurement->thread = id_of(threads, thread);
    measurement->cluster =
        thread->thread_counts ? ct_thread_counts_cluster_at(thread->thread_counts, sample->time) : 0;
    if (!sample->in_kernel)
        measurement->location =
            ct_translated_code_sample_location(thread->code, sample->address, &measurement->flags);
    else if (sample->registers && ct_translated_code_is_overhead(thread->code, sample->registers->pc))
        measurement->location = ct_executed_translator(threads->services.executed);
    ct_executed_add_cost(threads->services.executed, measurement->location, measurement->value);
    return true;
}

uint64_t ct_exact_threads_instructions(const CtExactThreads *threads)
{
    return threads->count_writer.total;
}
