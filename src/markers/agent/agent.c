/* What a marker does while a recorder is there. Each program or library with markers maps a copy of its own,
 * so whatever is known of a thread lies in the shared memory. This file may have no writable data. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>

#include "markers/agent/chunk_log.h"
#include "markers/agent/process.h"

enum {
    HINT_COUNT = 1 << 14,
    WAIT_NS = 100 * 1000 * 1000,
    MOST_WAITS = 100,     /* for a recorder that is there but does not answer */
    MOST_YIELDS = 100000, /* for a lock, whose holder may have been killed */
};

typedef struct {
    struct clocktick_agent_ head;
    CtMarkerMemory *memory; /* NULL if the translator watches */
    CtAgentProcess process;
    uint16_t hints[HINT_COUNT]; /* where the thread with each id may be */
} Agent;

static bool is_same_thread(const Agent *agent, const CtMarkerThread *thread, int32_t tid)
{
    return __atomic_load_n(&thread->state, __ATOMIC_ACQUIRE) == CT_MARKER_THREAD_READY &&
           thread->tid == tid && thread->program == agent->process.program;
}

static bool take_thread(const Agent *agent, uint32_t number, int32_t tid)
{
    CtMarkerHeader *header = &agent->memory->header;
    CtMarkerThread *thread = &agent->memory->threads[number];
    uint32_t state = CT_MARKER_THREAD_FREE;
    if (thread->state != state || !__atomic_compare_exchange_n(&thread->state, &state, CT_MARKER_THREAD_TAKEN,
                                                               false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return false;
    int32_t pid = (int32_t)CT_AGENT_CALL(SYS_getpid);
    *thread = (CtMarkerThread){CT_MARKER_THREAD_TAKEN,
                               pid,
                               tid,
                               .program = agent->process.program,
                               .started = ct_agent_now(&agent->process),
                               .nesting.was_forked = pid != agent->process.pid && pid == tid};
    for (uint32_t count = 0; count <= number;)
        if (__atomic_compare_exchange_n(&header->thread_count, &count, number + 1, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            break;
    __atomic_store_n(&thread->state, CT_MARKER_THREAD_READY, __ATOMIC_RELEASE);
    __atomic_add_fetch(&header->announcements, 1, __ATOMIC_RELEASE);
    return true;
}

/* CT_MARKER_THREAD_LIMIT if there is no room. */
static __attribute__((noinline)) uint32_t find_or_take_thread(const Agent *agent, int32_t tid)
{
    CtMarkerMemory *memory = agent->memory;
    for (uint32_t number = 0; number < memory->header.thread_count && number < CT_MARKER_THREAD_LIMIT;
         number++)
        if (is_same_thread(agent, &memory->threads[number], tid))
            return number;
    uint32_t number = 0;
    while (number < CT_MARKER_THREAD_LIMIT && !take_thread(agent, number, tid))
        number++;
    return number;
}

static CtMarkerThread *calling_thread(Agent *agent)
{
    int32_t tid = ct_agent_tid(&agent->process);
    uint16_t *hint = &agent->hints[(uint32_t)tid % HINT_COUNT];
    uint32_t number = *hint;
    if (is_same_thread(agent, &agent->memory->threads[number], tid))
        return &agent->memory->threads[number];
    number = find_or_take_thread(agent, tid);
    if (number == CT_MARKER_THREAD_LIMIT) {
        agent->memory->header.has_lost = true;
        return NULL;
    }
    *hint = number;
    return &agent->memory->threads[number];
}

static void wait_for_recorder(CtMarkerHeader *header, CtMarkerThread *thread)
{
    __atomic_store_n(&thread->is_waiting, true, __ATOMIC_RELEASE);
    __atomic_add_fetch(&header->requests, 1, __ATOMIC_SEQ_CST);
    CT_AGENT_CALL(SYS_futex, &header->requests, FUTEX_WAKE, 1);
    /* The time is absolute, or a stream of signals would keep it from running out. */
    struct timespec deadline = {0};
    for (int waits = 0; __atomic_load_n(&thread->is_waiting, __ATOMIC_ACQUIRE) && !header->is_closed;) {
        if (!deadline.tv_sec) {
            CT_AGENT_CALL(SYS_clock_gettime, CLOCK_MONOTONIC, &deadline);
            deadline.tv_sec += (deadline.tv_nsec + WAIT_NS) / 1000000000;
            deadline.tv_nsec = (deadline.tv_nsec + WAIT_NS) % 1000000000;
        }
        long result = CT_AGENT_CALL(SYS_futex, &thread->is_waiting, FUTEX_WAIT_BITSET, true, &deadline, 0,
                                    FUTEX_BITSET_MATCH_ANY);
        if (result == 0 || result == -EAGAIN || result == -EINTR)
            continue;
        deadline.tv_sec = 0;
        if (++waits == MOST_WAITS || CT_AGENT_CALL(SYS_kill, header->recorder, 0) == -ESRCH)
            header->is_closed = header->has_given_up = true;
    }
}

static void mark_region(Agent *agent, CtMarkerThread *thread, int action, const char *name, long length)
{
    CtMarkerMemory *memory = agent->memory;
    size_t known = 0;
    while (name && known < (size_t)length && known < CT_MARKER_NAME_LIMIT && name[known])
        known++;
    uint32_t before = thread->nesting.region;
    if (action == CT_MARKER_BEGIN)
        ct_nesting_begin(&thread->nesting, &memory->tree, name, known);
    else
        ct_nesting_end(&thread->nesting, &memory->tree, name, known);
    if (thread->nesting.region == before)
        return;
    if (memory->header.wishes & CT_MARKERS_LOG)
        ct_chunk_log_add(memory, &thread->log, ct_agent_now(&agent->process), thread->nesting.region);
    if (memory->header.wishes & CT_MARKERS_WAIT_AT_REGIONS)
        wait_for_recorder(&memory->header, thread);
}

static void set_paused(Agent *agent, CtMarkerThread *thread, bool is_paused)
{
    CtMarkerHeader *header = &agent->memory->header;
    if (header->pauses.is_paused == is_paused)
        return;
    for (int i = 0; i < MOST_YIELDS && __atomic_exchange_n(&header->pause_lock, true, __ATOMIC_ACQUIRE); i++)
        CT_AGENT_CALL(SYS_sched_yield);
    uint64_t now = ct_agent_now(&agent->process);
    ct_pauses_set(&header->pauses, is_paused, now);
    if (header->wishes & CT_MARKERS_LOG)
        ct_chunk_log_add(agent->memory, &header->pause_log, now, is_paused);
    __atomic_store_n(&header->pause_lock, false, __ATOMIC_RELEASE);
    if (header->wishes & CT_MARKERS_WAIT_AT_PAUSES)
        wait_for_recorder(header, thread);
}

static void clocktick_marker(struct clocktick_agent_ *self, int action, const char *name, long length)
{
    Agent *agent = (Agent *)self;
    CtMarkerHeader *header = &agent->memory->header;
    bool is_region = action == CT_MARKER_BEGIN || action == CT_MARKER_END;
    if (is_region && !header->has_regions)
        header->has_regions = true;
    if (header->is_closed || (is_region && !(header->wishes & (CT_MARKERS_LOG | CT_MARKERS_WAIT_AT_REGIONS))))
        return;
    CtMarkerThread *thread = calling_thread(agent);
    if (!thread || thread->is_busy)
        return;
    thread->is_busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (is_region)
        mark_region(agent, thread, action, name, length);
    else if (action == CT_MARKER_PAUSE || action == CT_MARKER_RESUME)
        set_paused(agent, thread, action == CT_MARKER_PAUSE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->is_busy = false;
}

/* data/markers.ini names it. */
static void clocktick_watched_marker(struct clocktick_agent_ *self __attribute__((unused)),
                                     int action __attribute__((unused)),
                                     const char *name __attribute__((unused)),
                                     long length __attribute__((unused)))
{
}

static void *map(size_t size, int flags, int file, long offset)
{
    long address = CT_AGENT_CALL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, flags, file, offset);
    return address > 0 ? (void *)address : NULL;
}

/* Otherwise the recorder would know its threads by other ids. */
static bool shares_pid_namespace(const CtMarkerHeader *header)
{
    char own[sizeof header->pid_namespace] = {0};
    CT_AGENT_CALL(SYS_readlinkat, AT_FDCWD, "/proc/self/ns/pid", own, sizeof own - 1);
    return ct_agent_texts_equal(header->pid_namespace, own);
}

static bool prepare(Agent *agent, int file)
{
    CtMarkerHeader header = {0};
    CT_AGENT_CALL(SYS_pread64, file, &header, sizeof header, CT_MARKER_MEMORY_OFFSET);
    agent->head.mark = header.wishes & CT_MARKERS_WATCHED ? clocktick_watched_marker : clocktick_marker;
    if (header.wishes & CT_MARKERS_WATCHED)
        return true;
    if (shares_pid_namespace(&header))
        agent->memory = map(sizeof *agent->memory, MAP_SHARED, file, CT_MARKER_MEMORY_OFFSET);
    if (!agent->memory) {
        CT_AGENT_CALL(SYS_pwrite64, file, &(uint32_t){true}, sizeof header.has_lost,
                      CT_MARKER_MEMORY_OFFSET + offsetof(CtMarkerHeader, has_lost));
        return false;
    }
    CT_AGENT_CALL(SYS_madvise, agent->memory, sizeof *agent->memory, MADV_DONTDUMP);
    ct_agent_examine(&agent->process);
    __atomic_store_n(&agent->memory->header.is_used, true, __ATOMIC_SEQ_CST);
    return true;
}

/* The entry point. Sets `*found`, unless it fails or another thread has been quicker. */
void ct_agent_attach(int file, struct clocktick_agent_ **found);
void ct_agent_attach(int file, struct clocktick_agent_ **found)
{
    Agent *agent = map(sizeof *agent, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct clocktick_agent_ *none = NULL;
    if (!agent || (prepare(agent, file) && __atomic_compare_exchange_n(found, &none, &agent->head, false,
                                                                       __ATOMIC_RELEASE, __ATOMIC_RELAXED)))
        return;
    if (agent->memory)
        CT_AGENT_CALL(SYS_munmap, agent->memory, sizeof *agent->memory);
    CT_AGENT_CALL(SYS_munmap, agent, sizeof *agent);
}
