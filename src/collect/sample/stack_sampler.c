/* Between holds nothing is traced. Only one thread is seized at a time: seizing a second waits for any exec
 * in its process, which in turn waits for the tracer to see the end of the first. */
#include "collect/sample/stack_sampler.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/notes.h"
#include "base/thread.h"
#include "collect/ptrace/maps.h"
#include "collect/ptrace/stack_reader.h"
#include "collect/ptrace/tracee.h"
#include "collect/sample/ready_schedule.h"

enum {
    /* A thread's first samples are looked at here, each time that their number doubles. */
    FIRST_LOOK_AT_SHORT_COPY = 8,
    LAST_LOOK = 512,
    REFUSALS_TO_TELL = 3, /* a thread that is exiting refuses too */
    TRACEES = __WALL | __WNOTHREAD,
};

static const uint64_t USUAL_PERIOD = CT_NS_PER_MS;
static const uint64_t LONGEST_SPIN = 100 * CT_NS_PER_US;

typedef struct {
    enum {
        LOOK,
        REQUEST,
        REQUEST_READY,
        FORGET,
        STOP
    } kind;
    pid_t pid, tid;
    CtRecord *sample; /* to look at */
    CtHoldReason reason;
} Message;

struct CtStackSampler {
    pid_t launched;
    size_t copy_size;
    bool tells_of_stops;
    int64_t clock_offset;
    GThread *thread;
    GAsyncQueue *messages;
    GAsyncQueue *readings;
    atomic_int refusal; /* an errno, or 0 */

    GHashTable *sample_counts; /* by tid; for the thread that calls ct_stack_sampler_follow */

    /* The holding thread's. */
    CtMaps *maps;
    CtStackReader *reader;
    CtHoldSchedule *schedule;
    CtReadySchedule ready_schedule;
    bool is_over;
};

static bool falls_evenly_in_time(const struct perf_event_attr *attr)
{
    uint32_t id = (uint32_t)attr->config; /* the rest names a hybrid CPU's PMU */
    return ct_event_is_timer(attr) ||
           (attr->type == PERF_TYPE_HARDWARE &&
            (id == PERF_COUNT_HW_CPU_CYCLES || id == PERF_COUNT_HW_REF_CPU_CYCLES));
}

bool ct_stack_sampler_choose_streams(CtSamplePlan *plan, const CtTarget *target)
{
    bool has_any = false;
    for (size_t i = 1; plan->stack_size > 0 && target->kind != CT_TARGET_CPUS && i < plan->stream_count; i++)
        has_any |= plan->streams[i].is_read_held = falls_evenly_in_time(&plan->streams[i].attr);
    return has_any;
}

/* Brings the reader up to date with a thread's process. False if the thread is not in a program. */
static bool cover(CtStackSampler *stack_sampler, pid_t pid, pid_t tid, uint64_t address, CtTaskStat *stat)
{
    if (!ct_task_stat(pid, tid, stat) || stat->layout.code_start == 0)
        return false;
    ct_maps_cover(stack_sampler->maps, pid, tid, stat, address ?: stat->layout.code_start, 0);
    return true;
}

static void look(CtStackSampler *stack_sampler, const CtRecord *sample)
{
    CtTaskStat stat;
    if (!ct_hold_schedule_has(stack_sampler->schedule, sample->tid) &&
        cover(stack_sampler, sample->pid, sample->tid, sample->sample.in_kernel ? 0 : sample->sample.address,
              &stat) &&
        ct_stack_reader_is_cut(stack_sampler->reader, sample))
        ct_hold_schedule_add(stack_sampler->schedule, sample->pid, sample->tid);
}

static void forget(CtStackSampler *stack_sampler, pid_t pid, pid_t tid)
{
    ct_hold_schedule_remove(stack_sampler->schedule, tid);
    ct_ready_schedule_remove(&stack_sampler->ready_schedule, tid);
    if (tid == pid && ct_maps_forget(stack_sampler->maps, pid))
        ct_stack_reader_follow(stack_sampler->reader,
                               &(CtRecord){.kind = CT_RECORD_EXIT, .pid = pid, .tid = tid});
}

static void obey(CtStackSampler *stack_sampler, const Message *message)
{
    if (message->kind == LOOK)
        look(stack_sampler, message->sample);
    else if (message->kind == REQUEST)
        ct_hold_schedule_add(stack_sampler->schedule, message->pid, message->tid);
    else if (message->kind == REQUEST_READY)
        ct_ready_schedule_add(&stack_sampler->ready_schedule, message->pid, message->tid, message->reason);
    else if (message->kind == FORGET)
        forget(stack_sampler, message->pid, message->tid);
    else
        stack_sampler->is_over = true;
}

