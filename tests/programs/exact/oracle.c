/* Single-steps a program and writes, to the file named first, the address of each instruction that ran to its
 * end. It refuses rseq, as the translator does, and counts a `rep` instruction once. */
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SYSCALL = 0x050f,
    NO_SUCH_CALL = 9999,
};

int main(int count, char **arguments)
{
    pid_t child = count > 2 ? fork() : -1;
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        return execv(arguments[2], arguments + 2);
    }
    FILE *log = fopen(arguments[1], "w");
    int status;
    waitpid(child, &status, 0);
    struct user_regs_struct before, after;
    ptrace(PTRACE_GETREGS, child, 0, &before);
    for (long pending = 0;; before = after) {
        if (before.rax == SYS_rseq && (ptrace(PTRACE_PEEKTEXT, child, before.rip, 0) & 0xffff) == SYSCALL) {
            before.rax = NO_SUCH_CALL;
            ptrace(PTRACE_SETREGS, child, 0, &before);
        }
        ptrace(PTRACE_SINGLESTEP, child, 0, pending);
        waitpid(child, &status, 0);
        if (WIFEXITED(status))
            fprintf(log, "%llx\n", before.rip);
        if (!WIFSTOPPED(status))
            return fclose(log);
        ptrace(PTRACE_GETREGS, child, 0, &after);
        /* Neither a fault nor the step into its handler completes an instruction. */
        if (!pending && WSTOPSIG(status) == SIGTRAP && after.rip != before.rip)
            fprintf(log, "%llx\n", before.rip);
        pending = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
    }
}
