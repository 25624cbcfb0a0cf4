#include "collect/ptrace/stop_reader.h"

#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "collect/perf/perf.h"
#include "collect/ptrace/tracee.h"

enum {
    MOST_PERIODS_KEPT = 6,
};

static const uint64_t DEAREST_SWITCH = 25 * CT_NS_PER_US; /* with a timer, in a virtual machine */
static const uint64_t BRIEF_TURN = 200 * CT_NS_PER_US;

void ct_stop_reader_emit(const CtRecord *record, void *data)
{
    const CtStopReader *stops = data;
    if (stops->reader)
        ct_stack_reader_follow(stops->reader, record);
    stops->options->emit(record, stops->options->data);
}

static void emit(CtStopReader *stops, CtRecord record)
{
    ct_stop_reader_emit(&record, stops);
}

/* Calls at which a thread gives up its CPU. Reading a CPU clock makes the scheduler notice that its turn is
 * over. */
static bool is_wait(long call)
{
    static const long waits[] = {
        SYS_futex, SYS_nanosleep, SYS_clock_nanosleep, SYS_ppoll,       SYS_pselect6,      SYS_epoll_pwait,
        SYS_wait4, SYS_waitid,    SYS_rt_sigtimedwait, SYS_sched_yield, SYS_clock_gettime,
#ifdef SYS_poll
        SYS_poll,  SYS_select,    SYS_epoll_wait,
#endif
    };
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
        if (call == waits[i])
            return true;
    return false;
}

static void read_stack(const CtStopReader *stops, uint64_t stack_pointer, CtRecord *record)
{
    CtRecordSample *sample = &record->sample;
    struct iovec local = {stops->stack, stops->options->stack_size};
    struct iovec remote = {(void *)(uintptr_t)stack_pointer, local.iov_len};
    ssize_t copied = process_vm_readv(record->tid, &local, 1, &remote, 1, 0); /* stops where the stack does */
    sample->stack = stops->stack;
    sample->stack_size = MAX(copied, 0);
    if (stops->reader && ct_stack_reader_read(stops->reader, stops->maps, record))
        sample->stack_size = MIN(sample->stack_size, sizeof(uint64_t));
}

/* A thread that was in line for a CPU when it was seized stops at the place where it was in line. */
static CtThreadObservation observe_stop(const CtStopReader *stops, const CtPolledThread *thread,
                                        const CtTaskSchedule *schedule, uint64_t now)
{
    uint64_t ready = schedule->ready - thread->when_seized.ready;
    uint64_t explained = ready + schedule->time - thread->when_seized.time, seized = now - thread->seized_at;
    CtThreadObservation observation = {.state = ready > 0 ? CT_STATE_READY : CT_STATE_NONE,
                                       .is_stop = true,
                                       .weight = ready,
                                       .held = seized - MIN(explained, seized),
                                       .run_time = schedule->time,
                                       .ready_time = schedule->ready,
                                       .waits = ct_task_waits(thread->tid)};
    ct_wait_poller_see_stop(stops->poller, thread->tid, &observation);
    return observation;
}

/* A wait's elapsed time includes the CPU time of its call, which stops seldom catch. That is the thread's
 * time in the kernel, as far as its switches explain it.
 *
 * If its turns on a CPU are brief, a stop often comes so late that it falls in the next call, whichever that
 * is. Then all calls count as waits, and share all of that time. */
static void note_cost_of_waits(CtPolledThread *thread, const CtTaskStat *stat, const CtTaskSchedule *schedule)
{
    const CtTaskSchedule *before = &thread->when_stopped;
    thread->has_brief_turns = schedule->time - before->time < (schedule->turns - before->turns) * BRIEF_TURN;
    thread->when_stopped = *schedule;
    if (stat->kernel_time <= thread->kernel_time)
        return;
    uint64_t in_kernel = stat->kernel_time - thread->kernel_time;
    thread->cost_of_waits += thread->has_brief_turns
                                 ? in_kernel
                                 : MIN(in_kernel, (schedule->turns - thread->turns) * DEAREST_SWITCH);
    thread->kernel_time = stat->kernel_time;
    thread->turns = schedule->turns;
}

/* What a sample stands for, of the thread's CPU time up to `time`. A thread that was falling asleep, or in
 * line for a CPU, did not spend its time there. That is kept for a better sample, unless it reaches
 * `most_kept`. */
