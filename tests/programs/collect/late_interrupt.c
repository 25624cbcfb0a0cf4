/* Preloaded into a tracer, this acts as if it were preempted between seizing a thread and interrupting it. */
#define _GNU_SOURCE
#include <linux/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

long ptrace(int request, pid_t tid, void *address, void *data)
{
    if (request == PTRACE_INTERRUPT)
        usleep(3000);
    return syscall(SYS_ptrace, request, tid, address, data);
}
