/* A blocked thread's stack stands still, so it can be read at leisure. That the thread has not run meanwhile
 * shows in its count of turns on a CPU, which is read before and after.
 *
 * Rounds may take half a percent of a CPU while the program only computes, and more as it waits more, since
 * it then leaves CPUs idle. */
#include "collect/ptrace/wait_poller.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/perf/perf.h"
#include "collect/perf/registers.h"
#include "collect/ptrace/waits.h"

enum {
    SLEEPERS_PER_ROUND = 8,
    SMALLEST_COPY = 2048,
    LARGEST_COPY = 128 * 1024,
    MOST_TURNS_TO_COUNT = 4, /* after more, it has hardly waited only once */
    ROUNDS_AVERAGED = 16,
    MOST_COST_RATIO = 4,
    REFUSALS_TO_TELL = 3, /* a thread that is exiting refuses too */
};

static const uint64_t SHORTEST_INTERVAL = CT_NS_PER_MS;
static const uint64_t WAKING_COST = 20 * CT_NS_PER_US;
static const uint64_t SLEEPER_TIME = 100 * CT_NS_PER_MS; /* in one wait */
static const uint64_t LONGEST_SILENCE = 250 * CT_NS_PER_MS;
static const double LEAST_BUDGET = 0.005, MOST_BUDGET = 0.03; /* of a CPU */
static const double MOST_BUDGET_ALONE = 0.06;                 /* with no switches, all rests on the looks */
static const double JITTER = 0.5;                             /* keeps out of step with a periodic program */

typedef struct {
    pid_t pid, tid;
    int schedule_fd, call_fd; /* or -1 */
    CtTaskSchedule schedule;  /* at the last look */
    uint64_t due;
    uint64_t weight; /* of the next look */
    uint64_t looked; /* 0 until the first */
    uint64_t emitted;
    uint64_t waiting_since; /* when its present wait was found, or 0 */
    uint64_t waited_until;  /* when that or the last one was last seen */
    size_t copy_size;
    unsigned refusals;
} Thread;

struct CtWaitPoller {
    CtWaitPollerOptions options;
    GHashTable *threads; /* by id */
    int most_fds;        /* those below it are kept open */
    uint8_t *copy;
    double cost;    /* of a round, in nanoseconds */
    double waiting; /* the share of rounds that found the program waiting */
    uint64_t interval;
    atomic_bool was_refused;

    /* Of the present round. */
    uint64_t now;
    unsigned sleepers, earlier_sleepers;
    bool has_new_wait, has_runner;
};

static void free_thread(void *data)
{
    Thread *thread = data;
    if (thread->schedule_fd >= 0)
        close(thread->schedule_fd);
    if (thread->call_fd >= 0)
        close(thread->call_fd);
    g_free(thread);
}

CtWaitPoller *ct_wait_poller_new(const CtWaitPollerOptions *options)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    CtWaitPoller *poller = g_new(CtWaitPoller, 1);
    *poller = (CtWaitPoller){
        .options = *options,
        .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
        .most_fds = MIN(files.rlim_cur, G_MAXINT) / 4,
        .copy = g_malloc(LARGEST_COPY),
        .cost = WAKING_COST,
        .waiting = 1,
        .interval = SHORTEST_INTERVAL,
    };
    return poller;
}

void ct_wait_poller_free(CtWaitPoller *poller)
{
    g_hash_table_unref(poller->threads);
    g_free(poller->copy);
    g_free(poller);
}

void ct_wait_poller_add(CtWaitPoller *poller, pid_t pid, pid_t tid)
{
    if (g_hash_table_contains(poller->threads, GINT_TO_POINTER(tid)))
        return;
    Thread thread = {pid, tid, -1, -1, .weight = poller->interval, .copy_size = SMALLEST_COPY};
    g_hash_table_insert(poller->threads, GINT_TO_POINTER(tid), g_memdup2(&thread, sizeof thread));
}

void ct_wait_poller_remove(CtWaitPoller *poller, pid_t tid)
{
    g_hash_table_remove(poller->threads, GINT_TO_POINTER(tid));
}

static bool read_file(const CtWaitPoller *poller, const Thread *thread, int *fd, const char *name,
                      char text[CT_TASK_TEXT_SIZE])
{
    if (*fd < 0 && (*fd = ct_task_open(thread->pid, thread->tid, name)) < 0)
        return false;
    bool is_read = ct_task_reread(*fd, text);
    if (!is_read || *fd >= poller->most_fds) {
        close(*fd);
        *fd = -1;
    }
    return is_read;
}

