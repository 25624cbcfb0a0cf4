/* The recorder's own signal state. While it measures, no signal acts on it: each waits to be read, so that it
 * can be passed on to the program (relay.h). */
#pragma once

#include <signal.h>
#include <stdbool.h>

enum {
    /* For a timer that ends a wait in a thread that has unblocked this. */
    CT_ALARM_SIGNAL = SIGURG,
};

/* From now on signals wait for ct_signals_next. Call it before starting a thread. */
void ct_signals_hold(void);

/* Has a fault or abort of this process, once signals have been held, call `handler` before it takes effect.
 */
void ct_signals_on_crash(void (*handler)(void));

/* Drops those that wait, and lets those act again by which a user ends or suspends a command. The rest stay
 * held, since a late one was meant for the program. */
void ct_signals_release(void);

/* In a forked child: puts back the mask and dispositions that this process was started with. */
void ct_signals_restore(void);

/* A new descriptor that is readable while a signal waits, or -1 with errno. */
int ct_signals_open(void);

/* Takes one that waits, if there is one. One thread at a time may call. */
bool ct_signals_next(siginfo_t *signal);

/* Makes that descriptor readable, with a SIGCHLD from this process. Any thread may call. */
void ct_signals_wake(void);

/* Lets a timer's CT_ALARM_SIGNAL interrupt this thread's waits. */
void ct_signals_accept_alarm(void);

/* For a system call that the kernel restarts whatever a handler asks. False if this thread's alarm rang
 * before, during or just after it. `call` must take no lock and no memory. */
bool ct_signals_call_until_alarm(void (*call)(void *data), void *data);

/* Whether this process was started with the signal ignored, as SIGHUP is under nohup. */
bool ct_signal_was_ignored(int number);

/* Whether it is one by which a user asks a command to end: SIGINT, SIGQUIT, SIGTERM or SIGHUP. */
bool ct_signal_is_interrupt(int number);

/* Whether it is SIGTSTP, SIGTTIN or SIGTTOU. */
bool ct_signal_is_stop(int number);

/* The first makes the signal wait for this thread, and the second lets it take its default action. */
void ct_signal_raise(int number);
void ct_signal_let_act(int number);

/* Ends this process by the signal, with no core file. Returns only in a container's first process. */
void ct_signal_die(int number);
