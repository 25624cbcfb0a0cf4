/* Each round, the threads that /proc shows running are seized and interrupted; as each one stops, it is read
 * and let go. Between samples nothing is traced. So signals, job control, forks and execs take their usual
 * course at their usual cost, and if the recorder dies, the kernel lets go of whatever it held.
 *
 * A sample stands for the CPU time that its thread has had since its last one. Totals are therefore right
 * however late a round is, and however many threads share a CPU. */
#include "collect/ptrace/tracer.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/thread.h"
#include "collect/os/signals.h"
#include "collect/perf/perf.h"
#include "collect/ptrace/maps.h"
#include "collect/ptrace/running_threads.h"
#include "collect/ptrace/stack_reader.h"
#include "collect/ptrace/tracee.h"
#include "collect/ptrace/wait_poller.h"

enum {
    TRACEES = __WALL | __WNOTHREAD,
    REFUSALS_TO_TELL = 3, /* a thread that is exiting refuses too */
    INTERVAL_PER_COST = 10,
    MOST_PERIODS_KEPT = 6,
    YAMA_ADMIN_ONLY = 2,
};

static const uint64_t LONGEST_INTERVAL = 100 * CT_NS_PER_MS;
static const uint64_t LONGEST_SEIZING = 5 * CT_NS_PER_MS; /* see ct_tracee_seize */
static const double JITTER = 0.25; /* keeps the rounds out of step with a periodic program */

struct CtTracer {
    CtTracerOptions options;
    CtRunningThreads *running_threads;
    CtMaps *maps;
    CtTaskLayout unreleased; /* of the command while it is still a copy of this program */
    uint8_t *stack;
    CtStackReader *reader; /* NULL without call stacks */
    CtWaitPoller *poller;  /* NULL without wall-clock time */
    uint64_t poller_due;
    char refused[CT_PROCESS_NAME_SIZE];
    bool is_sampling;
    bool command_has_exited;
    GThread *thread;
    _Atomic uint64_t charged_time;
    atomic_bool is_started;
    atomic_bool is_stopped;
};

