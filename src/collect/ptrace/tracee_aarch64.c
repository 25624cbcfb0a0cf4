/* To a system call, a ptrace stop looks like a signal. By the time of the stop, this kernel has already wound
 * back the calls that restart by themselves, and has forgotten that the others were calls. One that failed
 * with EINTR is known by the instruction before it, and is wound back here.
 *
 * A transfer that was cut short is finished, and an exec repeated, as tracee_x86_64.c explains. A system call
 * leaves no register free for the way back, so each place that calls gets a stub of its own, which ends in a
 * direct branch. That reaches 128 MiB. */
#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "collect/perf/registers.h"
#include "collect/ptrace/reexec.h"
#include "collect/ptrace/tracee.h"
#include "collect/ptrace/transfer.h"

enum {
    RESTART_STUB_REGISTER = 7,
    NUMBER_REGISTER = 8,
    LINK_REGISTER = 30,
    SIGNAL_FRAME_WORDS = 1024,
    STACK_ALIGNMENT = 16,
    MOST_STUBS = 12,
    BRANCH_BITS = 26,
};

static const uint32_t SVC = 0xd4000001;

static const uint32_t BRANCH = 0x14000000;

/* Just below the program's stack pointer, in the order that the stub takes them off. */
typedef struct {
    uint64_t done, x7, arguments[CT_CALL_ARGUMENTS - 1], x8;
} RestartFrame;

typedef struct {
    uint32_t code[9];
    uint32_t branch;
} Stub;

static const Stub STUB = {{
    0xd4000001, /* svc #0 */
    0x910000ff, /* mov sp, x7 */
    0x8aa0fc00, /* bic x0, x0, x0, asr #63: a failure after some progress is not reported */
    0xa8c11fe1, /* ldp x1, x7, [sp], #16 */
    0x8b010000, /* add x0, x0, x1 */
    0xa8c10be1, /* ldp x1, x2, [sp], #16 */
    0xa8c113e3, /* ldp x3, x4, [sp], #16 */
    0xa8c123e5, /* ldp x5, x8, [sp], #16 */
    0xd503201f, /* nop, to fill the last word */
}};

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

/* Stubs lie one before another at the end of a page. */
static bool read_stub(pid_t tid, uint64_t address, Stub *stub)
{
    return -address % getpagesize() <= MOST_STUBS * sizeof *stub &&
           ct_tracee_peek(tid, address, stub, sizeof *stub) &&
           memcmp(stub->code, STUB.code, sizeof STUB.code) == 0;
}

/* The address of a stub that branches to `target`, or 0. */
static uint64_t install_stub(pid_t tid, uint64_t target)
{
    uint64_t address = ct_tracee_vdso_end(tid);
    for (int i = 0; address && i < MOST_STUBS; i++) {
        address -= sizeof(Stub);
        int64_t distance = (int64_t)(target - address - offsetof(Stub, branch)) / (int64_t)sizeof SVC;
        if (ABS(distance) >= 1 << (BRANCH_BITS - 1))
            return 0;
        Stub stub = STUB, other;
        stub.branch = BRANCH | (distance & ((1 << BRANCH_BITS) - 1));
        if (ct_tracee_install(tid, address, &stub, sizeof stub))
            return address;
        if (!read_stub(tid, address, &other))
            return 0;
    }
    return 0;
}

/* If the thread is `offset` bytes into a stub, makes the registers what the stub would if its call returned
 * `result`. */
static bool leave_restart_stub(CtTracee *tracee, uint64_t offset, int64_t result)
{
    struct user_regs_struct *registers = &tracee->registers;
    Stub stub;
    RestartFrame restart;
    if (!read_stub(tracee->tid, registers->pc - offset, &stub) ||
        !ct_tracee_peek(tracee->tid, registers->regs[RESTART_STUB_REGISTER], &restart, sizeof restart))
        return false;
    int32_t distance = (int32_t)(stub.branch << (32 - BRANCH_BITS)) >> (32 - BRANCH_BITS);
    registers->pc += offsetof(Stub, branch) - offset + distance * (int64_t)sizeof SVC;
    registers->sp = registers->regs[RESTART_STUB_REGISTER] + sizeof restart;
    registers->regs[0] = restart.done + MAX(result, 0);
    memcpy(&registers->regs[1], restart.arguments, sizeof restart.arguments);
    registers->regs[RESTART_STUB_REGISTER] = restart.x7;
    registers->regs[NUMBER_REGISTER] = restart.x8;
    return true;
}

