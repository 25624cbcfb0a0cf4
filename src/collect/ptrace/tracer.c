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
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/thread.h"
#include "collect/os/signals.h"
#include "collect/perf/perf.h"
#include "collect/ptrace/tracee.h"

enum {
    TRACEES = __WALL | __WNOTHREAD,
    REFUSALS_TO_TELL = 3, /* a thread that is exiting refuses too */
    INTERVAL_PER_COST = 10,
    YAMA_ADMIN_ONLY = 2,
};

static const uint64_t LONGEST_INTERVAL = 100 * CT_NS_PER_MS;
static const uint64_t LONGEST_SEIZING = 5 * CT_NS_PER_MS; /* see ct_tracee_seize */
static const double JITTER = 0.25; /* keeps the rounds out of step with a periodic program */

struct CtTracer {
    CtTracerOptions options;
    CtRunningThreads *running_threads;
    CtStopReader stops;
    CtTaskLayout unreleased; /* of the command while it is still a copy of this program */
    uint64_t poller_due;
    char refused[CT_PROCESS_NAME_SIZE];
    bool is_sampling;
    bool command_has_exited;
    GThread *thread;
    atomic_bool is_started;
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
    if (tracer->stops.poller)
        ct_wait_poller_add(tracer->stops.poller, thread->pid, thread->tid);
}

static void note_gone(const CtPolledThread *thread, void *data)
{
    CtTracer *tracer = data;
    if ((thread->tid == thread->pid && ct_maps_forget(tracer->stops.maps, thread->pid)) || *thread->name)
        ct_stop_reader_emit(&(CtRecord){.kind = CT_RECORD_EXIT, .pid = thread->pid, .tid = thread->tid},
                            &tracer->stops);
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
        if (ct_tracee_finish_exec(&change))
            continue;
        if (change.si_code == CLD_TRAPPED)
            ct_stop_reader_serve(&tracer->stops, &change,
                                 ct_running_threads_find(tracer->running_threads, change.si_pid));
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
    if (!tracer->stops.poller)
        return due;
    if (!tracer->is_sampling)
        return MIN(due, ct_perf_now() + CT_NS_PER_MS);
    if (ct_perf_now() >= tracer->poller_due) {
        ct_running_threads_find_new(tracer->running_threads);
        tracer->poller_due = ct_wait_poller_poll(tracer->stops.poller);
    }
    return MIN(due, tracer->poller_due);
}

static void run_rounds(CtTracer *tracer, timer_t alarm)
{
    for (uint64_t due = ct_perf_now(); !tracer->stops.is_stopped && !tracer->command_has_exited;) {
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
                   MIN(tracer->stops.poller ? MIN(due, tracer->poller_due) : due, now + LONGEST_INTERVAL));
    }
    wait_until(tracer, alarm, ct_perf_now() + LONGEST_INTERVAL);
}

static void *run(void *data)
{
    CtTracer *tracer = data;
    ct_signals_accept_alarm();
    if (tracer->stops.poller) { /* see wait_watcher.c */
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
    ct_stop_reader_init(&tracer->stops, &tracer->options);
    tracer->running_threads =
        ct_running_threads_new(options->launched, options->signal_probe,
                               (CtRunningThreadsVisitor){note_found, interrupt, note_gone, tracer});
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
    ct_stop_reader_clear(&tracer->stops);
    g_free(tracer);
}

void ct_tracer_start(CtTracer *tracer)
{
    tracer->is_started = true;
}

void ct_tracer_stop(CtTracer *tracer)
{
    tracer->stops.is_stopped = true;
}

uint64_t ct_tracer_charged_time(const CtTracer *tracer)
{
    return tracer->stops.charged_time;
}

bool ct_tracer_was_refused_waits(const CtTracer *tracer)
{
    return ct_wait_poller_was_refused(tracer->stops.poller);
}

const char *ct_tracer_refused(const CtTracer *tracer)
{
    return tracer->refused;
}
