#include "collect/session/supervisor.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "collect/os/process.h"
#include "collect/os/signals.h"
#include "collect/perf/perf.h"
#include "collect/target/relay.h"

static const uint64_t NEVER = UINT64_MAX;
static const uint64_t LIVENESS_INTERVAL = 50 * CT_NS_PER_MS;
/* A Ctrl-C that comes between these times after another is a repeat: not a bounce, and not a new request. */
static const uint64_t EARLIEST_REPEAT = CT_NS_PER_SECOND;
static const uint64_t LATEST_REPEAT = 10 * CT_NS_PER_SECOND;

struct CtSupervisor {
    const CtTarget *target;
    CtLaunch *launch;
    CtSignalProbe *signal_probe; /* these two go with the launch */
    CtRelay *relay;
    CtSupervisorHooks hooks;
    GArray *attached; /* of CtProcess */
    int signal_fd;
    uint64_t start_time;
    uint64_t deadline;
    uint64_t ctrl_c_time;
    bool is_interrupted;
    GThread *thread;
    GMutex launching; /* keeps the thread waiting until the command has been released */

    GMutex lock; /* over the rest */
    GCond changed;
    CtSupervisorState state;
    bool is_over;
};

CtSupervisor *ct_supervisor_new(const CtTarget *target, CtLaunch *launch, GError **error)
{
    int signal_fd = ct_signals_open();
    if (signal_fd < 0) {
        ct_fail_errno(error, "cannot watch for signals");
        return NULL;
    }
    CtSupervisor *supervisor = g_new(CtSupervisor, 1);
    *supervisor = (CtSupervisor){.target = target,
                                 .launch = launch,
                                 .attached = g_array_new(false, false, sizeof(CtProcess)),
                                 .signal_fd = signal_fd,
                                 .state.exit_status = -1};
    g_mutex_init(&supervisor->lock);
    g_cond_init(&supervisor->changed);
    g_mutex_init(&supervisor->launching);
    for (guint i = 0; target->kind != CT_TARGET_CPUS && target->ids && i < target->ids->len; i++) {
        CtProcess task = {.id = g_array_index(target->ids, int, i)};
        ct_process_find(task.id, &task);
        g_array_append_val(supervisor->attached, task);
    }
    if (!launch)
        return supervisor;
    supervisor->signal_probe = ct_signal_probe_new(ct_launch_pid(launch), target->command, error);
    if (supervisor->signal_probe)
        supervisor->relay = ct_relay_new(ct_launch_pid(launch), supervisor->signal_probe);
    else
        g_clear_pointer(&supervisor, ct_supervisor_free);
    return supervisor;
}

void ct_supervisor_free(CtSupervisor *supervisor)
{
    g_clear_pointer(&supervisor->thread, g_thread_join);
    g_clear_pointer(&supervisor->relay, ct_relay_free);
    g_clear_pointer(&supervisor->signal_probe, ct_signal_probe_free);
    g_mutex_clear(&supervisor->launching);
    close(supervisor->signal_fd);
    g_array_unref(supervisor->attached);
    g_mutex_clear(&supervisor->lock);
    g_cond_clear(&supervisor->changed);
    g_free(supervisor);
}

pid_t ct_watch_signal_probe(const CtSupervisor *supervisor)
{
    return supervisor->signal_probe ? ct_signal_probe_pid(supervisor->signal_probe) : 0;
}

static void start_measuring(CtSupervisor *supervisor)
{
    g_mutex_lock(&supervisor->lock);
    if (!supervisor->state.started && !supervisor->state.ended) {
        supervisor->hooks.start(supervisor->hooks.self);
        supervisor->state.started = true;
    }
    g_mutex_unlock(&supervisor->lock);
    supervisor->start_time = NEVER;
}

static void end_measuring(CtSupervisor *supervisor, CtEnding ending)
{
    g_mutex_lock(&supervisor->lock);
    if (!supervisor->state.ended) {
        supervisor->state.ended = true;
        supervisor->state.ending = ending;
        supervisor->state.end_time = ct_perf_now();
        supervisor->hooks.stop(supervisor->hooks.self);
    }
    g_mutex_unlock(&supervisor->lock);
}