/* False if the thread ended instead. A stop is only looked at: a signal that it holds is then delivered even
 * if this process dies. The command's exit is left for its parent to see. */
static bool await_stop(CtStackSampler *stack_sampler, uint64_t spin_until, CtTracee *tracee)
{
    siginfo_t change = {0};
    while (!change.si_pid || ct_tracee_finish_exec(&change)) {
        change = (siginfo_t){0};
        int patience = ct_perf_now() < spin_until ? WNOHANG : 0;
        if (waitid(P_ALL, 0, &change, WEXITED | WSTOPPED | WNOWAIT | TRACEES | patience) != 0 &&
            errno != EINTR)
            return false;
    }
    *tracee = ct_tracee_of(&change);
    if (change.si_code == CLD_TRAPPED)
        return true;
    if (change.si_pid == stack_sampler->launched)
        stack_sampler->is_over = true;
    else
        waitpid(change.si_pid, NULL, TRACEES | WNOHANG);
    return false;
}

/* The kernel's records show a stop as a wait, which the wall clock must know from the program's own. */
static bool read_registers(CtStackSampler *stack_sampler, pid_t pid, CtTracee *tracee)
{
    if (!ct_tracee_read(tracee))
        return false;
    CtRecord record = {CT_RECORD_OBSERVATION, 0,        ct_perf_now() - stack_sampler->clock_offset, pid,
                       tracee->tid,           .cpu = -1};
    record.sample.observation.is_held = true;
    if (stack_sampler->tells_of_stops)
        g_async_queue_push(stack_sampler->readings, ct_record_copy(&record, &(size_t){0}));
    return true;
}

/* Mends the call that the stop cut short, and fills in `reading`. `values` holds its registers. */
static bool read_held(CtStackSampler *stack_sampler, CtTracee *tracee, uint64_t values[CT_RAW_REGISTER_COUNT],
                      CtRecord *reading)
{
    if (!read_registers(stack_sampler, reading->pid, tracee))
        return false;
    ct_tracee_resume_call(tracee);
    ct_tracee_describe(tracee, values, &reading->sample);
    reading->time = ct_perf_now() - stack_sampler->clock_offset;
    return tracee->tid == reading->tid &&
           ct_stack_reader_read(stack_sampler->reader, stack_sampler->maps, reading);
}

/* Returns where the thread was, or 0. */
static uint64_t hold(CtStackSampler *stack_sampler, CtWantedThread *thread)
{
    if (!ct_tracee_seize(thread->pid, thread->tid)) {
        if (errno != ESRCH && ++thread->refusals == REFUSALS_TO_TELL)
            stack_sampler->refusal = errno;
        return 0;
    }
    thread->refusals = 0;
    uint64_t values[CT_RAW_REGISTER_COUNT];
    CtRecord reading = {.kind = CT_RECORD_SAMPLE, .pid = thread->pid, .tid = thread->tid, .cpu = -1};
    bool is_read = false;
    /* If this thread slept, the other would stay stopped until it had a CPU again. */
    uint64_t spin_until = thread->is_on_own_cpu ? 0 : ct_perf_now() + LONGEST_SPIN;
    /* One that is killed while it is held cannot be let go, and has its end to report. */
    for (CtTracee tracee; await_stop(stack_sampler, spin_until, &tracee);) {
        is_read = read_held(stack_sampler, &tracee, values, &reading);
        if (ct_tracee_release(&tracee))
            break;
    }
    if (is_read) {
        g_async_queue_push(stack_sampler->readings, ct_record_copy(&reading, &(size_t){0}));
        if (reading.sample.walk.reach > stack_sampler->copy_size) /* ingest may be too far behind to ask */
            ct_hold_schedule_add(stack_sampler->schedule, thread->pid, thread->tid);
    }
    return reading.sample.address;
}

/* A 32-bit program's calls cannot be mended, and a setuid one shows no stack. */
static bool is_fit_to_hold(const CtTaskStat *stat)
{
    return stat->state == 'R' && stat->layout.code_start && stat->layout.stack_start > UINT32_MAX;
}

