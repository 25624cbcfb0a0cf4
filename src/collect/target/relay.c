/* A signal to a process group reaches its members at once, but a batch system signals a job's processes one
 * by one, in any order. So the recorder's copy and the signal probe's each wait a moment for the other. A
 * pair means that the program has its own; a copy that only the recorder got is passed on. */
#include "collect/target/relay.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/os/signals.h"
#include "collect/os/task.h"
#include "collect/perf/perf.h"

static const uint64_t USUAL_WAIT = 100 * CT_NS_PER_MS;
static const uint64_t LONGEST_WAIT = CT_NS_PER_SECOND;
static const uint64_t POLL_INTERVAL = 20 * CT_NS_PER_MS;

typedef struct {
    siginfo_t signal;
    uint64_t time;
} Copy;

struct CtRelay {
    pid_t program;
    CtSignalProbe *signal_probe;
    GQueue received; /* of Copy, oldest first */
    GQueue witnessed;
    int stop_signal; /* the last that was received, until the recorder has stopped or SIGCONT has come */
};

CtRelay *ct_relay_new(pid_t program, CtSignalProbe *signal_probe)
{
    CtRelay *relay = g_new(CtRelay, 1);
    *relay = (CtRelay){program, signal_probe};
    return relay;
}

void ct_relay_free(CtRelay *relay)
{
    g_queue_clear_full(&relay->received, g_free);
    g_queue_clear_full(&relay->witnessed, g_free);
    g_free(relay);
}

static bool has_value(const siginfo_t *signal)
{
    return signal->si_code < 0 && signal->si_code != SI_TKILL;
}

/* The senders may differ: a script can run a `kill` for each process. */
static bool are_alike(const siginfo_t *a, const siginfo_t *b)
{
    return a->si_signo == b->si_signo && has_value(a) == has_value(b) &&
           (!has_value(a) || a->si_int == b->si_int);
}

/* Whether the kernel would have dropped `earlier`, had it still been pending when `later` came. */
static bool is_superseded(const siginfo_t *earlier, const siginfo_t *later)
{
    if (earlier->si_signo == later->si_signo)
        return later->si_signo < SIGRTMIN;
    if (earlier->si_signo == SIGCONT)
        return ct_signal_is_stop(later->si_signo);
    return later->si_signo == SIGCONT && ct_signal_is_stop(earlier->si_signo);
}

static bool drop_first(GQueue *copies, bool (*matches)(const siginfo_t *, const siginfo_t *),
                       const siginfo_t *signal)
{
    for (GList *link = copies->head; link; link = link->next)
        if (matches(&((const Copy *)link->data)->signal, signal)) {
            g_free(link->data);
            g_queue_delete_link(copies, link);
            return true;
        }
    return false;
}

static void pair_or_keep(CtRelay *relay, const siginfo_t *signal, GQueue *own, GQueue *others)
{
    if (!drop_first(others, are_alike, signal))
        g_queue_push_tail(own, g_memdup2(&(Copy){*signal, ct_perf_now()}, sizeof(Copy)));
    else
        while (drop_first(&relay->received, is_superseded, signal))
            continue;
}

/* A program that has left the group gets none of its signals. But if the recorder leads the group, the
 * program alone would have led it, and could not have left. */
static bool misses_group_signals(const CtRelay *relay)
{
    return getpgrp() == getpid() && getpgid(relay->program) != getpgrp();
}

static bool is_for_recorder(const CtRelay *relay, const siginfo_t *signal)
{
    if (signal->si_code > 0) /* from the kernel */
        return signal->si_signo == SIGCHLD || signal->si_signo == SIGXCPU;
    return signal->si_pid == getpid() || signal->si_pid == ct_signal_probe_pid(relay->signal_probe);
}

bool ct_relay_add(CtRelay *relay, const siginfo_t *signal)
{
    if (is_for_recorder(relay, signal))
        return false;
    if (signal->si_signo == SIGCONT || ct_signal_is_stop(signal->si_signo))
        relay->stop_signal = signal->si_signo == SIGCONT ? 0 : signal->si_signo;
    pair_or_keep(relay, signal, &relay->received, &relay->witnessed);
    return true;
}

static void read_signal_probe(CtRelay *relay)
{
    for (siginfo_t signal; ct_signal_probe_next(relay->signal_probe, &signal);)
        if (!misses_group_signals(relay))
            pair_or_keep(relay, &signal, &relay->witnessed, &relay->received);
}

static bool is_busy(pid_t pid)
{
    char state = pid > 0 ? ct_task_state(pid) : 0;
    return state == 'R' || state == 'D';
}

/* On a loaded machine, the sender may be waiting for a CPU halfway through the job. */
static bool has_waited(const CtRelay *relay, const Copy *copy, bool is_signal_probe_busy, uint64_t now)
{
    if (!copy || now < copy->time + USUAL_WAIT)
        return false;
    pid_t sender = copy->signal.si_code <= 0 ? copy->signal.si_pid : 0;
    return now >= copy->time + LONGEST_WAIT ||
           !(is_signal_probe_busy || (sender != relay->program && is_busy(sender)));
}

/* What the program sends to its parent is for the process that would be its parent without the recorder.
 * It can still end or pause its own recording. */
static pid_t addressee_of(const CtRelay *relay, const siginfo_t *signal)
{
    int number = signal->si_signo;
    bool is_from_program = signal->si_code <= 0 && signal->si_pid == relay->program;
    bool is_control = ct_signal_is_interrupt(number) || ct_signal_is_stop(number) || number == SIGCONT;
    return is_from_program && !is_control ? getppid() : relay->program;
}

/* False if the addressee's queue is full. */
static bool pass_on(const CtRelay *relay, const siginfo_t *signal)
{
    pid_t addressee = addressee_of(relay, signal);
    if (addressee == 0) /* the parent is outside this pid namespace */
        return true;
    if (has_value(signal))
        return syscall(SYS_rt_sigqueueinfo, addressee, signal->si_signo, signal) == 0 || errno != EAGAIN;
    kill(addressee, signal->si_signo);
    return true;
}

/* So that the shell sees its job stop. The signal is made pending before the signal probe is asked, so that
 * its SIGCONT cancels it however early that comes. */
static void stop_with_program(CtRelay *relay)
{
    if (!relay->stop_signal || relay->received.length > 0 || ct_task_state(relay->program) != 'T')
        return;
    ct_signal_raise(relay->stop_signal);
    ct_signal_probe_await_program(relay->signal_probe);
    ct_signal_let_act(relay->stop_signal);
    relay->stop_signal = 0;
}

uint64_t ct_relay_work(CtRelay *relay)
{
    /* In this order: a signal probe that was asleep had reported all that it had. */
    uint64_t now = ct_perf_now();
    bool is_signal_probe_busy =
        relay->received.length > 0 && is_busy(ct_signal_probe_pid(relay->signal_probe));
    read_signal_probe(relay);
    while (has_waited(relay, g_queue_peek_head(&relay->received), is_signal_probe_busy, now) &&
           pass_on(relay, &((const Copy *)g_queue_peek_head(&relay->received))->signal))
        g_free(g_queue_pop_head(&relay->received));
    while (has_waited(relay, g_queue_peek_head(&relay->witnessed), false, now))
        g_free(g_queue_pop_head(&relay->witnessed));
    stop_with_program(relay);

    const Copy *next = g_queue_peek_head(&relay->received) ?: g_queue_peek_head(&relay->witnessed);
    if (next && next->time + USUAL_WAIT > now)
        return next->time + USUAL_WAIT;
    return next || relay->stop_signal ? now + POLL_INTERVAL : UINT64_MAX;
}