static bool read_schedule(const CtWaitPoller *poller, Thread *thread, CtTaskSchedule *schedule)
{
    char text[CT_TASK_TEXT_SIZE];
    bool is_read = read_file(poller, thread, &thread->schedule_fd, "schedstat", text);
    *schedule = ct_task_parse_schedule(is_read ? text : "");
    return schedule->turns > 0 || ct_task_schedule(thread->pid, thread->tid, schedule);
}

static bool is_same_turn(const CtTaskSchedule *one, const CtTaskSchedule *other)
{
    return one->turns == other->turns && (one->turns > 0 || one->time == other->time);
}

/* Also brings the totals up to date, since the thread may have been running when they were read. */
static bool has_stood_still(const CtWaitPoller *poller, Thread *thread)
{
    CtTaskSchedule schedule;
    if (!read_schedule(poller, thread, &schedule) || !is_same_turn(&schedule, &thread->schedule))
        return false;
    thread->schedule = schedule;
    return true;
}

static size_t copy_stack(const CtWaitPoller *poller, const Thread *thread, uint64_t stack_pointer)
{
    struct iovec local = {poller->copy, thread->copy_size};
    struct iovec remote = {(void *)(uintptr_t)stack_pointer, local.iov_len};
    ssize_t copied = process_vm_readv(thread->tid, &local, 1, &remote, 1, 0); /* stops where the stack does */
    return MAX(copied, 0);
}

/* A stack that goes beyond the copy is right only if the wait outlasts the walk. */
static void unwind(const CtWaitPoller *poller, Thread *thread, CtRecord *record)
{
    CtRecordSample *sample = &record->sample;
    if (!ct_stack_reader_read_blocked(poller->options.reader, poller->options.maps, record))
        return;
    thread->copy_size = CLAMP(sample->walk.reach, thread->copy_size, LARGEST_COPY);
    if (sample->walk.reach <= sample->stack_size || has_stood_still(poller, thread))
        sample->stack_size = 0;
    else
        sample->walk = (CtRawWalk){0};
}

/* `values` holds the record's registers. False if the wait ended before it could be read. */
static bool describe_wait(CtWaitPoller *poller, Thread *thread, const CtWait *wait, uint64_t values[2],
                          CtRecord *record)
{
    CtRecordSample *sample = &record->sample;
    values[0] = wait->stack_pointer;
    values[1] = sample->address = wait->pc;
    sample->registers = values;
    sample->register_mask = ct_registers_mask_of_sp_and_pc(ct_registers_native_arch());
    sample->register_abi = values[0] > UINT32_MAX ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32;
    sample->stack = poller->copy;
    sample->stack_size = poller->options.reader && wait->pc ? copy_stack(poller, thread, values[0]) : 0;
    if (!has_stood_still(poller, thread))
        return false;
    sample->observation.state = wait->state;
    sample->observation.awaits_work = wait->awaits_work;
    CtTaskStat stat;
    if (!poller->options.maps || !wait->pc || !ct_task_stat(thread->pid, thread->tid, &stat) ||
        !stat.layout.code_start)
        return true;
    ct_maps_cover(poller->options.maps, thread->pid, thread->tid, &stat, wait->pc, record->time);
    ct_maps_refresh(poller->options.maps, thread->pid, thread->tid);
    if (poller->options.reader)
        unwind(poller, thread, record);
    return true;
}

static uint64_t count_waits(const CtWaitPoller *poller, Thread *thread, const CtTaskSchedule *before)
{
    if (!poller->options.has_no_switches || thread->schedule.turns - before->turns > MOST_TURNS_TO_COUNT)
        return 0;
    uint64_t waits = ct_task_waits(thread->tid);
    return has_stood_still(poller, thread) ? waits : 0;
}

static CtWait read_wait(CtWaitPoller *poller, Thread *thread)
{
    char text[CT_TASK_TEXT_SIZE];
    bool is_read = read_file(poller, thread, &thread->call_fd, "syscall", text);
    CtWait wait = ct_wait_of(thread->pid, thread->tid, is_read ? text : NULL);
    if (!is_read && wait.state && ++thread->refusals == REFUSALS_TO_TELL)
        poller->was_refused = true;
    return wait;
}

/* The kernel gives its start in ticks. */
static uint64_t age_of(const Thread *thread)
{
    CtProcess found;
    uint64_t now = ct_clock_read(CLOCK_BOOTTIME), tick = CT_NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    return ct_process_find(thread->tid, &found) ? now - MIN((found.born + 1) * tick, now) : 0;
}

