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

struct CtWatch {
    const CtTarget *target;
    CtLaunch *launch;
    CtWitness *witness; /* these two go with the launch */
    CtRelay *relay;
    CtWatchHooks hooks;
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
    CtWatchState state;
    bool is_over;
};

CtWatch *ct_watch_new(const CtTarget *target, CtLaunch *launch, GError **error)
{
    int signal_fd = ct_signals_open();
    if (signal_fd < 0) {
        ct_fail_errno(error, "cannot watch for signals");
        return NULL;
    }
    CtWatch *watch = g_new(CtWatch, 1);
    *watch = (CtWatch){.target = target,
                       .launch = launch,
                       .attached = g_array_new(false, false, sizeof(CtProcess)),
                       .signal_fd = signal_fd,
                       .state.exit_status = -1};
    g_mutex_init(&watch->lock);
    g_cond_init(&watch->changed);
    g_mutex_init(&watch->launching);
    for (guint i = 0; target->kind != CT_TARGET_CPUS && target->ids && i < target->ids->len; i++) {
        CtProcess task = {.id = g_array_index(target->ids, int, i)};
        ct_process_find(task.id, &task);
        g_array_append_val(watch->attached, task);
    }
    if (!launch)
        return watch;
    watch->witness = ct_witness_new(ct_launch_pid(launch), target->command, error);
    if (watch->witness)
        watch->relay = ct_relay_new(ct_launch_pid(launch), watch->witness);
    else
        g_clear_pointer(&watch, ct_watch_free);
    return watch;
}

void ct_watch_free(CtWatch *watch)
{
    g_clear_pointer(&watch->thread, g_thread_join);
    g_clear_pointer(&watch->relay, ct_relay_free);
    g_clear_pointer(&watch->witness, ct_witness_free);
    g_mutex_clear(&watch->launching);
    close(watch->signal_fd);
    g_array_unref(watch->attached);
    g_mutex_clear(&watch->lock);
    g_cond_clear(&watch->changed);
    g_free(watch);
}

pid_t ct_watch_witness(const CtWatch *watch)
{
    return watch->witness ? ct_witness_pid(watch->witness) : 0;
}

static void start_measuring(CtWatch *watch)
{
    g_mutex_lock(&watch->lock);
    if (!watch->state.started && !watch->state.ended) {
        watch->hooks.start(watch->hooks.self);
        watch->state.started = true;
    }
    g_mutex_unlock(&watch->lock);
    watch->start_time = NEVER;
}

static void end_measuring(CtWatch *watch, CtEnding ending)
{
    g_mutex_lock(&watch->lock);
    if (!watch->state.ended) {
        watch->state.ended = true;
        watch->state.ending = ending;
        watch->state.end_time = ct_perf_now();
        watch->hooks.stop(watch->hooks.self);
    }
    g_mutex_unlock(&watch->lock);
}

void ct_watch_fail(CtWatch *watch)
{
    end_measuring(watch, CT_ENDED_BY_FAILURE);
    ct_signals_wake();
}

CtWatchState ct_watch_state(CtWatch *watch)
{
    g_mutex_lock(&watch->lock);
    CtWatchState state = watch->state;
    g_mutex_unlock(&watch->lock);
    return state;
}

static bool is_repeat(const CtWatch *watch, uint64_t now)
{
    uint64_t gap = now - watch->ctrl_c_time;
    return watch->ctrl_c_time && gap >= EARLIEST_REPEAT && gap <= LATEST_REPEAT;
}

static void handle_ctrl_c(CtWatch *watch)
{
    uint64_t now = ct_perf_now();
    if (is_repeat(watch, now)) {
        end_measuring(watch, CT_ENDED_BY_SIGNAL);
        ct_launch_terminate(watch->launch);
    } else if (!watch->ctrl_c_time || now - watch->ctrl_c_time > LATEST_REPEAT) {
        watch->ctrl_c_time = now;
    }
}

/* A batch system may warn with any signal that a program can catch. These few are everyday ones. */
static bool may_herald_kill(int number)
{
    return number != SIGCHLD && number != SIGWINCH && number != SIGPROF && number != SIGVTALRM;
}

static void handle_signal(CtWatch *watch, const siginfo_t *signal)
{
    int number = signal->si_signo;
    if (watch->relay && !ct_relay_add(watch->relay, signal))
        return;
    g_mutex_lock(&watch->lock);
    if (may_herald_kill(number))
        watch->state.signal_time = ct_perf_now();
    g_mutex_unlock(&watch->lock);
    /* A shell ignores SIGINT for a job in the background, and `kill -INT` must still end an attachment. */
    if (!ct_signal_is_interrupt(number) ||
        (ct_signal_was_ignored(number) && (watch->launch || number == SIGHUP)))
        return;
    watch->is_interrupted = true;
    if (!watch->launch)
        end_measuring(watch, CT_ENDED_BY_SIGNAL);
    else if (number == SIGINT && signal->si_code == SI_KERNEL)
        handle_ctrl_c(watch);
}

static void read_signals(CtWatch *watch)
{
    for (siginfo_t signal; ct_signals_next(&signal);)
        handle_signal(watch, &signal);
}

