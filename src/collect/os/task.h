/* Quick readings of /proc, for what is polled many times a second. `tid` 0 means the whole process. */
#pragma once

#include "collect/os/process.h"

enum {
    CT_TASK_TEXT_SIZE = 1024,
};

/* A descriptor, or -1. */
int ct_task_open(pid_t pid, pid_t tid, const char *name);
bool ct_task_reread(int fd, char text[CT_TASK_TEXT_SIZE]);
bool ct_task_read(pid_t pid, pid_t tid, const char *name, char text[CT_TASK_TEXT_SIZE]);

/* Changes with each exec. The code starts at 0 during an exec or exit; the stack, if it is closed to this
 * user. */
typedef struct {
    uint64_t code_start, code_end, stack_start;
} CtTaskLayout;

typedef struct {
    char name[CT_PROCESS_NAME_SIZE];
    char state;
    pid_t parent;
    int cpu;
    unsigned threads;
    int64_t faults;
    int64_t child_faults; /* of the children that were waited for */
    int64_t time;         /* nanoseconds, in steps of 10 ms */
    int64_t child_time;
    int64_t kernel_time; /* the part of `time` */
    int64_t child_kernel_time;
    int64_t virtual_size;
    int64_t resident_size;
    CtTaskLayout layout;
} CtTaskStat;

bool ct_task_stat(pid_t pid, pid_t tid, CtTaskStat *stat);

/* The letter that ps shows, or 0 if there is no such process. */
char ct_task_state(pid_t pid);

typedef struct {
    uint64_t time;  /* on a CPU, in nanoseconds. That of a running thread is as of the kernel's last tick */
    uint64_t ready; /* waiting for one, up to its last turn */
    uint64_t turns; /* how often it was given one; 0 if the kernel does not say */
} CtTaskSchedule;

/* Of one thread. Zeros on failure. */
bool ct_task_schedule(pid_t pid, pid_t tid, CtTaskSchedule *schedule);

/* From the text of its file "schedstat". */
CtTaskSchedule ct_task_parse_schedule(const char *text);

/* How often the thread has given up its CPU to wait, or 0. */
uint64_t ct_task_waits(pid_t tid);

/* The id that was last given to a thread or process, or -1. */
int64_t ct_process_newest_id(void);
