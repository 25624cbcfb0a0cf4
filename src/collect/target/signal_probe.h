/* A signal does not say whether it was sent to the recorder alone, or to a group or job that the program is
 * also in. The signal probe is an idle process beside the program, and reports the signals that it gets: what
 * reaches it has reached the program. One thread at a time may call. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

typedef struct CtSignalProbe CtSignalProbe;

/* Call it while signals are held, and there is no other thread. `command` is what `program` will run. The
 * signal probe ends with this process. */
CtSignalProbe *ct_signal_probe_new(pid_t program, char *const *command, GError **error);
void ct_signal_probe_free(CtSignalProbe *signal_probe);

pid_t ct_signal_probe_pid(const CtSignalProbe *signal_probe);

/* Readable while it has something to report; -1 if it has been killed. */
int ct_signal_probe_fd(const CtSignalProbe *signal_probe);

/* Takes the next report, if there is one. */
bool ct_signal_probe_next(CtSignalProbe *signal_probe, siginfo_t *signal);

/* Has it send this process SIGCONT once the program is no longer stopped. */
void ct_signal_probe_await_program(CtSignalProbe *signal_probe);