/* False if the thread has gone. */
static bool look(CtWaitPoller *poller, Thread *thread)
{
    CtTaskSchedule before = thread->schedule;
    bool is_there = read_schedule(poller, thread, &thread->schedule);
    CtWait wait = is_there ? read_wait(poller, thread) : (CtWait){.has_exited = true};
    if (!is_there)
        thread->schedule = before;
    CtRecord record = {CT_RECORD_OBSERVATION, 0, ct_perf_now(), thread->pid, thread->tid, .cpu = -1};
    CtThreadObservation *found = &record.sample.observation;
    bool has_run = !is_same_turn(&before, &thread->schedule);
    bool was_waiting = thread->waiting_since;
    found->is_same_wait = was_waiting && wait.state && !has_run && has_stood_still(poller, thread);
    found->is_gone = wait.has_exited;
    found->weight = found->is_gone ? record.time - thread->looked : thread->weight;
    found->age = !thread->looked && poller->options.has_no_switches ? age_of(thread) : 0;
    thread->looked = record.time;
    found->waited_until = found->is_same_wait ? record.time : thread->waited_until;

    uint64_t values[2];
    if (!found->is_same_wait) {
        bool is_waiting = wait.state && describe_wait(poller, thread, &wait, values, &record);
        thread->waiting_since = is_waiting ? record.time : 0;
        found->waits = is_waiting ? count_waits(poller, thread, &before) : 0;
        poller->has_new_wait |= wait.state != CT_STATE_NONE;
        poller->has_runner |= wait.state == CT_STATE_NONE;
    }
    if (thread->waiting_since)
        thread->waited_until = record.time;
    found->run_time = thread->schedule.time;
    found->ready_time = thread->schedule.ready;
    bool is_news = has_run || found->state || found->is_gone || (was_waiting && !found->is_same_wait);
    if (is_news || record.time - thread->emitted >= LONGEST_SILENCE) {
        thread->emitted = record.time;
        poller->options.emit(&record, poller->options.data);
    }
    return !found->is_gone;
}

/* Sleepers take turns, so that a round's cost does not grow with their number. */
static gboolean take_turn(void *tid G_GNUC_UNUSED, void *value, void *data)
{
    CtWaitPoller *poller = data;
    Thread *thread = value;
    bool is_due = poller->now >= thread->due;
    if (is_due && !look(poller, thread))
        return true;
    bool is_sleeper = thread->waiting_since && thread->waited_until - thread->waiting_since >= SLEEPER_TIME;
    poller->sleepers += is_sleeper;
    poller->has_new_wait |= thread->waiting_since && !is_sleeper;
    if (is_due) {
        uint64_t rest = is_sleeper ? poller->earlier_sleepers / SLEEPERS_PER_ROUND * poller->interval : 0;
        thread->weight = rest + poller->interval;
        thread->due = poller->now + (uint64_t)((double)rest * g_random_double_range(1 - JITTER, 1 + JITTER));
    }
    return false;
}

uint64_t ct_wait_poller_poll(CtWaitPoller *poller)
{
    /* Chosen before the round, so that what a look stands for does not depend on what it finds. */
    double most = poller->options.has_no_switches ? MOST_BUDGET_ALONE : MOST_BUDGET;
    double budget = MIN(LEAST_BUDGET + 4 * most * poller->waiting, most);
    poller->interval = MAX(SHORTEST_INTERVAL, (uint64_t)(poller->cost / budget));
    poller->now = ct_perf_now();
    poller->earlier_sleepers = poller->sleepers;
    poller->sleepers = 0;
    poller->has_new_wait = poller->has_runner = false;
    uint64_t before = ct_clock_read(CLOCK_THREAD_CPUTIME_ID);
    g_hash_table_foreach_remove(poller->threads, take_turn, poller);
    double cost = (double)(ct_clock_read(CLOCK_THREAD_CPUTIME_ID) - before + WAKING_COST);
    /* Loading a library's tables or a burst of new threads must not slow the rounds long after it. */
    poller->cost = MIN(poller->cost, MOST_COST_RATIO * cost);
    poller->cost += (MIN(cost, MOST_COST_RATIO * poller->cost) - poller->cost) / ROUNDS_AVERAGED;
    poller->waiting += ((poller->has_new_wait || !poller->has_runner) - poller->waiting) / ROUNDS_AVERAGED;
    return poller->now + (uint64_t)((double)poller->interval * g_random_double_range(1 - JITTER, 1 + JITTER));
}

void ct_wait_poller_see_stop(CtWaitPoller *poller, pid_t tid, CtThreadObservation *observation)
{
    Thread *thread = g_hash_table_lookup(poller->threads, GINT_TO_POINTER(tid));
    if (!thread)
        return;
    observation->waited_until = thread->waited_until;
    thread->waiting_since = thread->due = 0;
}

bool ct_wait_poller_was_refused(const CtWaitPoller *poller)
{
    return poller->was_refused;
}
