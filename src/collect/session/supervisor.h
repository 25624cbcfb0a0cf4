/* Decides when measuring starts and ends: at the delay, the duration or the target's exit, or at a signal if
 * no command was launched. It has a thread of its own, so that these are punctual however long a symbol table
 * takes to read, and that thread relays signals to the command. */
#pragma once

#include <stdint.h>

#include "collect/target/launch.h"
#include "collect/target/target.h"

typedef enum {
    CT_ENDED_BY_EXIT,
    CT_ENDED_BY_DURATION, /* a launched command is terminated */
    CT_ENDED_BY_SIGNAL,   /* the user asked for the end; a launched command has exited, in its own time */
    CT_ENDED_BY_FAILURE,  /* a launched command runs on */
} CtEnding;

typedef struct {
    bool started;
    bool ended;
    CtEnding ending;
    uint64_t end_time;
    int exit_status;      /* of the launched command; -1 until there is one */
    int fatal_signal;     /* what killed it, or 0 */
    uint64_t signal_time; /* of the last signal that may precede a SIGKILL, or 0 */
    bool awaits_ctrl_c;   /* the command has outlived one, and another would terminate it */
} CtSupervisorState;

/* What the supervisor drives, on its own thread or its caller's. `start` and `stop` are as in CtSource. */
typedef struct {
    void *self;
    void (*start)(void *self);
    void (*stop)(void *self);
    uint64_t (*poll)(void *self); /* does what is due, and returns when to call it again at the latest */
} CtSupervisorHooks;

typedef struct CtSupervisor CtSupervisor;

/* Make it after ct_signals_hold and `launch`, which may be NULL, and before any thread. The arguments must
 * outlive it. */
CtSupervisor *ct_supervisor_new(const CtTarget *target, CtLaunch *launch, GError **error);
void ct_supervisor_free(CtSupervisor *supervisor);

/* Releases the command, as the last thing that can fail. From here until ct_supervisor_wait gives true,
 * nothing else may use the launch. Times count from `origin`. */
bool ct_supervisor_begin(CtSupervisor *supervisor, CtSupervisorHooks hooks, uint64_t origin, GError **error);

/* A child of this process that is no part of the target, or 0. */
pid_t ct_watch_signal_probe(const CtSupervisor *supervisor);

CtSupervisorState ct_supervisor_state(CtSupervisor *supervisor);

/* Ends measuring because the recorder cannot go on. */
void ct_supervisor_fail(CtSupervisor *supervisor);

/* Whether measuring has ended and the command has exited, after waiting at most that long for it. */
bool ct_supervisor_wait(CtSupervisor *supervisor, uint64_t nanoseconds);

/* Measures nothing, and relays signals to a child that is running until it exits. The exit status is -1 if
 * that cannot be done. */
CtSupervisorState ct_supervisor_stand_by(pid_t program);