static uint64_t take_time(CtPolledThread *thread, uint64_t time, bool was_waiting, uint64_t most_kept)
{
    uint64_t owed = time - MIN(thread->charged_time, time), of_waits = MIN(thread->cost_of_waits, owed);
    uint64_t kept = was_waiting ? owed - of_waits : of_waits;
    if (kept >= most_kept)
        kept = 0;
    if (was_waiting || kept == 0)
        thread->cost_of_waits -= of_waits;
    thread->charged_time += owed - kept;
    return owed - kept;
}

/* Fills in the record, and returns whether it is one to keep. `values` holds its registers. */
static bool take_sample(CtStopReader *stops, CtPolledThread *thread, const CtTracee *tracee, long call,
                        bool was_waiting, uint64_t values[CT_RAW_REGISTER_COUNT], CtRecord *record)
{
    CtTaskStat stat;
    CtTaskSchedule schedule;
    if (!ct_task_stat(thread->pid, thread->tid, &stat) ||
        !ct_task_schedule(thread->pid, thread->tid, &schedule))
        return false;
    *record = (CtRecord){.kind = CT_RECORD_SAMPLE,
                         .time = ct_perf_now(),
                         .pid = thread->pid,
                         .tid = thread->tid,
                         .cpu = stat.cpu};
    CtRecordSample *sample = &record->sample;
    uint64_t stack_pointer = ct_tracee_describe(tracee, values, sample);
    bool is_new = ct_maps_cover(stops->maps, thread->pid, thread->tid, &stat, sample->address, record->time);
    if (is_new || !g_str_equal(thread->name, stat.name))
        emit(stops,
             (CtRecord){.kind = CT_RECORD_RENAME, .pid = thread->pid, .tid = thread->tid, .name = stat.name});
    g_strlcpy(thread->name, stat.name, sizeof thread->name);

    was_waiting |= is_wait(call) && schedule.turns > thread->when_seized.turns;
    if (stops->poller) {
        sample->observation = observe_stop(stops, thread, &schedule, record->time);
        note_cost_of_waits(thread, &stat, &schedule);
        was_waiting |= call >= 0 && thread->has_brief_turns;
    }
    sample->period =
        take_time(thread, schedule.time, was_waiting, stops->options->period * MOST_PERIODS_KEPT);
    stops->charged_time += sample->period;
    if (sample->period > 0 || sample->observation.state)
        read_stack(stops, stack_pointer, record);
    return sample->period > 0 && !(stops->options->user_only && call >= 0);
}

void ct_stop_reader_serve(CtStopReader *stops, const siginfo_t *stop, CtPolledThread *thread)
{
    CtTracee tracee = ct_tracee_of(stop);
    uint64_t values[CT_RAW_REGISTER_COUNT];
    CtRecord record = {0};
    bool is_read = ct_tracee_read(&tracee);
    long call = is_read ? ct_tracee_call(&tracee) : -1;
    bool was_waiting = is_read && ct_tracee_resume_call(&tracee);
    bool has_sample =
        is_read && thread && take_sample(stops, thread, &tracee, call, was_waiting, values, &record);
    ct_tracee_release(&tracee);
    if (thread)
        thread->is_seized = false;
    if (record.sample.observation.is_stop && !stops->is_stopped) {
        CtRecord observation = record;
        observation.kind = CT_RECORD_OBSERVATION;
        emit(stops, observation);
    }
    if (has_sample && !stops->is_stopped) {
        ct_maps_refresh(stops->maps, record.pid, record.tid);
        emit(stops, record);
    }
    if (stops->reader)
        ct_stack_reader_catch_up(stops->reader);
}

void ct_stop_reader_init(CtStopReader *stops, const CtTracerOptions *options)
{
    *stops = (CtStopReader){options, ct_maps_new(ct_stop_reader_emit, stops), g_malloc(options->stack_size)};
    stops->reader = options->stack_size > sizeof(uint64_t) ? ct_stack_reader_new() : NULL;
    if (options->wall)
        stops->poller = ct_wait_poller_new(
            &(CtWaitPollerOptions){stops->maps, stops->reader, true, ct_stop_reader_emit, stops});
}

void ct_stop_reader_clear(CtStopReader *stops)
{
    g_clear_pointer(&stops->poller, ct_wait_poller_free);
    ct_maps_free(stops->maps);
    g_clear_pointer(&stops->reader, ct_stack_reader_free);
    g_free(stops->stack);
}