static void await_signals(CtWatch *watch)
{
    uint64_t relay_time = watch->relay ? ct_relay_work(watch->relay) : NEVER;
    uint64_t poll_time = ct_watch_state(watch).ended ? NEVER : watch->hooks.poll(watch->hooks.self);
    uint64_t now = ct_perf_now();
    uint64_t until = MIN(watch->start_time, watch->deadline);
    until = MIN(until, MIN(relay_time, poll_time));
    if (watch->attached->len > 0 || (watch->ctrl_c_time && now < watch->ctrl_c_time + LATEST_REPEAT))
        until = MIN(until, now + LIVENESS_INTERVAL);
    uint64_t wait = until > now ? until - now : 0;
    struct timespec timeout = {wait / CT_NS_PER_SECOND, wait % CT_NS_PER_SECOND};
    struct pollfd waits[] = {{watch->signal_fd, POLLIN},
                             {watch->witness ? ct_witness_fd(watch->witness) : -1, POLLIN}};
    ppoll(waits, G_N_ELEMENTS(waits), until == NEVER ? NULL : &timeout, NULL);
    read_signals(watch);
}

static bool attached_have_exited(const CtWatch *watch)
{
    for (guint i = 0; i < watch->attached->len; i++) {
        const CtProcess *task = &g_array_index(watch->attached, CtProcess, i);
        if (watch->target->kind == CT_TARGET_THREADS ? ct_process_thread_is_running(task)
                                                     : ct_process_is_running(task))
            return false;
    }
    return watch->attached->len > 0;
}

/* Returns whether there is anything more to wait for. */
static bool check_target(CtWatch *watch)
{
    uint64_t now = ct_perf_now();
    if (now >= watch->deadline) {
        end_measuring(watch, CT_ENDED_BY_DURATION);
        if (watch->launch)
            ct_launch_terminate(watch->launch);
    }
    int status = watch->launch ? ct_launch_status(watch->launch) : -1;
    if (status >= 0)
        read_signals(watch); /* the one that ended it may have come here a moment later */
    g_mutex_lock(&watch->lock);
    watch->state.exit_status = status;
    watch->state.fatal_signal = status >= 0 ? ct_launch_fatal_signal(watch->launch) : 0;
    watch->state.awaits_ctrl_c = is_repeat(watch, now);
    g_mutex_unlock(&watch->lock);
    if (status >= 0 || attached_have_exited(watch))
        end_measuring(watch, watch->is_interrupted ? CT_ENDED_BY_SIGNAL : CT_ENDED_BY_EXIT);
    if (now >= watch->start_time)
        start_measuring(watch);
    return watch->launch ? status < 0 : !ct_watch_state(watch).ended;
}

static void *run(void *data)
{
    CtWatch *watch = data;
    g_mutex_lock(&watch->launching);
    g_mutex_unlock(&watch->launching);
    if (watch->is_over)
        return NULL;
    do
        await_signals(watch);
    while (check_target(watch));
    g_mutex_lock(&watch->lock);
    watch->is_over = true;
    g_cond_signal(&watch->changed);
    g_mutex_unlock(&watch->lock);
    return NULL;
}

bool ct_watch_begin(CtWatch *watch, CtWatchHooks hooks, uint64_t origin, GError **error)
{
    const CtTarget *target = watch->target;
    watch->hooks = hooks;
    watch->start_time = origin + (uint64_t)(target->delay * CT_NS_PER_SECOND);
    watch->deadline =
        target->duration > 0 ? watch->start_time + (uint64_t)(target->duration * CT_NS_PER_SECOND) : NEVER;
    g_autoptr(GMutexLocker) launching = g_mutex_locker_new(&watch->launching);
    if (!(watch->thread = ct_thread_new("clocktick-watch", run, watch, error)))
        return false;
    if (target->delay == 0)
        start_measuring(watch);
    if (watch->launch && !ct_launch_release(watch->launch, error)) {
        watch->state.exit_status = ct_launch_status(watch->launch);
        watch->is_over = true;
    }
    return !watch->is_over;
}

bool ct_watch_wait(CtWatch *watch, uint64_t nanoseconds)
{
    int64_t until = g_get_monotonic_time() + nanoseconds / (CT_NS_PER_SECOND / G_USEC_PER_SEC);
    g_mutex_lock(&watch->lock);
    while (!watch->is_over && g_cond_wait_until(&watch->changed, &watch->lock, until))
        continue;
    bool is_over = watch->is_over;
    g_mutex_unlock(&watch->lock);
    return is_over;
}

void ct_watch_stand_by(pid_t program)
{
    ct_signals_hold();
    g_autoptr(CtLaunch) launch = ct_launch_adopt(program);
    CtTarget target = {.command = (char *[]){"", NULL}};
    CtWatch *watch = launch ? ct_watch_new(&target, launch, NULL) : NULL;
    if (!watch)
        return;
    watch->state.ended = true;
    watch->start_time = watch->deadline = NEVER;
    while (check_target(watch))
        await_signals(watch);
    ct_watch_free(watch);
}