void ct_supervisor_fail(CtSupervisor *supervisor)
{
    end_measuring(supervisor, CT_ENDED_BY_FAILURE);
    ct_signals_wake();
}

CtSupervisorState ct_supervisor_state(CtSupervisor *supervisor)
{
    g_mutex_lock(&supervisor->lock);
    CtSupervisorState state = supervisor->state;
    g_mutex_unlock(&supervisor->lock);
    return state;
}

static bool is_repeat(const CtSupervisor *supervisor, uint64_t now)
{
    uint64_t gap = now - supervisor->ctrl_c_time;
    return supervisor->ctrl_c_time && gap >= EARLIEST_REPEAT && gap <= LATEST_REPEAT;
}

static void handle_ctrl_c(CtSupervisor *supervisor)
{
    uint64_t now = ct_perf_now();
    if (is_repeat(supervisor, now)) {
        end_measuring(supervisor, CT_ENDED_BY_SIGNAL);
        ct_launch_terminate(supervisor->launch);
    } else if (!supervisor->ctrl_c_time || now - supervisor->ctrl_c_time > LATEST_REPEAT) {
        supervisor->ctrl_c_time = now;
    }
}

/* A batch system may warn with any signal that a program can catch. These few are everyday ones. */
static bool may_precede_kill(int number)
{
    return number != SIGCHLD && number != SIGWINCH && number != SIGPROF && number != SIGVTALRM;
}

static void handle_signal(CtSupervisor *supervisor, const siginfo_t *signal)
{
    int number = signal->si_signo;
    if (supervisor->relay && !ct_relay_add(supervisor->relay, signal))
        return;
    g_mutex_lock(&supervisor->lock);
    if (may_precede_kill(number))
        supervisor->state.signal_time = ct_perf_now();
    g_mutex_unlock(&supervisor->lock);
    /* A shell ignores SIGINT for a job in the background, and `kill -INT` must still end an attachment. */
    if (!ct_signal_is_interrupt(number) ||
        (ct_signal_was_ignored(number) && (supervisor->launch || number == SIGHUP)))
        return;
    supervisor->is_interrupted = true;
    if (!supervisor->launch)
        end_measuring(supervisor, CT_ENDED_BY_SIGNAL);
    else if (number == SIGINT && signal->si_code == SI_KERNEL)
        handle_ctrl_c(supervisor);
}

static void read_signals(CtSupervisor *supervisor)
{
    for (siginfo_t signal; ct_signals_next(&signal);)
        handle_signal(supervisor, &signal);
}

static void await_signals(CtSupervisor *supervisor)
{
    uint64_t relay_time = supervisor->relay ? ct_relay_work(supervisor->relay) : NEVER;
    uint64_t poll_time =
        ct_supervisor_state(supervisor).ended ? NEVER : supervisor->hooks.poll(supervisor->hooks.self);
    uint64_t now = ct_perf_now();
    uint64_t until = MIN(supervisor->start_time, supervisor->deadline);
    until = MIN(until, MIN(relay_time, poll_time));
    if (supervisor->attached->len > 0 ||
        (supervisor->ctrl_c_time && now < supervisor->ctrl_c_time + LATEST_REPEAT))
        until = MIN(until, now + LIVENESS_INTERVAL);
    uint64_t wait = until > now ? until - now : 0;
    struct timespec timeout = {wait / CT_NS_PER_SECOND, wait % CT_NS_PER_SECOND};
    struct pollfd waits[] = {
        {supervisor->signal_fd, POLLIN},
        {supervisor->signal_probe ? ct_signal_probe_fd(supervisor->signal_probe) : -1, POLLIN}};
    ppoll(waits, G_N_ELEMENTS(waits), until == NEVER ? NULL : &timeout, NULL);
    read_signals(supervisor);
}

static bool attached_have_exited(const CtSupervisor *supervisor)
{
    for (guint i = 0; i < supervisor->attached->len; i++) {
        const CtProcess *task = &g_array_index(supervisor->attached, CtProcess, i);
        if (supervisor->target->kind == CT_TARGET_THREADS ? ct_process_thread_is_running(task)
                                                          : ct_process_is_running(task))
            return false;
    }
    return supervisor->attached->len > 0;
}