char *ct_tracer_obstacle(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(sleep(1));
    int failure = child > 0 && ptrace(PTRACE_SEIZE, child, 0, 0) == 0 ? 0 : errno;
    if (child > 0 && kill(child, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    if (!failure)
        return NULL;
    int scope = ct_kernel_number("/proc/sys/kernel/yama/ptrace_scope", 0);
    if (scope >= YAMA_ADMIN_ONLY)
        return g_strdup_printf("kernel.yama.ptrace_scope is %d, and it needs 1 or less", scope);
    return g_strdup_printf("a seccomp filter, security module or debugger is in its way (%s)",
                           g_strerror(failure));
}

static void pass_on(const CtRecord *record, void *data)
{
    const CtTracer *tracer = data;
    if (tracer->reader)
        ct_stack_reader_follow(tracer->reader, record);
    tracer->options.emit(record, tracer->options.data);
}

static void emit(CtTracer *tracer, CtRecord record)
{
    pass_on(&record, tracer);
}

/* Until then the command is a copy of this program. */
static bool is_released(const CtTracer *tracer)
{
    CtTaskStat stat;
    return !ct_task_stat(tracer->options.launched, 0, &stat) ||
           memcmp(&stat.layout, &tracer->unreleased, sizeof stat.layout) != 0;
}

static void note_found(const CtPolledThread *thread, void *data)
{
    const CtTracer *tracer = data;
    if (tracer->poller)
        ct_wait_poller_add(tracer->poller, thread->pid, thread->tid);
}

static void note_gone(const CtPolledThread *thread, void *data)
{
    CtTracer *tracer = data;
    if ((thread->tid == thread->pid && ct_maps_forget(tracer->maps, thread->pid)) || *thread->name)
        emit(tracer, (CtRecord){.kind = CT_RECORD_EXIT, .pid = thread->pid, .tid = thread->tid});
}

static void interrupt(CtPolledThread *thread, const CtTaskStat *stat, void *data)
{
    CtTracer *tracer = data;
    if (!tracer->is_sampling || thread->is_seized || stat->layout.code_start == 0)
        return;
    ct_task_schedule(thread->pid, thread->tid, &thread->when_seized);
    thread->seized_at = ct_perf_now();
    bool is_64_bit = stat->layout.stack_start > UINT32_MAX;
    thread->is_seized = is_64_bit && ct_tracee_seize(thread->pid, thread->tid);
    bool was_abandoned = is_64_bit && errno == EINTR;
    if (thread->is_seized) {
        thread->refusals = 0;
    } else if (!was_abandoned && ++thread->refusals == REFUSALS_TO_TELL) {
        g_strlcpy(tracer->refused, stat->name, sizeof tracer->refused);
    }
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

static void read_stack(const CtTracer *tracer, uint64_t stack_pointer, CtRecord *record)
{
    CtRecordSample *sample = &record->sample;
    struct iovec local = {tracer->stack, tracer->options.stack_size};
    struct iovec remote = {(void *)(uintptr_t)stack_pointer, local.iov_len};
    ssize_t copied = process_vm_readv(record->tid, &local, 1, &remote, 1, 0); /* stops where the stack does */
    sample->stack = tracer->stack;
    sample->stack_size = MAX(copied, 0);
    if (tracer->reader && ct_stack_reader_read(tracer->reader, record))
        sample->stack_size = MIN(sample->stack_size, sizeof(uint64_t));
}

/* A thread that was in line for a CPU when it was seized stops at the place where it was in line. */
static CtThreadObservation observe_stop(const CtTracer *tracer, const CtPolledThread *thread,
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
    ct_wait_poller_see_stop(tracer->poller, thread->tid, &observation);
    return observation;
}

/* Fills in the record, and returns whether it is one to keep. `values` holds its registers. */
static bool take_sample(CtTracer *tracer, CtPolledThread *thread, const CtTracee *tracee, long call,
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
    bool is_new = ct_maps_cover(tracer->maps, thread->pid, thread->tid, &stat, sample->address);
    if (is_new || !g_str_equal(thread->name, stat.name))
        emit(tracer,
             (CtRecord){.kind = CT_RECORD_RENAME, .pid = thread->pid, .tid = thread->tid, .name = stat.name});
    g_strlcpy(thread->name, stat.name, sizeof thread->name);

    was_waiting |= is_wait(call) && schedule.turns > thread->when_seized.turns;
    sample->period = schedule.time - MIN(thread->charged_time, schedule.time);
    /* A thread that was falling asleep, or in line for a CPU, did not spend its time here. The time is kept
     * for a better sample, unless the thread is never found anywhere else. */
    bool is_put_off = was_waiting && sample->period < tracer->options.period * MOST_PERIODS_KEPT;
    if (tracer->poller)
        sample->observation = observe_stop(tracer, thread, &schedule, record->time);
    if (!is_put_off || sample->observation.state)
        read_stack(tracer, stack_pointer, record);
    if (is_put_off)
        return false;
    thread->charged_time = schedule.time;
    tracer->charged_time += sample->period;
    return sample->period > 0 && !(tracer->options.user_only && call >= 0);
}

static void serve_stop(CtTracer *tracer, const siginfo_t *stop)
{
    CtTracee tracee = ct_tracee_of(stop);
    CtPolledThread *thread = ct_running_threads_find(tracer->running_threads, tracee.tid);
    uint64_t values[CT_RAW_REGISTER_COUNT];
    CtRecord record = {0};
    bool is_read = ct_tracee_read(&tracee);
    long call = is_read ? ct_tracee_call(&tracee) : -1;
    bool was_waiting = is_read && ct_tracee_resume_call(&tracee);
    bool has_sample =
        is_read && thread && take_sample(tracer, thread, &tracee, call, was_waiting, values, &record);
    ct_tracee_release(&tracee);
    if (thread)
        thread->is_seized = false;
    if (record.sample.observation.is_stop && !tracer->is_stopped) {
        CtRecord observation = record;
        observation.kind = CT_RECORD_OBSERVATION;
        emit(tracer, observation);
    }
    if (has_sample && !tracer->is_stopped) {
        ct_maps_refresh(tracer->maps, record.pid, record.tid);
        emit(tracer, record);
    }
    if (record.sample.walk.end == CT_STACK_BAD_FRAME)
        ct_maps_recheck(tracer->maps, record.pid, record.tid);
    if (tracer->reader)
        ct_stack_reader_catch_up(tracer->reader);
}

/* An exit that the command's parent must see is left where it is. */
static void serve_exit(CtTracer *tracer, pid_t id, int whose)
{
    if (id == tracer->options.launched)
        tracer->command_has_exited = true;
    else
        waitpid(id, NULL, whose | WNOHANG);
}

/* Until none is left or `deadline` comes. A stop is only looked at: a signal that it holds is then delivered
 * even if this process dies. */
static void serve_tracees(CtTracer *tracer, uint64_t deadline)
{
    while (!tracer->command_has_exited) {
        siginfo_t change = {0};
        int patience = ct_perf_now() < deadline ? 0 : WNOHANG;
        if (waitid(P_ALL, 0, &change, WEXITED | WSTOPPED | WNOWAIT | TRACEES | patience) != 0 &&
            errno == EINTR)
            continue;
        if (!change.si_pid)
            return;
        if (change.si_code == CLD_TRAPPED)
            serve_stop(tracer, &change);
        else
            serve_exit(tracer, change.si_pid, TRACEES);
    }
}

static void reap_orphans(CtTracer *tracer)
{
    while (!tracer->command_has_exited) {
        siginfo_t change = {0};
        if (waitid(P_ALL, 0, &change, WEXITED | WNOWAIT | WNOHANG) != 0 || !change.si_pid ||
            change.si_code == CLD_TRAPPED)
            return;
        serve_exit(tracer, change.si_pid, 0);
    }
}

static struct timespec to_timespec(uint64_t time)
{
    return (struct timespec){time / CT_NS_PER_SECOND, time % CT_NS_PER_SECOND};
}

/* It repeats, in case it rings just before a wait begins. */
static void ring_from(timer_t alarm, uint64_t time)
{
    struct itimerspec ringing = {.it_value = to_timespec(time), .it_interval = to_timespec(CT_NS_PER_MS)};
    timer_settime(alarm, TIMER_ABSTIME, &ringing, NULL);
}

static void wait_until(CtTracer *tracer, timer_t alarm, uint64_t deadline)
{
    ring_from(alarm, deadline);
    serve_tracees(tracer, deadline);
    timer_settime(alarm, 0, &(struct itimerspec){0}, NULL);
}

static bool has_tracees(void)
{
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WSTOPPED | WNOWAIT | WNOHANG | TRACEES) == 0;
}

/* Returns the earlier of `due` and when it is next to be called. */
static uint64_t look_for_waits(CtTracer *tracer, uint64_t due)
{
    if (!tracer->poller)
        return due;
    if (!tracer->is_sampling)
        return MIN(due, ct_perf_now() + CT_NS_PER_MS);
    if (ct_perf_now() >= tracer->poller_due) {
        ct_running_threads_find_new(tracer->running_threads);
        tracer->poller_due = ct_wait_poller_poll(tracer->poller);
    }
    return MIN(due, tracer->poller_due);
}

static void run_rounds(CtTracer *tracer, timer_t alarm)
{
    for (uint64_t due = ct_perf_now(); !tracer->is_stopped && !tracer->command_has_exited;) {
        if (!tracer->is_sampling && tracer->is_started && is_released(tracer)) {
            if (tracer->options.is_delayed)
                ct_running_threads_charge_all(tracer->running_threads);
            tracer->is_sampling = true;
        }
        uint64_t next = look_for_waits(tracer, due), now = ct_perf_now();
        if (now < due) {
            next = MIN(next, now + LONGEST_INTERVAL);
            if (has_tracees())
                wait_until(tracer, alarm, next);
            struct timespec until = to_timespec(next);
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
            continue;
        }
        reap_orphans(tracer);
        ring_from(alarm, now + LONGEST_SEIZING);
        uint64_t before = ct_clock_read(CLOCK_THREAD_CPUTIME_ID);
        ct_running_threads_poll(tracer->running_threads);
        uint64_t cost = ct_clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
        uint64_t interval =
            (uint64_t)((double)tracer->options.period * g_random_double_range(1 - JITTER, 1 + JITTER));
        due = MAX(due + interval, now + MAX(interval / 2, MIN(cost * INTERVAL_PER_COST, LONGEST_INTERVAL)));
        wait_until(tracer, alarm,
                   MIN(tracer->poller ? MIN(due, tracer->poller_due) : due, now + LONGEST_INTERVAL));
    }
    wait_until(tracer, alarm, ct_perf_now() + LONGEST_INTERVAL);
}

static void *run(void *data)
{
    CtTracer *tracer = data;
    ct_signals_accept_alarm();
    if (tracer->poller) { /* see wait_watcher.c */
        ct_thread_ask_for_low_latency();
        prctl(PR_SET_TIMERSLACK, 1);
    }
    struct sigevent ring = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = CT_ALARM_SIGNAL, ._sigev_un._tid = gettid()};
    timer_t alarm;
    if (timer_create(CLOCK_MONOTONIC, &ring, &alarm) == 0) {
        run_rounds(tracer, alarm);
        timer_delete(alarm);
    }
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    tracer->options.emit(NULL, tracer->options.data);
    return NULL;
}

CtTracer *ct_tracer_new(const CtTracerOptions *options, GError **error)
{
    CtTracer *tracer = g_new0(CtTracer, 1);
    tracer->options = *options;
    tracer->maps = ct_maps_new(pass_on, tracer);
    tracer->reader = options->stack_size > sizeof(uint64_t) ? ct_stack_reader_new() : NULL;
    if (options->wall)
        tracer->poller =
            ct_wait_poller_new(&(CtWaitPollerOptions){tracer->maps, tracer->reader, true, pass_on, tracer});
    tracer->running_threads =
        ct_running_threads_new(options->launched, options->signal_probe,
                               (CtRunningThreadsVisitor){note_found, interrupt, note_gone, tracer});
    tracer->stack = g_malloc(options->stack_size);
    CtTaskStat stat = {0};
    ct_task_stat(options->launched, 0, &stat);
    tracer->unreleased = stat.layout;
    /* Orphans come to this process, so that they can still be found, and traced under Yama. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    tracer->thread = ct_thread_new("clocktick-trace", run, tracer, error);
    if (!tracer->thread)
        g_clear_pointer(&tracer, ct_tracer_free);
    return tracer;
}

void ct_tracer_free(CtTracer *tracer)
{
    ct_tracer_stop(tracer);
    g_clear_pointer(&tracer->thread, g_thread_join);
    ct_running_threads_free(tracer->running_threads);
    g_clear_pointer(&tracer->poller, ct_wait_poller_free);
    ct_maps_free(tracer->maps);
    g_clear_pointer(&tracer->reader, ct_stack_reader_free);
    g_free(tracer->stack);
    g_free(tracer);
}

void ct_tracer_start(CtTracer *tracer)
{
    tracer->is_started = true;
}

void ct_tracer_stop(CtTracer *tracer)
{
    tracer->is_stopped = true;
}

uint64_t ct_tracer_charged_time(const CtTracer *tracer)
{
    return tracer->charged_time;
}

bool ct_tracer_was_refused_waits(const CtTracer *tracer)
{
    return ct_wait_poller_was_refused(tracer->poller);
}

const char *ct_tracer_refused(const CtTracer *tracer)
{
    return tracer->refused;
}