/* Has the thread make the call, and add what it returns to x0. `scratch` ends at the RestartFrame. */
static void enter_restart_stub(const CtTracee *tracee, const CtCall *call, GByteArray *scratch)
{
    struct user_regs_struct r = tracee->registers;
    RestartFrame restart = {
        .done = r.regs[0], .x7 = r.regs[RESTART_STUB_REGISTER], .x8 = r.regs[NUMBER_REGISTER]};
    memcpy(restart.arguments, &r.regs[1], sizeof restart.arguments);
    g_byte_array_append(scratch, (const guint8 *)&restart, sizeof restart);
    uint64_t bottom = r.sp - scratch->len;
    memcpy(r.regs, call->arguments, sizeof call->arguments);
    r.regs[RESTART_STUB_REGISTER] = r.sp - sizeof restart;
    r.regs[NUMBER_REGISTER] = call->number;
    r.sp = bottom - bottom % STACK_ALIGNMENT;
    r.pc = install_stub(tracee->tid, r.pc);
    if (r.pc && ct_tracee_poke(tracee->tid, bottom, scratch->data, scratch->len))
        ct_tracee_write_registers(tracee->tid, &r);
}

static void finish_transfer(CtTracee *tracee, long number)
{
    struct user_regs_struct *registers = &tracee->registers;
    unsigned long long first;
    if (!ct_is_transfer(number) || has_left_handler(tracee) ||
        !read_first_argument(tracee->tid, number, &first))
        return;
    int64_t result = (int64_t)registers->regs[0];
    uint64_t earlier = 0;
    if (leave_restart_stub(tracee, sizeof SVC, result)) {
        ct_tracee_write_registers(tracee->tid, registers); /* before the next one overwrites it */
        earlier = registers->regs[0] - result;
    }
    /* Only getrandom's first argument is moved on by a restart stub. */
    CtCall call = {number, {first - (number == SYS_getrandom ? earlier : 0)}};
    memcpy(&call.arguments[1], &registers->regs[1], sizeof call.arguments - sizeof first);
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    if (ct_transfer_rest(tracee->tid, registers->regs[0], registers->sp - sizeof(RestartFrame), &call,
                         scratch) &&
        !ct_tracee_has_signal_to_handle(tracee))
        enter_restart_stub(tracee, &call, scratch);
}

static void repeat_exec(const CtTracee *tracee)
{
    static const uint64_t cleared[LINK_REGISTER + 1]; /* as an exec leaves the registers */
    const struct user_regs_struct *registers = &tracee->registers;
    if (memcmp(registers->regs, cleared, sizeof cleared) != 0)
        return;
    CtCall call;
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    if (ct_reexec_call(tracee->tid, registers->sp, registers->sp - sizeof(RestartFrame), &call, scratch))
        enter_restart_stub(tracee, &call, scratch);
}

bool ct_tracee_resume_call(CtTracee *tracee)
{
    struct user_regs_struct *registers = &tracee->registers;
    long result = (long)registers->regs[0];
    long call = ct_tracee_call(tracee);
    if (call < 0) {
        repeat_exec(tracee);
    } else if (result > 0) {
        finish_transfer(tracee, call);
    } else if (result == -EINTR && call != SYS_close && !has_left_handler(tracee) &&
               !ct_tracee_has_signal_to_handle(tracee) &&
               read_first_argument(tracee->tid, call, &registers->regs[0])) {
        registers->pc -= sizeof SVC;
        ct_tracee_write_registers(tracee->tid, registers);
    }
    return leave_restart_stub(tracee, 0, 0) || is_call_at(tracee, registers->pc);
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
