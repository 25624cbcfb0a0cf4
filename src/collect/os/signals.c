/* Signals are held by blocking them. Four cannot be blocked in every thread, because the recorder needs them
 * itself: the two faults, abort's, and the alarm. Their handler keeps one that was sent from outside. */
#include "collect/os/signals.h"

#include <errno.h>
#include <glib.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

static const int HANDLED[] = {SIGSEGV, SIGBUS, SIGABRT, CT_ALARM_SIGNAL};

static void (*crash_handler)(void);
static bool is_saved;
static sigset_t first_mask;
static struct sigaction first_actions[NSIG];

static siginfo_t kept[G_N_ELEMENTS(HANDLED)];
static atomic_bool is_kept[G_N_ELEMENTS(HANDLED)];

static _Thread_local sigjmp_buf *volatile alarm_exit; /* while a call may be abandoned */

static void keep(const siginfo_t *signal)
{
    int cause = errno;
    for (size_t i = 0; i < G_N_ELEMENTS(HANDLED); i++)
        if (HANDLED[i] == signal->si_signo && !is_kept[i]) {
            kept[i] = *signal;
            is_kept[i] = true;
        }
    ct_signals_wake();
    errno = cause;
}

static void handle(int number, siginfo_t *signal, void *context)
{
    if (signal->si_code == SI_TIMER && alarm_exit)
        siglongjmp(*alarm_exit, 1);
    if (signal->si_code == SI_TIMER)
        return;
    bool is_own_abort = number == SIGABRT && signal->si_pid == getpid();
    if ((signal->si_code <= 0 && !is_own_abort) || number == CT_ALARM_SIGNAL) {
        keep(signal);
    } else if (first_actions[number].sa_flags & SA_SIGINFO) {
        first_actions[number].sa_sigaction(number, signal, context);
    } else {
        if (crash_handler)
            crash_handler();
        sigaction(number, &first_actions[number], NULL); /* and it happens again */
    }
}

void ct_signals_on_crash(void (*handler)(void))
{
    crash_handler = handler;
}

static void save_and_handle(void)
{
    pthread_sigmask(SIG_BLOCK, NULL, &first_mask);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &first_actions[number]);
    for (size_t i = 0; i < G_N_ELEMENTS(HANDLED); i++) {
        int flags = HANDLED[i] == CT_ALARM_SIGNAL ? 0 : SA_RESTART | SA_ONSTACK;
        sigaction(HANDLED[i], &(struct sigaction){.sa_sigaction = handle, .sa_flags = SA_SIGINFO | flags},
                  NULL);
    }
    /* Ignored, it would discard the program's exit status. The ptrace sampler's stops are of no interest. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    is_saved = true;
}

static sigset_t held_signals(void)
{
    sigset_t held;
    sigfillset(&held);
    sigdelset(&held, SIGSEGV);
    sigdelset(&held, SIGBUS);
    return held;
}

void ct_signals_hold(void)
{
    if (!is_saved)
        save_and_handle();
    sigset_t held = held_signals();
    pthread_sigmask(SIG_SETMASK, &held, NULL);
}

void ct_signals_release(void)
{
    for (siginfo_t late; ct_signals_next(&late);)
        continue;
    sigset_t held = held_signals();
    for (int number = 1; number < NSIG; number++)
        if (ct_signal_is_interrupt(number) || ct_signal_is_stop(number))
            sigdelset(&held, number);
    pthread_sigmask(SIG_SETMASK, &held, NULL);
}

void ct_signals_restore(void)
{
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &first_actions[number], NULL);
    pthread_sigmask(SIG_SETMASK, &first_mask, NULL);
}

int ct_signals_open(void)
{
    sigset_t held = held_signals();
    return signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK);
}

bool ct_signals_next(siginfo_t *signal)
{
    for (size_t i = 0; i < G_N_ELEMENTS(HANDLED); i++)
        if (is_kept[i]) {
            *signal = kept[i];
            is_kept[i] = false;
            return true;
        }
    sigset_t held = held_signals();
    return sigtimedwait(&held, signal, &(struct timespec){0}) > 0;
}

void ct_signals_wake(void)
{
    kill(getpid(), SIGCHLD);
}

bool ct_signals_call_until_alarm(void (*call)(void *data), void *data)
{
    sigjmp_buf exit;
    if (sigsetjmp(exit, false) == 0) {
        alarm_exit = &exit;
        call(data);
        alarm_exit = NULL;
        return true;
    }
    alarm_exit = NULL;
    ct_signals_accept_alarm(); /* its handler did not return */
    return false;
}

void ct_signals_accept_alarm(void)
{
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, CT_ALARM_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &alarms, NULL);
}

bool ct_signal_was_ignored(int number)
{
    return first_actions[number].sa_handler == SIG_IGN;
}

bool ct_signal_is_interrupt(int number)
{
    return number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGHUP;
}

bool ct_signal_is_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

void ct_signal_raise(int number)
{
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
}

void ct_signal_let_act(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
}

void ct_signal_die(int number)
{
    prctl(PR_SET_DUMPABLE, 0); /* a core would replace the program's */
    ct_signal_raise(number);
    ct_signal_let_act(number);
}
