/* The kernel builds the frame where and when it would have (signal_actions.h). All that is left is to put the
 * program's state in the frame, and to go on in the translation of its handler. */
#include "exact/runtime/process/signals.h"

#include <signal.h>
#include <sys/ucontext.h>

#include "collect/ptrace/restart_stub.h"
#include "exact/runtime/base/contexts.h"
#include "exact/runtime/control/paths.h"
#include "exact/runtime/control/resume.h"
#include "exact/runtime/control/signal_actions.h"
#include "exact/runtime/x86_64/count_lanes.h"
#include "exact/runtime/x86_64/recover.h"

enum {
    TRAP_FLAG = 1 << 8,
    CLEARED_FOR_HANDLER = TRAP_FLAG | 1 << 10 | 1 << 16, /* with direction and resume */
};

/* The kernel's. */
typedef struct {
    uint64_t restorer;
    struct {
        uint64_t flags;
        uint64_t link;
        stack_t stack;
        mcontext_t machine;
        uint64_t mask;
    } context;
    siginfo_t info;
} Frame;

static const uint8_t frame_order[CT_REGISTER_COUNT] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

void ct_signal_return(CtContext *context)
{
    uint64_t stack = context->machine.registers[CT_RSP];
    uint64_t pc = stack - sizeof(uint64_t) + offsetof(Frame, context.machine.gregs[REG_RIP]);
    uint64_t detour = (uint64_t)ct_gate_detour;
    uint64_t address;
    if (!ct_read_program(&address, pc, sizeof address) || !ct_write_program(pc, &detour, sizeof detour))
        return;
    context->machine.pc = address;
    ct_gate_sigreturn(stack);
}

static void read_frame(const Frame *frame, CtMachine *machine)
{
    const greg_t *saved = frame->context.machine.gregs;
    for (int i = 0; i < CT_REGISTER_COUNT; i++)
        machine->registers[i] = saved[frame_order[i]];
    machine->flags = saved[REG_EFL];
    machine->pc = saved[REG_RIP];
}

static void write_frame(Frame *frame, const CtMachine *machine)
{
    greg_t *saved = frame->context.machine.gregs;
    bool names_instruction = ct_signal_is_fault(frame->info.si_signo) || frame->info.si_signo == SIGSYS;
    if (names_instruction && frame->info.si_code > 0 && (greg_t)frame->info.si_addr == saved[REG_RIP])
        frame->info.si_addr = (void *)machine->pc;
    for (int i = 0; i < CT_REGISTER_COUNT; i++)
        saved[frame_order[i]] = (greg_t)machine->registers[i];
    saved[REG_EFL] = (greg_t)machine->flags;
    saved[REG_RIP] = (greg_t)machine->pc;
}

/* The frame of a signal whose handler had not got going when this one came, or NULL. */
static Frame *earlier_frame(const Frame *frame)
{
    const greg_t *saved = frame->context.machine.gregs;
    bool in_gate =
        saved[REG_RIP] >= (greg_t)ct_gate_signal && saved[REG_RIP] < (greg_t)ct_gate_signal_blocked;
    return in_gate ? (Frame *)saved[REG_RSP] : NULL;
}

/* Dies of the signal, in the state that the frame holds, which is then also what a core dump shows. */
static _Noreturn void die(CtContext *context, Frame *frame)
{
    if (context && frame->info.si_code > 0)
        ct_thread_set_state(context, CT_THREAD_ENDING);
    frame->context.mask = ct_signal_raise_fatal(&frame->info);
    ct_gate_sigreturn((uint64_t)&frame->context);
}

/* Puts the program's state in the frame, and gives the state in which its handler starts. `context` is NULL
 * for a native thread. */
static void deliver(CtContext *context, Frame *frame, CtMachine *machine)
{
    Frame *earlier = earlier_frame(frame);
    if (earlier) {
        deliver(context, earlier, machine);
    } else {
        read_frame(frame, machine);
        if (context) {
            ct_count_lanes_left(context, machine->pc, (const uint8_t *)frame->context.machine.fpregs);
            ct_recover(context, machine);
        }
    }
    write_frame(frame, machine);

    int number = frame->info.si_signo;
    machine->pc = ct_signal_take_handler(context, number);
    if (machine->pc <= CT_HANDLER_IGNORE)
        die(context, frame);
    machine->flags &= ~(uint64_t)CLEARED_FOR_HANDLER;
    machine->registers[CT_RAX] = 0;
    machine->registers[CT_RDI] = number;
    machine->registers[CT_RSI] = (uint64_t)&frame->info;
    machine->registers[CT_RDX] = (uint64_t)&frame->context;
    machine->registers[CT_RSP] = (uint64_t)frame;
    if (context)
        ct_paths_enter_handler(context, (uint64_t)frame);
}

/* The ptrace sampler may have sent the thread out of translated code, to finish a transfer. The signal ends
 * that where it is, as it would have ended the program's own call. */
static void leave_restart_stub(greg_t *saved)
{
    uint64_t stub = CT_PAGE_START(saved[REG_RIP]) + CT_PAGE - CT_STUB_SIZE;
    uint64_t offset = saved[REG_RIP] - stub;
    uint8_t code[CT_STUB_SIZE];
    if (offset >= CT_STUB_SIZE || !ct_read_program(code, stub, sizeof code))
        return;
    for (size_t i = 0; i < sizeof code; i++)
        if (code[i] != CT_STUB[i])
            return;
    if (offset < CT_STUB_RESTORED) {
        const CtRestartFrame *restart = (const CtRestartFrame *)saved[REG_RSP];
        saved[REG_RAX] = (greg_t)ct_restart_stub_result(restart, offset, saved[REG_RAX]);
        saved[REG_RDI] = (greg_t)restart->rdi;
        saved[REG_RSI] = (greg_t)restart->rsi;
        saved[REG_RDX] = (greg_t)restart->rdx;
        saved[REG_R10] = (greg_t)restart->r10;
        saved[REG_R8] = (greg_t)restart->r8;
        saved[REG_R9] = (greg_t)restart->r9;
        saved[REG_RCX] = (greg_t)restart->rip;
        saved[REG_RSP] = (greg_t)restart->rsp;
    }
    saved[REG_RIP] = saved[REG_RCX];
}

_Noreturn void ct_signal_arrived(void *frame, uint64_t mask)
{
    Frame *first = frame;
    while (earlier_frame(first))
        first = earlier_frame(first);
    greg_t *interrupted = first->context.machine.gregs;
    leave_restart_stub(interrupted);
    CtContext *context = ct_is_translated(interrupted[REG_RIP]) ? ct_context_current() : NULL;
    CtMachine machine;
    deliver(context, frame, &machine);
    if (!context) {
        CT_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
        ct_gate_native(&machine);
    }
    context->machine = machine;
    context->mask = mask;
    if (interrupted[REG_EFL] & TRAP_FLAG)
        ct_give_up(context, CT_OBSTACLE_TRAP_FLAG);
    context->exit = CT_EXIT_DETOUR;
    ct_gate_dispatch();
}
