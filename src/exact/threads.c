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
    CtCode *code;
    CtCounters *counters;   /* NULL once it has been retired */
    CtLedger *ledger;       /* NULL until it has something to count */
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

struct CtRoster {
    const CtSessionParts *parts;
    CtCodeServices services;
    CtBooks books;
    GArray *counters; /* CtBlockCount, of whichever interval is being read */
    GArray *counts;   /* the same, derived */
    uint64_t counting_since;
    bool is_counting;
    uint64_t pid_namespace;
    CtSpaces spaces;
    GPtrArray *threads; /* not yet retired, by slot */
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
    g_clear_pointer(&thread->ledger, ct_ledger_free);
    g_clear_pointer(&thread->process, g_rc_box_release);
    ct_code_unref(thread->code);
    g_free(thread);
}

CtRoster *ct_roster_new(CtSharedMemory *memory, const CtSessionParts *parts)
{
    struct stat status = {0};
    stat("/proc/self/ns/pid", &status);
    CtRoster *roster = g_new(CtRoster, 1);
    *roster = (CtRoster){
        .parts = parts,
        .services = {memory, ct_ingest_executed(parts->ingest), parts},
        .counters = g_array_new(false, false, sizeof(CtBlockCount)),
        .counts = g_array_new(false, false, sizeof(CtBlockCount)),
        .is_counting = parts->target->delay == 0,
        .pid_namespace = status.st_ino,
        .threads = g_ptr_array_new(),
        .latest = g_hash_table_new(NULL, NULL),
        .generations = ct_generations_new(),
    };
    ct_spaces_init(&roster->spaces, &roster->services);
    ct_books_init(&roster->books, parts->writer, parts->run, ct_shared_memory_control(memory)->resolution);
    return roster;
}

void ct_roster_free(CtRoster *roster)
{
    g_ptr_array_set_free_func(roster->threads, free_thread);
    g_ptr_array_unref(roster->threads);
    g_queue_clear_full(&roster->retired, free_thread);
    g_hash_table_unref(roster->latest);
    ct_generations_free(roster->generations);
    ct_spaces_clear(&roster->spaces);
    g_array_unref(roster->counters);
    g_array_unref(roster->counts);
    ct_books_clear(&roster->books);
    g_free(roster);
}

static bool has_our_ids(const CtRoster *roster, const Thread *thread)
{
    return thread->header.tid && thread->header.pid_namespace == roster->pid_namespace;
}

static Process *process_of(const CtRoster *roster, const Thread *thread)
{
    for (guint i = 0; thread->header.tid != thread->header.pid && i < roster->threads->len; i++) {
        const Thread *other = roster->threads->pdata[i];
        if (other->process && other->space == thread->space && other->header.pid == thread->header.pid)
            return g_rc_box_acquire(other->process);
    }
    Process *process = g_rc_box_new0(Process);
    g_strlcpy(process->name, thread->header.name, sizeof process->name);
    return process;
}

/* An exec keeps its ids. Every other thread has been given a new one. */
static void find_generations(CtRoster *roster, Thread *thread)
{
    const CtThreadHeader *header = &thread->header;
    if (!thread->space->awaits_exec)
        ct_generations_advance(roster->generations, header->pid_namespace, header->tid);
    thread->space->awaits_exec = false;
    thread->pid_generation = ct_generations_current(roster->generations, header->pid_namespace, header->pid);
    thread->tid_generation = ct_generations_current(roster->generations, header->pid_namespace, header->tid);
}

static void find_replaced(CtRoster *roster, const Thread *first)
{
    for (guint i = 0; first->header.pid_namespace && roster->threads->pdata[i] != first; i++) {
        Thread *thread = roster->threads->pdata[i];
        thread->is_replaced |= thread->header.pid == first->header.pid &&
                               thread->header.pid_namespace == first->header.pid_namespace;
    }
}

