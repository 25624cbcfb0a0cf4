#include "collect/ptrace/tracee.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "base/proc.h"
#include "collect/os/signals.h"

enum {
    EVENT_SHIFT = 8,
};

typedef struct {
    pid_t tid;
    int failure;
} Seizure;

static void seize(void *data)
{
    Seizure *seizure = data;
    /* A first thread that ends before the others would otherwise have nothing to report until they do. And
     * if this thread is preempted before it interrupts, a setuid program would run on without its privilege.
     */
    if (ptrace(PTRACE_SEIZE, seizure->tid, 0, PTRACE_O_TRACEEXIT | PTRACE_O_TRACEEXEC) != 0)
        seizure->failure = errno;
}

bool ct_tracee_seize(pid_t pid, pid_t tid)
{
    Seizure seizure = {tid};
    bool has_returned = ct_signals_call_until_alarm(seize, &seizure);
    if (has_returned && seizure.failure) {
        errno = seizure.failure;
        return false;
    }
    /* Only its tracer can interrupt it, which tells whether an abandoned call had got that far. */
    if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0)
        return true;
    ptrace(PTRACE_INTERRUPT, pid, 0, 0);
    errno = EINTR;
    return has_returned;
}

bool ct_tracee_finish_exec(const siginfo_t *change)
{
    if (change->si_code != CLD_TRAPPED || change->si_status >> EVENT_SHIFT != PTRACE_EVENT_EXEC)
        return false;
    ptrace(PTRACE_INTERRUPT, change->si_pid, 0, 0); /* this stop has used up any earlier request */
    ptrace(PTRACE_CONT, change->si_pid, 0, 0);
    return true;
}

CtTracee ct_tracee_of(const siginfo_t *stop)
{
    return (CtTracee){.tid = stop->si_pid, .signal = stop->si_status >> EVENT_SHIFT ? 0 : stop->si_status};
}

bool ct_tracee_release(const CtTracee *tracee)
{
    return ptrace(PTRACE_DETACH, tracee->tid, 0, (long)tracee->signal) == 0;
}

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

bool ct_tracee_poke(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(long)) {
        long word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        if (ptrace(PTRACE_POKEDATA, tid, address + at, word) != 0)
            return false;
    }
    return true;
}

uint64_t ct_tracee_vdso_end(pid_t tid)
{
    g_autofree char *maps = ct_proc_read("%d/maps", tid);
    const char *name = maps ? strstr(maps, " [vdso]\n") : NULL;
    if (!name)
        return 0;
    const char *line = memrchr(maps, '\n', name - maps) ?: maps;
    return g_ascii_strtoull(strchr(line, '-') + 1, NULL, 16);
}

bool ct_tracee_install(pid_t tid, uint64_t address, const void *code, size_t size)
{
    g_autofree uint8_t *there = g_malloc(size);
    g_autofree uint8_t *padding = g_malloc0(size);
    return ct_tracee_peek(tid, address, there, size) &&
           (memcmp(there, code, size) == 0 ||
            (memcmp(there, padding, size) == 0 && ct_tracee_poke(tid, address, code, size)));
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
