/* Single-steps a program, with its threads and children, and writes a line to the file named first for each
 * instruction of its executable that ran to its end: the distance from the entry point. A `rep` instruction
 * counts once. What runs before the entry point, and other programs that it executes, run freely. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <assert.h>
#include <elf.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREAD_LIMIT = 64,
    INT3 = 0xcc,
    PUSHF = 0x9c,
    RET = 0xc3,
    TRAP_FLAG = 1 << 8,
    RIP = offsetof(struct user_regs_struct, rip),
    RSP = offsetof(struct user_regs_struct, rsp),
};

typedef struct {
    pid_t id;
    unsigned long pc; /* of the instruction that is being stepped, or 0 */
    int signal;       /* that it was resumed with */
} Thread;

static Thread threads[THREAD_LIMIT];
static unsigned long entry, code_size;
static struct stat executable;
static FILE *steps;

static Thread *thread_of(pid_t id)
{
    Thread *thread = threads;
    while (thread->id && thread->id != id)
        assert(++thread < threads + THREAD_LIMIT);
    thread->id = id;
    return thread;
}

static const char *proc_path(pid_t id, const char *name)
{
    static char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", id, name);
    return path;
}

static bool runs_our_executable(pid_t id)
{
    struct stat found;
    return stat(proc_path(id, "exe"), &found) == 0 && found.st_ino == executable.st_ino;
}

static void run_to_entry(pid_t id)
{
    FILE *vector = fopen(proc_path(id, "auxv"), "r");
    for (Elf64_auxv_t item; fread(&item, sizeof item, 1, vector) == 1;)
        entry = item.a_type == AT_ENTRY ? item.a_un.a_val : entry;
    fclose(vector);
    long word = ptrace(PTRACE_PEEKTEXT, id, entry, 0);
    ptrace(PTRACE_POKETEXT, id, entry, (word & ~0xffL) | INT3);
    ptrace(PTRACE_CONT, id, 0, 0);
    waitpid(id, NULL, __WALL);
    ptrace(PTRACE_POKETEXT, id, entry, word);
    ptrace(PTRACE_POKEUSER, id, RIP, entry);
}

static bool is_ours(unsigned long pc)
{
    return pc - (entry - code_size) < 2 * code_size;
}

static void write_step(const Thread *thread)
{
    if (is_ours(thread->pc))
        fprintf(steps, "%ld\n", (long)(thread->pc - entry));
}

/* The step into a handler runs no instruction. */
static bool has_entered_handler(const Thread *thread)
{
    siginfo_t info;
    return thread->signal && ptrace(PTRACE_GETSIGINFO, thread->id, 0, &info) == 0 && info.si_code == SIGTRAP;
}

/* A `rep` instruction traps after each iteration, and a system call's trap may come late, in a handler. But a
 * return can lead to itself. */
static bool has_moved_on(const Thread *thread, unsigned long pc)
{
    return pc != thread->pc || (ptrace(PTRACE_PEEKTEXT, thread->id, pc, 0) & 0xff) == RET;
}

static void hide_trap_flag(const Thread *thread)
{
    if (!is_ours(thread->pc) || (ptrace(PTRACE_PEEKTEXT, thread->id, thread->pc, 0) & 0xff) != PUSHF)
        return;
    long top = ptrace(PTRACE_PEEKUSER, thread->id, RSP, 0);
    ptrace(PTRACE_POKEDATA, thread->id, top, ptrace(PTRACE_PEEKDATA, thread->id, top, 0) & ~TRAP_FLAG);
}

static void step_on(Thread *thread, int status)
{
    int event = status >> 16;
    if (event == PTRACE_EVENT_EXEC && !runs_our_executable(thread->id)) {
        ptrace(PTRACE_DETACH, thread->id, 0, 0);
        thread->pc = 0;
        return;
    }
    if (event == PTRACE_EVENT_EXEC) {
        run_to_entry(thread->id);
        thread->pc = entry;
    }
    int signal = WSTOPSIG(status) == SIGTRAP || !thread->pc ? 0 : WSTOPSIG(status);
    if (!event) {
        unsigned long pc = ptrace(PTRACE_PEEKUSER, thread->id, RIP, 0);
        if (!signal && has_moved_on(thread, pc) && !has_entered_handler(thread)) {
            write_step(thread);
            hide_trap_flag(thread);
        }
        thread->pc = pc;
    }
    thread->signal = signal;
    ptrace(PTRACE_SINGLESTEP, thread->id, 0, signal);
}

/* A step is several times faster if both sides are on one processor. */
static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

int main(int count, char **arguments)
{
    assert(count > 2 && stat(arguments[2], &executable) == 0);
    code_size = executable.st_size;
    stay_on_this_cpu();
    pid_t first = fork();
    if (first == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        return execv(arguments[2], arguments + 2);
    }
    steps = fopen(arguments[1], "w");
    int status, result = 0;
    waitpid(first, &status, 0);
    ptrace(PTRACE_SETOPTIONS, first, 0,
           PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
               PTRACE_O_EXITKILL);
    step_on(thread_of(first), status | PTRACE_EVENT_EXEC << 16);
    for (pid_t id; (id = waitpid(-1, &status, __WALL)) > 0;) {
        if (WIFSTOPPED(status))
            step_on(thread_of(id), status);
        else if (WIFEXITED(status))
            write_step(thread_of(id));
        if (id == first && !WIFSTOPPED(status))
            result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    fclose(steps);
    return result;
}
