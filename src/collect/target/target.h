/* What to measure, and when. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef enum {
    CT_TARGET_COMMAND, /* with all its threads and children */
    CT_TARGET_PROCESSES,
    CT_TARGET_THREADS,
    CT_TARGET_CPUS,
} CtTargetKind;

typedef struct {
    CtTargetKind kind;
    GArray *ids; /* of int: the processes, threads or CPUs. NULL for a command, and for all CPUs */
    /* Borrowed; NULL if there is none. Beside another kind of target, it only says how long to measure. */
    char *const *command;
    double delay;       /* seconds before measuring starts */
    double duration;    /* seconds from then, or 0 for no limit */
    bool starts_paused; /* until the command resumes collection */
    bool has_itt;       /* although the command may not show it */
    bool has_pcontrol;  /* which a preloaded library is to pass on */
} CtTarget;

void ct_target_clear(CtTarget *target);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtTarget, ct_target_clear)

/* Refuses a process, thread or CPU that is not there. Offline CPUs among others cost a note. */
bool ct_target_check(const CtTarget *target, GPtrArray *notes, GError **error);

/* As the user would say it: "./model 'a b'", "process 42 (model)", "all CPUs". The caller frees it. */
char *ct_target_describe(const CtTarget *target);

/* Whether it includes a command that is launched, whose markers can then be followed. */
static inline bool ct_target_takes_markers(const CtTarget *target)
{
    return target->command && (target->kind == CT_TARGET_COMMAND || target->kind == CT_TARGET_CPUS);
}

bool ct_target_includes_cpu(const CtTarget *target, int cpu);

/* An array of pid_t: the threads that a target of processes or threads has just now. */
GArray *ct_target_threads(const CtTarget *target);

/* An array of pid_t: the running processes whose code may be sampled. */
GArray *ct_target_processes(const CtTarget *target);

#define CT_PARTIAL_PROTECTED "a protected program could not be measured"

/* Warns of a setuid or unreadable command, and returns whether it is one: the kernel takes every event off a
 * process that executes it. */
bool ct_target_note_protected(const CtTarget *target, GPtrArray *notes);

/* Adds a note if the target includes a usable CPU that is not among those from `before`. */
void ct_target_note_new_cpus(const GArray *before, const CtTarget *target, GPtrArray *notes);
