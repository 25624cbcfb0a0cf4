/* What /proc says of running processes and threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    CT_PROCESS_NAME_SIZE = 16,
};

typedef struct {
    pid_t id;
    char name[CT_PROCESS_NAME_SIZE];
    pid_t parent;
    uint64_t born; /* tells it from a later holder of the same id */
    unsigned threads;
    bool exited; /* this thread has; others of its process may not have */
} CtProcess;

/* `id` may be a thread's. False if there is none. */
bool ct_process_find(pid_t id, CtProcess *process);

/* Whether that thread, or any thread of that process, has yet to exit. */
bool ct_process_thread_is_running(const CtProcess *thread);
bool ct_process_is_running(const CtProcess *process);

/* Arrays of pid_t: every process, and the threads of one. */
GArray *ct_process_list(void);
GArray *ct_process_threads(pid_t pid);

/* An array of CtProcess: `pid` and its descendants, parents first. */
GArray *ct_process_family(pid_t pid);

/* The first number of a line of /proc/ID/status, such as "Tgid" or "Uid"; -1 if there is none. */
int64_t ct_process_status(pid_t id, const char *field);

/* As fork, for the sake of running `program`. The parent is left with sockets[0] and the child with
 * sockets[1], which carry messages between them and close on exec. A failure names the limit. */
pid_t ct_process_fork(const char *program, int sockets[2], GError **error);
