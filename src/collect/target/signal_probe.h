/* A signal does not say whether it was sent to the recorder alone, or to a group or job that the program is
 * also in. The witness is an idle process beside the program, and reports the signals that it gets: what
 * reaches it has reached the program. One thread at a time may call. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

typedef struct CtWitness CtWitness;

/* Call it while signals are held, and there is no other thread. `command` is what `program` will run. The
 * witness ends with this process. */
CtWitness *ct_witness_new(pid_t program, char *const *command, GError **error);
void ct_witness_free(CtWitness *witness);

pid_t ct_witness_pid(const CtWitness *witness);

/* Readable while it has something to report; -1 if it has been killed. */
int ct_witness_fd(const CtWitness *witness);

/* Takes the next report, if there is one. */
bool ct_witness_next(CtWitness *witness, siginfo_t *signal);

/* Has it send this process SIGCONT once the program is no longer stopped. */
void ct_witness_await_program(CtWitness *witness);