/* Returns whether there is anything more to wait for. */
static bool check_target(CtSupervisor *supervisor)
{
    uint64_t now = ct_perf_now();
    if (now >= supervisor->deadline) {
        end_measuring(supervisor, CT_ENDED_BY_DURATION);
        if (supervisor->launch)
            ct_launch_terminate(supervisor->launch);
    }
    int status = supervisor->launch ? ct_launch_status(supervisor->launch) : -1;
    if (status >= 0)
        read_signals(supervisor); /* the one that ended it may have come here a moment later */
    g_mutex_lock(&supervisor->lock);
    supervisor->state.exit_status = status;
    supervisor->state.fatal_signal = status >= 0 ? ct_launch_fatal_signal(supervisor->launch) : 0;
    supervisor->state.awaits_ctrl_c = is_repeat(supervisor, now);
    g_mutex_unlock(&supervisor->lock);
    if (status >= 0 || attached_have_exited(supervisor))
        end_measuring(supervisor, supervisor->is_interrupted ? CT_ENDED_BY_SIGNAL : CT_ENDED_BY_EXIT);
    if (now >= supervisor->start_time)
        start_measuring(supervisor);
    return supervisor->launch ? status < 0 : !ct_supervisor_state(supervisor).ended;
}

static void *run(void *data)
{
    CtSupervisor *supervisor = data;
    g_mutex_lock(&supervisor->launching);
    g_mutex_unlock(&supervisor->launching);
    if (supervisor->is_over)
        return NULL;
    do
        await_signals(supervisor);
    while (check_target(supervisor));
    g_mutex_lock(&supervisor->lock);
    supervisor->is_over = true;
    g_cond_signal(&supervisor->changed);
    g_mutex_unlock(&supervisor->lock);
    return NULL;
}

bool ct_supervisor_begin(CtSupervisor *supervisor, CtSupervisorHooks hooks, uint64_t origin, GError **error)
{
    const CtTarget *target = supervisor->target;
    supervisor->hooks = hooks;
    supervisor->start_time = origin + (uint64_t)(target->delay * CT_NS_PER_SECOND);
    supervisor->deadline = target->duration > 0
                               ? supervisor->start_time + (uint64_t)(target->duration * CT_NS_PER_SECOND)
                               : NEVER;
    g_autoptr(GMutexLocker) launching = g_mutex_locker_new(&supervisor->launching);
    if (!(supervisor->thread = ct_thread_new("clocktick-watch", run, supervisor, error)))
        return false;
    if (target->delay == 0)
        start_measuring(supervisor);
    if (supervisor->launch && !ct_launch_release(supervisor->launch, error)) {
        supervisor->state.exit_status = ct_launch_status(supervisor->launch);
        supervisor->is_over = true;
    }
    return !supervisor->is_over;
}

bool ct_supervisor_wait(CtSupervisor *supervisor, uint64_t nanoseconds)
{
    int64_t until = g_get_monotonic_time() + nanoseconds / (CT_NS_PER_SECOND / G_USEC_PER_SEC);
    g_mutex_lock(&supervisor->lock);
    while (!supervisor->is_over && g_cond_wait_until(&supervisor->changed, &supervisor->lock, until))
        continue;
    bool is_over = supervisor->is_over;
    g_mutex_unlock(&supervisor->lock);
    return is_over;
}

CtSupervisorState ct_supervisor_stand_by(pid_t program)
{
    ct_signals_hold();
    g_autoptr(CtLaunch) launch = ct_launch_adopt(program);
    CtTarget target = {.command = (char *[]){"", NULL}};
    CtSupervisor *supervisor = launch ? ct_supervisor_new(&target, launch, NULL) : NULL;
    if (!supervisor)
        return (CtSupervisorState){.exit_status = -1};
    supervisor->state.ended = true;
    supervisor->start_time = supervisor->deadline = NEVER;
    while (check_target(supervisor))
        await_signals(supervisor);
    CtSupervisorState state = supervisor->state;
    ct_supervisor_free(supervisor);
    return state;
}
