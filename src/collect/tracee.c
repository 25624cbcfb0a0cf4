#include "collect/tracee.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "base/proc.h"

bool ct_tracee_read(CtTracee *tracee)
{
    struct iovec set = {&tracee->registers, sizeof tracee->registers};
    return ptrace(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS, &set) == 0 &&
           set.iov_len == sizeof tracee->registers;
}

bool ct_tracee_write_registers(pid_t tid, const struct user_regs_struct *registers)
{
    struct iovec set = {(void *)registers, sizeof *registers};
    return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &set) == 0;
}

bool ct_tracee_peek(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = {bytes, size}, remote = {(void *)(uintptr_t)address, size};
    return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static uint64_t signal_set(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? g_ascii_strtoull(line + strlen(label), NULL, 16) : 0;
}

bool ct_tracee_has_signal_to_handle(const CtTracee *tracee)
{
    g_autofree char *status = ct_proc_read("%d/status", tracee->tid);
    if (!status)
        return false;
    uint64_t pending = (signal_set(status, "\nSigPnd:") | signal_set(status, "\nShdPnd:")) &
                       ~signal_set(status, "\nSigBlk:");
    if (tracee->signal)
        pending |= UINT64_C(1) << (tracee->signal - 1);
    return pending & signal_set(status, "\nSigCgt:");
}
