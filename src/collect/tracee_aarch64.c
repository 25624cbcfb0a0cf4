/* To a system call, a ptrace stop looks like a signal. By the time of the stop, this kernel has already wound
 * back the calls that restart by themselves, and has forgotten that the others were calls. One that failed
 * with EINTR is known by the instruction before it, and is wound back here. A transfer that was cut short
 * stays short: a system call leaves no register free with which the thread could finish it alone. */
#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "collect/registers.h"
#include "collect/tracee.h"

enum {
    NUMBER_REGISTER = 8,
    LINK_REGISTER = 30,
    SIGNAL_FRAME_WORDS = 1024,
};

static const uint32_t SVC = 0xd4000001;

static bool is_call_at(const CtTracee *tracee, uint64_t address)
{
    uint32_t instruction;
    return ct_tracee_peek(tracee->tid, address, &instruction, sizeof instruction) && instruction == SVC;
}

long ct_tracee_call(const CtTracee *tracee)
{
    return is_call_at(tracee, tracee->registers.pc - sizeof SVC)
               ? (long)tracee->registers.regs[NUMBER_REGISTER]
               : -1;
}

/* A thread that returns from a handler shows the EINTR that the signal caused, with its frame just below. */
static bool has_left_handler(const CtTracee *tracee)
{
    const struct user_regs_struct *registers = &tracee->registers;
    const uint64_t saved[] = {registers->regs[LINK_REGISTER], registers->sp, registers->pc};
    uint64_t below[SIGNAL_FRAME_WORDS];
    return ct_tracee_peek(tracee->tid, registers->sp - sizeof below, below, sizeof below) &&
           memmem(below, sizeof below, saved, sizeof saved);
}

static bool set_call(pid_t tid, int number)
{
    return ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &(struct iovec){&number, sizeof number}) == 0;
}

/* The result has overwritten it. /proc shows the kernel's copy, if the thread is said to be in a call. */
static bool read_first_argument(pid_t tid, int number, unsigned long long *argument)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/syscall", tid);
    g_autofree char *text = NULL;
    bool succeeded = set_call(tid, number) && g_file_get_contents(path, &text, NULL, NULL);
    set_call(tid, -1);
    const char *first = succeeded ? strchr(text, ' ') : NULL;
    if (first)
        *argument = g_ascii_strtoull(first, NULL, 16);
    return first != NULL;
}

bool ct_tracee_mend_call(CtTracee *tracee)
{
    struct user_regs_struct *registers = &tracee->registers;
    long call = (long)registers->regs[0] == -EINTR ? ct_tracee_call(tracee) : -1;
    if (call >= 0 && call != SYS_close && !has_left_handler(tracee) &&
        !ct_tracee_has_signal_to_handle(tracee) &&
        read_first_argument(tracee->tid, call, &registers->regs[0])) {
        registers->pc -= sizeof SVC;
        ct_tracee_write_registers(tracee->tid, registers);
    }
    return is_call_at(tracee, registers->pc);
}

uint64_t ct_tracee_describe(const CtTracee *tracee, uint64_t values[CT_RAW_REGISTER_COUNT],
                            CtRecordSample *sample)
{
    sample->address = tracee->registers.pc;
    sample->register_abi = PERF_SAMPLE_REGS_ABI_64;
    sample->register_mask = ct_registers_mask(CT_ARCH_AARCH64, true);
    sample->registers = memcpy(values, &tracee->registers, CT_RAW_REGISTER_COUNT * sizeof *values);
    return tracee->registers.sp;
}