static void take_turn(CtStackSampler *stack_sampler)
{
    CtWantedThread *thread = ct_hold_schedule_start_turn(stack_sampler->schedule);
    CtTaskStat stat;
    bool is_fit = thread && ct_task_stat(thread->pid, thread->tid, &stat) && is_fit_to_hold(&stat);
    uint64_t address = is_fit ? hold(stack_sampler, thread) : 0;
    ct_hold_schedule_end_turn(stack_sampler->schedule);
    /* None of this delays the program. */
    if (address && cover(stack_sampler, thread->pid, thread->tid, address, &stat))
        ct_maps_refresh(stack_sampler->maps, thread->pid, thread->tid);
    ct_stack_reader_catch_up(stack_sampler->reader);
}

/* True if it was yielding, or waking another. It has a place only in a system call, since samples tell the
 * others better. */
static bool hold_ready(CtStackSampler *stack_sampler, const CtWantedThread *thread, uint64_t weight,
                       uint64_t faults)
{
    uint64_t values[CT_RAW_REGISTER_COUNT];
    CtRecord record = {CT_RECORD_OBSERVATION, 0,           ct_perf_now() - stack_sampler->clock_offset,
                       thread->pid,           thread->tid, .cpu = -1};
    record.sample.observation =
        (CtThreadObservation){CT_STATE_READY, .is_stop = true, .weight = weight, .faults = faults};
    if (!ct_tracee_seize(thread->pid, thread->tid))
        return false;
    long call = -1;
    bool is_read = false;
    for (CtTracee tracee; await_stop(stack_sampler, 0, &tracee);) {
        is_read = read_registers(stack_sampler, thread->pid, &tracee);
        call = is_read ? ct_tracee_call(&tracee) : -1;
        if (call >= 0) {
            if (ct_tracee_resume_call(&tracee)) /* it was about to sleep, and was not in line there */
                record.sample.observation.weight = 0;
            is_read = tracee.tid == thread->tid;
            ct_tracee_describe(&tracee, values, &record.sample);
            is_read &= !stack_sampler->copy_size ||
                       ct_stack_reader_read(stack_sampler->reader, stack_sampler->maps, &record);
        }
        if (ct_tracee_release(&tracee))
            break;
    }
    if (is_read)
        g_async_queue_push(stack_sampler->readings, ct_record_copy(&record, &(size_t){0}));
    return call == SYS_sched_yield || call == SYS_futex;
}

static void take_ready_turn(CtStackSampler *stack_sampler)
{
    uint64_t weight;
    CtWantedThread thread = ct_ready_schedule_start_turn(&stack_sampler->ready_schedule, &weight);
    CtTaskStat stat;
    if (stack_sampler->copy_size && cover(stack_sampler, thread.pid, thread.tid, 0, &stat))
        ct_maps_refresh(stack_sampler->maps, thread.pid, thread.tid);
    bool is_fit = ct_task_stat(thread.pid, thread.tid, &stat) && is_fit_to_hold(&stat);
    ct_ready_schedule_end_turn(&stack_sampler->ready_schedule,
                               is_fit && hold_ready(stack_sampler, &thread, weight, stat.faults));
    ct_stack_reader_catch_up(stack_sampler->reader);
}

static void free_message(void *data)
{
    Message *message = data;
    g_free(message->sample);
    g_free(message);
}

static void *run(void *data)
{
    CtStackSampler *stack_sampler = data;
    ct_thread_ask_for_low_latency(); /* a thread that has stopped waits for this one */
    while (!stack_sampler->is_over) {
        uint64_t wait, ready_wait;
        bool has_turn = ct_hold_schedule_next_turn(stack_sampler->schedule, &wait);
        bool is_for_ready = ct_ready_schedule_next_turn(&stack_sampler->ready_schedule, &ready_wait) &&
                            (!has_turn || ready_wait <= wait);
        Message *message = has_turn || is_for_ready
                               ? g_async_queue_timeout_pop(stack_sampler->messages,
                                                           (is_for_ready ? ready_wait : wait) / CT_NS_PER_US)
                               : g_async_queue_pop(stack_sampler->messages);
        if (message) {
            obey(stack_sampler, message);
            free_message(message);
        } else if (is_for_ready) {
            take_ready_turn(stack_sampler);
        } else {
            take_turn(stack_sampler);
        }
    }
    return NULL;
}

static void follow_maps(const CtRecord *record, void *reader)
{
    ct_stack_reader_follow(reader, record);
}

static uint64_t period_of(const CtSamplePlan *plan)
{
    const CtStream *stream = plan->streams;
    while (!stream->is_read_held && stream != plan->timer)
        stream++;
    if (stream->attr.freq)
        return CT_NS_PER_SECOND / stream->attr.sample_freq;
    return ct_event_is_timer(&stream->attr) ? MIN(stream->attr.sample_period, CT_NS_PER_SECOND)
                                            : USUAL_PERIOD;
}

