#include "collect/watch.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "collect/perf.h"
#include "collect/process.h"

static const uint64_t NEVER = UINT64_MAX;
static const uint64_t LIVENESS_INTERVAL = 50 * CT_NS_PER_MS;
/* Signals closer together than this are one request: a launcher may signal both us and our group. */
static const uint64_t REPEAT_INTERVAL = CT_NS_PER_SECOND;

struct CtWatch {
    const CtTarget *target;
    CtLaunch *launch;
    const CtSource *source;
    GArray *attached; /* of CtProcess */
    sigset_t blocked;
    sigset_t old_mask;
    int signal_fd;
    uint64_t start_time;
    uint64_t deadline;
    uint64_t first_signal_time;
    GThread *thread;

    GMutex lock; /* over the rest */
    GCond changed;
    CtWatchState state;
    bool is_over;
};

static void choose_signals(sigset_t *handled)
{
    /* SIGPIPE and SIGXFSZ are caught only so that a write fails instead of ending the recorder. */
    static const int numbers[] = {SIGINT, SIGQUIT, SIGTERM, SIGCHLD, SIGPIPE, SIGXFSZ};
    sigemptyset(handled);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(handled, numbers[i]);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaddset(handled, SIGHUP);
}

CtWatch *ct_watch_new(const CtTarget *target, CtLaunch *launch, GError **error)
{
    sigset_t handled;
    choose_signals(&handled);
    int signal_fd = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signal_fd < 0) {
        ct_fail_errno(error, "cannot watch for signals");
        return NULL;
    }
    CtWatch *watch = g_new(CtWatch, 1);
    *watch = (CtWatch){.target = target,
                       .launch = launch,
                       .attached = g_array_new(false, false, sizeof(CtProcess)),
                       .blocked = handled,
                       .signal_fd = signal_fd,
                       .state.exit_status = -1};
    g_mutex_init(&watch->lock);
    g_cond_init(&watch->changed);
    pthread_sigmask(SIG_BLOCK, &handled, &watch->old_mask);
    for (guint i = 0; target->kind != CT_TARGET_CPUS && target->ids && i < target->ids->len; i++) {
        CtProcess task = {.id = g_array_index(target->ids, int, i)};
        ct_process_find(task.id, &task);
        g_array_append_val(watch->attached, task);
    }
    return watch;
}

void ct_watch_free(CtWatch *watch)
{
    g_clear_pointer(&watch->thread, g_thread_join);
    while (sigtimedwait(&watch->blocked, NULL, &(struct timespec){0}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &watch->old_mask, NULL);
    close(watch->signal_fd);
    g_array_unref(watch->attached);
    g_mutex_clear(&watch->lock);
    g_cond_clear(&watch->changed);
    g_free(watch);
}

static void start_measuring(CtWatch *watch)
{
    g_mutex_lock(&watch->lock);
    if (!watch->state.started && !watch->state.ended) {
        watch->source->start(watch->source->self);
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
        watch->source->stop(watch->source->self);
    }
    g_mutex_unlock(&watch->lock);
}

void ct_watch_fail(CtWatch *watch)
{
    end_measuring(watch, CT_ENDED_BY_FAILURE);
    kill(getpid(), SIGCHLD); /* wakes the thread */
}

CtWatchState ct_watch_state(CtWatch *watch)
{
    g_mutex_lock(&watch->lock);
    CtWatchState state = watch->state;
    g_mutex_unlock(&watch->lock);
    return state;
}

static void handle_signal(CtWatch *watch, const struct signalfd_siginfo *info)
{
    int number = info->ssi_signo;
    if (number == SIGCHLD || number == SIGPIPE || number == SIGXFSZ)
        return;
    end_measuring(watch, CT_ENDED_BY_SIGNAL);
    if (!watch->launch || ct_launch_status(watch->launch) >= 0)
        return;
    uint64_t now = ct_perf_now();
    if (watch->first_signal_time == 0) {
        watch->first_signal_time = now;
        pid_t pid = ct_launch_pid(watch->launch);
        bool terminal_sent_it_too =
            info->ssi_code == SI_KERNEL && number != SIGHUP && getpgid(pid) == getpgrp();
        if (!terminal_sent_it_too)
            kill(pid, number);
    } else if (now - watch->first_signal_time >= REPEAT_INTERVAL) {
        ct_launch_terminate(watch->launch);
    }
}

static void await_signals(CtWatch *watch)
{
    uint64_t now = ct_perf_now();
    uint64_t until = MIN(watch->start_time, watch->deadline);
    if (watch->attached->len > 0)
        until = MIN(until, now + LIVENESS_INTERVAL);
    uint64_t wait = until > now ? until - now : 0;
    struct timespec timeout = {wait / CT_NS_PER_SECOND, wait % CT_NS_PER_SECOND};
    ppoll(&(struct pollfd){watch->signal_fd, POLLIN}, 1, until == NEVER ? NULL : &timeout, NULL);
    struct signalfd_siginfo info;
    while (read(watch->signal_fd, &info, sizeof info) == sizeof info)
        handle_signal(watch, &info);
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
    g_mutex_lock(&watch->lock);
    watch->state.exit_status = status;
    g_mutex_unlock(&watch->lock);
    if (status >= 0 || attached_have_exited(watch))
        end_measuring(watch, CT_ENDED_BY_EXIT);
    if (now >= watch->start_time)
        start_measuring(watch);
    return watch->launch ? status < 0 : !ct_watch_state(watch).ended;
}

static void *run(void *data)
{
    CtWatch *watch = data;
    do
        await_signals(watch);
    while (check_target(watch));
    g_mutex_lock(&watch->lock);
    watch->is_over = true;
    g_cond_signal(&watch->changed);
    g_mutex_unlock(&watch->lock);
    return NULL;
}

bool ct_watch_begin(CtWatch *watch, const CtSource *source, uint64_t origin, GError **error)
{
    const CtTarget *target = watch->target;
    watch->source = source;
    watch->start_time = origin + (uint64_t)(target->delay * CT_NS_PER_SECOND);
    watch->deadline =
        target->duration > 0 ? watch->start_time + (uint64_t)(target->duration * CT_NS_PER_SECOND) : NEVER;
    if (target->delay == 0)
        start_measuring(watch);
    if (watch->launch && !ct_launch_release(watch->launch, error)) {
        watch->state.exit_status = ct_launch_status(watch->launch);
        return false;
    }
    watch->thread = g_thread_try_new("clocktick-watch", run, watch, error);
    return watch->thread != NULL;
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
