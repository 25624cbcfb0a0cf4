/* Starts a command in two steps, so that it can be measured from its first instruction. The program gets
 * this process's descriptors as they were at ct_launch_new, and the limits, signal mask and dispositions
 * that it was started with. It runs on if this process dies. One thread at a time may call. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct CtLaunch CtLaunch;

/* Another way than execvp to execute the command, in the forked process. It returns only on failure, with
 * errno set. If it fails later, it writes that int to `report`, which it must otherwise close. */
typedef struct {
    void (*execute)(char *const *command, int report, void *data); /* or NULL */
    void *data;
} CtExecutor;

/* Forks a process that waits to run `command`, which must outlive the launch. Call it after
 * ct_signals_hold, and before starting a thread. `variables` are for its environment, as NAME=VALUE. */
CtLaunch *ct_launch_new(char *const *command, const GPtrArray *variables, CtExecutor executor,
                        GError **error);

/* For a child that has been released already. NULL if this process has no such child. */
CtLaunch *ct_launch_adopt(pid_t pid);

/* A process that was never released ends without running anything. A running one is left alone. */
void ct_launch_free(CtLaunch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtLaunch, ct_launch_free)

pid_t ct_launch_pid(const CtLaunch *launch);

/* Returns once the command has been executed. If it cannot be, the status becomes 126 or 127. */
bool ct_launch_release(CtLaunch *launch, GError **error);

/* The exit status as a shell gives it, or -1 while the program runs. Does not wait. */
int ct_launch_status(CtLaunch *launch);

/* Once there is a status: the signal that killed the program, or 0. */
int ct_launch_fatal_signal(const CtLaunch *launch);

/* Ends the program and its descendants: SIGTERM, then SIGKILL for those that outlast a few seconds. */
void ct_launch_terminate(CtLaunch *launch);

/* Where standard input stands, or -1 if it is no file; and going back there, for a command that is run again.
 */
off_t ct_input_position(void);
void ct_input_rewind(off_t position);
