/* To a system call, a ptrace stop looks like a signal. Most calls restart by themselves, and two kinds do
 * not.
 *
 * Some, such as epoll_wait, fail with EINTR. That is changed to the kernel's own code for "restart unless a
 * handler runs", which it acts on after the stop.
 *
 * Others, such as a large write to a pipe, return the part that they have done. The rest has to be asked for,
 * the two counts added and the arguments put back. If the recorder did that, killing it in between would
 * leave the program with a wrong count. So the thread does it alone, in a few instructions that are put in
 * the padding at the end of its vdso, from a CtRestartFrame on its stack. An exec is repeated in the same
 * way. */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/perf/registers.h"
#include "collect/ptrace/reexec.h"
#include "collect/ptrace/restart_stub.h"
#include "collect/ptrace/tracee.h"
#include "collect/ptrace/transfer.h"

enum {
    /* The kernel's private errors, from its linux/errno.h. */
    RESTART_FIRST = 512,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_LAST = 516,
    RED_ZONE = 128,
};

typedef struct user_regs_struct Registers;

long ct_tracee_call(const CtTracee *tracee)
{
    return MAX(-1, (long)tracee->registers.orig_rax);
}

/* If the thread is in the stub's call, makes the registers what the stub would. */
static bool leave_restart_stub(CtTracee *tracee)
{
    Registers *registers = &tracee->registers;
    uint64_t stub = registers->rip - CT_STUB_CALLED;
    uint8_t code[CT_STUB_SIZE];
    CtRestartFrame restart;
    if ((stub + CT_STUB_SIZE) % getpagesize() != 0 || !ct_tracee_peek(tracee->tid, stub, code, sizeof code) ||
        memcmp(code, CT_STUB, sizeof code) != 0 ||
        !ct_tracee_peek(tracee->tid, registers->rsp, &restart, sizeof restart))
        return false;
    registers->rax = ct_restart_stub_result(&restart, CT_STUB_CALLED, (int64_t)registers->rax);
    registers->rdi = restart.rdi;
    registers->rsi = restart.rsi;
    registers->rdx = restart.rdx;
    registers->r10 = restart.r10;
    registers->r8 = restart.r8;
    registers->r9 = restart.r9;
    registers->rip = restart.rip;
    registers->rsp = restart.rsp;
    return true;
}

/* Has the thread make the call, and add what it returns to rax. `scratch` ends at the red zone. */
static void enter_restart_stub(const CtTracee *tracee, const CtCall *call, GByteArray *scratch)
{
    Registers r = tracee->registers;
    CtRestartFrame restart = {r.rax, r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9, r.rip, r.rsp};
    g_byte_array_prepend(scratch, (const guint8 *)&restart, sizeof restart);
    unsigned long long *arguments[] = {&r.rdi, &r.rsi, &r.rdx, &r.r10, &r.r8, &r.r9};
    for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++)
        *arguments[i] = call->arguments[i];
    r.rsp -= RED_ZONE + scratch->len;
    r.rip = ct_tracee_vdso_end(tracee->tid) - CT_STUB_SIZE;
    r.rax = call->number;
    r.orig_rax = -1; /* or a second stop, before the thread has run, would take its number for a result */
    if (ct_tracee_install(tracee->tid, r.rip, CT_STUB, CT_STUB_SIZE) &&
        ct_tracee_poke(tracee->tid, r.rsp, scratch->data, scratch->len))
        ct_tracee_write_registers(tracee->tid, &r);
}

/* For a call that has not failed. */
static void complete_call(const CtTracee *tracee)
{
    const Registers *r = &tracee->registers;
    CtCall call = {ct_tracee_call(tracee), {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}};
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    uint64_t top = r->rsp - RED_ZONE;
    bool has_more = false;
    if (call.number == SYS_execve || call.number == SYS_execveat)
        has_more = ct_reexec_call(tracee->tid, r->rsp, top, &call, scratch);
    else if (r->rax > 0 && ct_transfer_rest(tracee->tid, r->rax, top, &call, scratch))
        has_more = !ct_tracee_has_signal_to_handle(tracee);
    if (has_more)
        enter_restart_stub(tracee, &call, scratch);
}

bool ct_tracee_resume_call(CtTracee *tracee)
{
    Registers *registers = &tracee->registers;
    long result = (long)registers->rax;
    if (ct_tracee_call(tracee) < 0)
        return false;
    if (result == -EINTR && registers->orig_rax != SYS_close) { /* which has closed it all the same */
        registers->rax = result = -RESTART_UNLESS_HANDLED;
        ct_tracee_write_registers(tracee->tid, registers);
    }
    bool was_in_restart_stub = leave_restart_stub(tracee);
    if (was_in_restart_stub && result > 0) /* before the next one overwrites it */
        ct_tracee_write_registers(tracee->tid, registers);
    if (result > 0 || (result == 0 && !was_in_restart_stub))
        complete_call(tracee);
    return -result >= RESTART_FIRST && -result <= RESTART_LAST;
}

uint64_t ct_tracee_describe(const CtTracee *tracee, uint64_t values[CT_RAW_REGISTER_COUNT],
                            CtRecordSample *sample)
{
    const Registers *r = &tracee->registers;
    const uint64_t in_order[] = {r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp, r->rip,
                                 r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
    sample->address = r->rip;
    sample->register_abi = PERF_SAMPLE_REGS_ABI_64;
    sample->register_mask = ct_registers_mask(CT_ARCH_X86_64, true);
    sample->registers = memcpy(values, in_order, sizeof in_order);
    return r->rsp;
}