CtStackSampler *ct_stack_sampler_new(const CtSamplePlan *plan, const CtRings *rings, pid_t launched,
                                     GError **error)
{
    CtStackSampler *stack_sampler = g_new(CtStackSampler, 1);
    CtStackReader *reader = ct_stack_reader_new();
    *stack_sampler = (CtStackSampler){
        .launched = launched,
        .copy_size = plan->stack_size,
        .tells_of_stops = plan->switches,
        .clock_offset = ct_perf_clock_offset(),
        .messages = g_async_queue_new_full(free_message),
        .readings = g_async_queue_new_full(g_free),
        .sample_counts = g_hash_table_new(NULL, NULL),
        .maps = ct_maps_new(follow_maps, reader),
        .reader = reader,
        .schedule = ct_hold_schedule_new(rings, period_of(plan)),
        .ready_schedule = ct_ready_schedule(),
    };
    stack_sampler->thread = ct_thread_new("clocktick-hold", run, stack_sampler, error);
    if (!stack_sampler->thread)
        g_clear_pointer(&stack_sampler, ct_stack_sampler_free);
    return stack_sampler;
}

void ct_stack_sampler_free(CtStackSampler *stack_sampler)
{
    ct_stack_sampler_stop(stack_sampler);
    g_clear_pointer(&stack_sampler->thread, g_thread_join);
    ct_hold_schedule_free(stack_sampler->schedule);
    ct_ready_schedule_clear(&stack_sampler->ready_schedule);
    ct_maps_free(stack_sampler->maps);
    ct_stack_reader_free(stack_sampler->reader);
    g_hash_table_unref(stack_sampler->sample_counts);
    g_async_queue_unref(stack_sampler->readings);
    g_async_queue_unref(stack_sampler->messages);
    g_free(stack_sampler);
}

static void post(CtStackSampler *stack_sampler, Message message)
{
    g_async_queue_push(stack_sampler->messages, g_memdup2(&message, sizeof message));
}

void ct_stack_sampler_follow(CtStackSampler *stack_sampler, const CtRecord *record)
{
    void *tid = GINT_TO_POINTER(record->tid);
    if (record->kind == CT_RECORD_EXIT || record->kind == CT_RECORD_EXEC) {
        if (g_hash_table_remove(stack_sampler->sample_counts, tid) || record->tid == record->pid)
            post(stack_sampler, (Message){FORGET, record->pid, record->tid});
    } else if (record->kind == CT_RECORD_SAMPLE && stack_sampler->copy_size) {
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(stack_sampler->sample_counts, tid)) + 1;
        if (count > LAST_LOOK)
            return;
        g_hash_table_insert(stack_sampler->sample_counts, tid, GUINT_TO_POINTER(count));
        bool is_full = record->sample.stack_size >= stack_sampler->copy_size;
        if ((count & (count - 1)) == 0 && (is_full || count >= FIRST_LOOK_AT_SHORT_COPY))
            post(stack_sampler, (Message){LOOK, .sample = ct_record_copy(record, &(size_t){0})});
    }
}

void ct_stack_sampler_request(CtStackSampler *stack_sampler, pid_t pid, pid_t tid)
{
    post(stack_sampler, (Message){REQUEST, pid, tid});
}

void ct_stack_sampler_request_ready(CtStackSampler *stack_sampler, pid_t pid, pid_t tid, CtHoldReason reason)
{
    if (reason != CT_HOLD_IN_KERNEL || stack_sampler->copy_size)
        post(stack_sampler, (Message){REQUEST_READY, pid, tid, .reason = reason});
}

CtRecord *ct_stack_sampler_take(CtStackSampler *stack_sampler)
{
    return g_async_queue_try_pop(stack_sampler->readings);
}

void ct_stack_sampler_stop(CtStackSampler *stack_sampler)
{
    g_async_queue_push_front(stack_sampler->messages, g_memdup2(&(Message){STOP}, sizeof(Message)));
}

void ct_stack_sampler_add_notes(const CtStackSampler *stack_sampler, GPtrArray *notes)
{
    if (stack_sampler->refusal)
        ct_notes_add_about(
            notes, (CtSubject){CT_TOPIC_STACKS},
            "large stacks are cut short, because ptrace may not hold the "
            "program (%s). It takes a debugger's rights: no other debugger, no seccomp filter in its "
            "way, and kernel.yama.ptrace_scope at 1 or less, or 0 with -p or -t.",
            g_strerror(stack_sampler->refusal));
}