static void introduce(CtRoster *roster, Thread *thread)
{
    if (thread->space->awaits_exec)
        find_replaced(roster, thread);
    find_generations(roster, thread);
    thread->process = process_of(roster, thread);
    if (!has_our_ids(roster, thread))
        return;
    void *key = GINT_TO_POINTER(thread->header.tid);
    thread->earlier = g_hash_table_lookup(roster->latest, key);
    if (thread->earlier)
        thread->earlier->later = thread;
    g_hash_table_insert(roster->latest, key, thread);
}

static CtThread describe(const CtRoster *roster, const Thread *thread)
{
    const CtThreadHeader *header = &thread->header;
    return (CtThread){roster->parts->run,    header->pid,  header->tid,
                      thread->process->name, header->name, thread->pid_generation,
                      thread->tid_generation};
}

static CtId id_of(const CtRoster *roster, Thread *thread)
{
    CtThread description = describe(roster, thread);
    if (!thread->id)
        thread->id = ct_writer_add_thread(roster->parts->writer, &description);
    return thread->id;
}

static void read_header(CtRoster *roster, Thread *thread)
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
        introduce(roster, thread);
    if (thread->process && (header->state == CT_THREAD_ENDING || header->state == CT_THREAD_LEAVING))
        thread->process->is_ending = true;
    if (thread->id && strcmp(before.name, header->name) != 0) {
        CtThread description = describe(roster, thread);
        ct_writer_update_thread(roster->parts->writer, thread->id, &description);
    }
}

/* A later thread with the same id shows a death too. In another pid namespace, ids cannot be asked about. */
static void find_deaths(CtRoster *roster)
{
    for (guint i = 0; i < roster->threads->len; i++) {
        Thread *thread = roster->threads->pdata[i];
        thread->is_dead = thread->later || thread->is_replaced ||
                          (has_our_ids(roster, thread) &&
                           tgkill(thread->header.pid, thread->header.tid, 0) != 0 && errno == ESRCH);
    }
    for (guint i = 0; i < roster->threads->len; i++) {
        Thread *thread = roster->threads->pdata[i];
        read_header(roster, thread);
        /* A process that is exiting may still be sampled for long, while the kernel frees its memory. */
        if (thread->header.state == CT_THREAD_ENDED || !has_our_ids(roster, thread))
            thread->is_dead |= thread->header.is_released;
    }
}

static void add_thread(CtRoster *roster, CtThreadHeader *shared)
{
    CtCountedSpace *space = ct_spaces_enter(&roster->spaces, shared->space);
    if (!space)
        return;
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){.shared = shared,
                       .slot = shared->slot.number,
                       .space = space,
                       .code = ct_code_ref(space->code),
                       .counters = ct_counters_new(roster->services.memory, shared)};
    g_ptr_array_add(roster->threads, thread);
    read_header(roster, thread);
}

static void find_slots(CtRoster *roster)
{
    g_autoptr(GArray) slots = ct_shared_memory_take_slots(roster->services.memory);
    for (guint i = 0; i < slots->len; i++) {
        CtExtent extent = g_array_index(slots, CtExtent, i);
        CtSlotHeader *slot = ct_shared_memory_at(roster->services.memory, extent);
        if (slot->kind == CT_SLOT_SPACE)
            ct_spaces_add(&roster->spaces, extent);
        else if (slot->kind == CT_SLOT_THREAD)
            add_thread(roster, (CtThreadHeader *)slot);
    }
}

static uint64_t run_time(const CtRoster *roster, uint64_t time)
{
    return MAX(time, roster->parts->origin) - roster->parts->origin;
}

static bool has_run(const Thread *thread)
{
    return thread->process && ct_code_counter_count(thread->code) > 0;
}

static CtLedger *ledger_of(CtRoster *roster, Thread *thread)
{
    uint64_t start = run_time(roster, MAX(thread->header.started, roster->counting_since));
    if (!thread->ledger)
        thread->ledger = ct_ledger_new(&roster->books, thread->code, id_of(roster, thread), start);
    return thread->ledger;
}

