/* Lets a child work for a while, and then attaches to it and steps it, as a debugger does. */
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "work.h"

enum {
    ATTEMPTS = 20, /* one that comes during a hold is refused */
    PAUSE_MICROSECONDS = 20000,
    STEPS = 200,
};

WORK(work)

static int has_stopped(pid_t child, int signal)
{
    int status;
    return waitpid(child, &status, 0) == child && WIFSTOPPED(status) && WSTOPSIG(status) == signal;
}

static int debug(pid_t child)
{
    usleep(10 * PAUSE_MICROSECONDS);
    for (int attempt = 0; attempt < ATTEMPTS && ptrace(PTRACE_ATTACH, child, 0, 0) != 0; attempt++)
        usleep(PAUSE_MICROSECONDS);
    int is_well = has_stopped(child, SIGSTOP);
    for (int i = 0; is_well && i < STEPS; i++)
        is_well = ptrace(PTRACE_SINGLESTEP, child, 0, 0) == 0 && has_stopped(child, SIGTRAP);
    return is_well && ptrace(PTRACE_DETACH, child, 0, 0) == 0;
}

int main(void)
{
    alarm(30);
    pid_t child = fork();
    while (child == 0 && cpu_seconds() < 10)
        work(100000);
    if (child <= 0)
        return 1;
    puts(debug(child) ? "stepped" : "refused");
    kill(child, SIGKILL);
}