/* Those that were fetched before its journal was read, so that their blocks are known. */
static void take_intervals(CtRoster *roster, Thread *thread)
{
    for (uint64_t end; has_run(thread) && ct_counters_next(thread->counters, roster->counters, &end);) {
        ct_code_derive_counts(thread->code, roster->counters, roster->counts);
        thread->was_busy = true;
        if (roster->is_counting)
            ct_ledger_add_interval(ledger_of(roster, thread), roster->counts, run_time(roster, end));
    }
    if (thread->header.log.was_full)
        ct_notes_add(
            roster->parts->notes,
            "The recorder fell behind, so some intervals are longer than --resolution and their phases "
            "are blurred. The counts are still exact.");
}

static bool peek(CtRoster *roster, const Thread *thread)
{
    if (!ct_counters_peek(thread->counters, ct_code_counter_count(thread->code), roster->counters))
        return false;
    ct_code_derive_counts(thread->code, roster->counters, roster->counts);
    ct_merge_counts(roster->counts);
    return true;
}

/* A busy thread's open interval is a moment's work, but a sleeping one's may be all that it ever did. */
static void sweep(CtRoster *roster, Thread *thread, bool last)
{
    if (!has_run(thread) || !roster->is_counting)
        return;
    uint64_t now = ct_perf_now();
    /* The launched process is waited for late, so it may have ended without being found dead. */
    bool has_ended = (thread->is_dead || thread->header.state == CT_THREAD_ENDING) && thread->header.ended;
    uint64_t end = run_time(roster, has_ended ? MIN(thread->header.ended, now) : now);
    CtLedger *ledger = ledger_of(roster, thread);
    if (last && peek(roster, thread))
        ct_ledger_add_interval(ledger, roster->counts, end);
    else if (!thread->was_busy && peek(roster, thread))
        ct_ledger_add_provisional(ledger, roster->counts);
    thread->was_busy = false;
    ct_ledger_flush(ledger, thread->slot, end);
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
static bool is_gone(const CtRoster *roster, const Thread *thread)
{
    CtProcess found;
    if (thread->is_dead)
        return true;
    if (has_our_ids(roster, thread))
        return !ct_process_find(thread->header.tid, &found) || found.exited;
    return thread->header.pid_namespace && !namespace_has_process(thread->header.pid_namespace);
}

static void note_ending(const CtRoster *roster, const Thread *thread)
{
    const CtSessionParts *parts = roster->parts;
    if (thread->header.state == CT_THREAD_LEAVING)
        ct_obstacle_note(parts, thread->header.obstacle, thread->header.path);
    if (thread->header.state != CT_THREAD_RUNNING || !thread->process || thread->process->is_ending)
        return;
    bool was_killed = is_gone(roster, thread);
    ct_notes_add(
        parts->notes,
        "%s was %s. It is counted up to that moment, but may be off by one pass through the code that "
        "each thread was in.",
        thread->process->name, was_killed ? "killed" : "still running when recording ended");
    if (!was_killed)
        ct_writer_mark_partial(parts->writer, parts->run, "a process was still running when recording ended");
}

static void retire(CtRoster *roster, Thread *thread)
{
    if (has_run(thread) && roster->is_counting)
        ct_writer_end_thread(roster->parts->writer, id_of(roster, thread));
    sweep(roster, thread, true);
    note_ending(roster, thread);
    g_clear_pointer(&thread->counters, ct_counters_free);
    ct_spaces_leave(&roster->spaces, g_steal_pointer(&thread->space), g_steal_pointer(&thread->shared));
    thread->retired_at = roster->updated_at;
    g_queue_push_tail(&roster->retired, thread);
}

static void note_shortages(const CtRoster *roster)
{
    const CtControl *control = ct_shared_memory_control(roster->services.memory);
    if (control->has_lost)
        ct_obstacle_note_loss(roster->parts);
    if (control->has_paused)
        ct_notes_add(roster->parts->notes,
                     "Some programs waited to start until the recorder had caught up, so "
                     "the run took longer. The counts are still exact.");
}

void ct_roster_update(CtRoster *roster)
{
    roster->updated_at = ct_perf_now();
    roster->updates++;
    find_deaths(roster);
    find_slots(roster);
    for (guint i = 0; i < roster->threads->len; i++)
        ct_counters_fetch(((Thread *)roster->threads->pdata[i])->counters);
    for (guint i = 0; i < roster->threads->len; i++) {
        const Thread *thread = roster->threads->pdata[i];
        if (thread->process && thread->space->updated != roster->updates) {
            thread->space->updated = roster->updates;
            ct_code_update(thread->code, thread->header.pid);
        }
    }
    guint kept = 0;
    for (guint i = 0; i < roster->threads->len; i++) {
        Thread *thread = roster->threads->pdata[i];
        take_intervals(roster, thread);
        if (thread->is_dead)
            retire(roster, thread);
        else
            roster->threads->pdata[kept++] = thread;
    }
    g_ptr_array_set_size(roster->threads, (int)kept);
}

void ct_roster_sweep(CtRoster *roster, bool last)
{
    ct_roster_update(roster);
    if (last) /* for the deaths of those that were only just found */
        ct_roster_update(roster);
    for (guint i = 0; i < roster->threads->len; i++) {
        sweep(roster, roster->threads->pdata[i], last);
        if (last)
            note_ending(roster, roster->threads->pdata[i]);
    }
    note_shortages(roster);
    ct_books_flush(&roster->books);
}

void ct_roster_start(CtRoster *roster)
{
    if (roster->is_counting)
        return;
    ct_roster_update(roster);
    roster->is_counting = true;
    roster->counting_since = roster->updated_at;
    for (guint i = 0; i < roster->threads->len; i++) {
        Thread *thread = roster->threads->pdata[i];
        g_autoptr(GArray) dropped = ct_code_take_corrections(thread->code, thread->slot);
        if (has_run(thread) && peek(roster, thread))
            ct_ledger_leave_out(ledger_of(roster, thread), roster->counts);
    }
}

void ct_roster_forget(CtRoster *roster, uint64_t time)
{
    for (Thread *thread; (thread = g_queue_peek_head(&roster->retired)) && thread->retired_at <= time;) {
        if (thread->earlier)
            thread->earlier->later = thread->later;
        void *key = GINT_TO_POINTER(thread->header.tid);
        if (thread->later)
            thread->later->earlier = thread->earlier;
        else if (has_our_ids(roster, thread) && thread->earlier)
            g_hash_table_insert(roster->latest, key, thread->earlier);
        else if (has_our_ids(roster, thread))
            g_hash_table_remove(roster->latest, key);
        free_thread(g_queue_pop_head(&roster->retired));
    }
}

static Thread *find_helped(const CtRoster *roster, int32_t helper)
{
    for (guint i = roster->threads->len; i--;)
        if (((Thread *)roster->threads->pdata[i])->header.helper == helper)
            return roster->threads->pdata[i];
    for (const GList *link = roster->retired.tail; link; link = link->prev)
        if (((Thread *)link->data)->header.helper == helper)
            return link->data;
    return NULL;
}

void ct_roster_claim(CtRoster *roster, const CtRawSample *sample, CtMeasurement *measurement)
{
    uint64_t time = roster->parts->origin + sample->time;
    if (time > roster->updated_at)
        ct_roster_update(roster);
    Thread *thread = g_hash_table_lookup(roster->latest, GINT_TO_POINTER(sample->tid));
    if (!thread && sample->tid)
        thread = find_helped(roster, sample->tid);
    while (thread && thread->earlier && thread->earlier->header.ended >= time)
        thread = thread->earlier;
    if (thread && thread->later && ct_code_counter_count(thread->code) == 0)
        thread = thread->later;
    if (!thread || (thread->header.state == CT_THREAD_LEAVING && thread->header.ended < time))
        return;
    measurement->thread = id_of(roster, thread);
    measurement->cluster = thread->ledger ? ct_ledger_cluster_at(thread->ledger, sample->time) : 0;
    if (!sample->in_kernel)
        measurement->location = ct_code_sample_location(thread->code, sample->address);
    else if (sample->registers && ct_code_is_overhead(thread->code, sample->registers->pc))
        measurement->location = ct_executed_translator(roster->services.executed);
}

uint64_t ct_roster_instructions(const CtRoster *roster)
{
    return roster->books.total;
}
