/* The kernel is given the program's own flags, mask, restorer and alternate stack; only the handler's address
 * is ours. So it builds the frame where and when it would have, and all that is left is to put the program's
 * state in the frame and to go on in the translation of its handler. */
#include "exact/runtime/signals.h"

#include <signal.h>
#include <sys/ucontext.h>

#include "collect/ptrace/restart_stub.h"
#include "exact/runtime/dispatch.h"
#include "exact/runtime/recover.h"
#include "exact/runtime/threads.h"

enum {
    HANDLER_DEFAULT,
    HANDLER_IGNORE,
    FLAG_RESTORER = 0x04000000,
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

static CtProcessState *native_process;

static uint64_t bit(int number)
{
    return 1ULL << (number - 1);
}

static bool is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL || number == SIGTRAP;
}

/* These are caught even when the program leaves them fatal, so that a crash is counted to the instruction and
 * its core file shows the program's own state. */
static bool dumps_core(int number)
{
    return is_fault(number) || number == SIGABRT || number == SIGQUIT || number == SIGSYS ||
           number == SIGXCPU || number == SIGXFSZ;
}

static long set_kernel_action(int number, const CtAction *action, CtAction *old)
{
    return CT_SYSCALL(SYS_rt_sigaction, number, action, old, sizeof action->mask);
}

static long install(int number, CtAction action)
{
    if (action.handler == HANDLER_DEFAULT && dumps_core(number))
        action = (CtAction){(uint64_t)ct_gate_signal, SA_ONSTACK | FLAG_RESTORER, 0, UINT64_MAX};
    if (action.handler > HANDLER_IGNORE) {
        action.handler = (uint64_t)ct_gate_signal;
        action.flags |= SA_SIGINFO;
    }
    return set_kernel_action(number, &action, NULL);
}

void ct_signals_reset(CtProcessState *process)
{
    memset(process->actions, 0, sizeof process->actions);
    for (int number = 1; number < CT_SIGNAL_LIMIT; number++) {
        CtAction inherited = {0};
        if (dumps_core(number) && set_kernel_action(number, NULL, &inherited) == 0 &&
            inherited.handler != HANDLER_IGNORE)
            install(number, process->actions[number]);
    }
}

void ct_signals_adopt(CtProcessState *process)
{
    native_process = process;
}

static long exchange_action(CtProcessState *process, int number, const CtAction *new, CtAction *old)
{
    long result = set_kernel_action(number, NULL, old);
    if (result != 0)
        return result;
    CtAction *kept = &process->actions[number];
    bool was_reset = old->handler == HANDLER_DEFAULT && kept->handler > HANDLER_IGNORE;
    if (old->handler == (uint64_t)ct_gate_signal && kept->handler == HANDLER_DEFAULT) {
        *old = *kept;
    } else if (old->handler == (uint64_t)ct_gate_signal || was_reset) {
        old->handler = was_reset ? HANDLER_DEFAULT : kept->handler;
        old->flags &= kept->flags | ~(uint64_t)SA_SIGINFO;
    }
    if (!new)
        return 0;
    result = install(number, *new);
    /* A signal that is on its way to another thread still needs the handler that the kernel chose. */
    if (result == 0 && (new->handler > HANDLER_IGNORE || dumps_core(number)))
        *kept = *new;
    else if (result == 0)
        kept->flags = new->flags;
    return result;
}

long ct_signal_action(CtContext *context, uint64_t number, uint64_t new, uint64_t old, uint64_t mask_size)
{
    CtAction wanted;
    CtAction previous = {0};
    if (mask_size != sizeof wanted.mask)
        return -EINVAL;
    if (new && !ct_read_program(&wanted, new, sizeof wanted))
        return -EFAULT;
    ct_lock();
    long result = exchange_action(context->process, (int)number, new ? &wanted : NULL, &previous);
    ct_unlock();
    return result == 0 && old && !ct_write_program(old, &previous, sizeof previous) ? -EFAULT : result;
}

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

static void send_to_self(const siginfo_t *info)
{
    CT_SYSCALL(SYS_rt_tgsigqueueinfo, CT_SYSCALL(SYS_getpid), CT_SYSCALL(SYS_gettid), info->si_signo, info);
}

void ct_signal_raise_fault(CtContext *context, uint64_t address)
{
    CtAction *action = &context->process->actions[SIGSEGV];
    if ((context->mask & bit(SIGSEGV)) || action->handler <= HANDLER_IGNORE) {
        *action = (CtAction){0};
        install(SIGSEGV, *action);
        context->mask &= ~bit(SIGSEGV);
    }
    uint8_t resident;
    bool mapped = CT_SYSCALL(SYS_mincore, CT_PAGE_START(address), 1, &resident) == 0;
    siginfo_t info = {.si_signo = SIGSEGV, .si_code = mapped ? SEGV_ACCERR : SEGV_MAPERR};
    info.si_addr = (void *)address;
    send_to_self(&info);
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
    bool names_instruction = is_fault(frame->info.si_signo) || frame->info.si_signo == SIGSYS;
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
    set_kernel_action(frame->info.si_signo, &(CtAction){0}, NULL);
    send_to_self(&frame->info);
    frame->context.mask = ~bit(frame->info.si_signo);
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
        if (context)
            ct_recover(context, machine);
    }
    write_frame(frame, machine);

    int number = frame->info.si_signo;
    CtAction *action = &(context ? context->process : native_process)->actions[number];
    machine->pc = action->handler;
    if (machine->pc <= HANDLER_IGNORE)
        die(context, frame);
    if (dumps_core(number) && (action->flags & SA_RESETHAND)) {
        action->handler = HANDLER_DEFAULT;
        install(number, *action);
    }
    machine->flags &= ~(uint64_t)CLEARED_FOR_HANDLER;
    machine->registers[CT_RAX] = 0;
    machine->registers[CT_RDI] = number;
    machine->registers[CT_RSI] = (uint64_t)&frame->info;
    machine->registers[CT_RDX] = (uint64_t)&frame->context;
    machine->registers[CT_RSP] = (uint64_t)frame;
}

/* The ptrace sampler may have sent the thread out of translated code, to finish a transfer. The signal ends
 * that where it is, as it would have ended the program's own call. */
static void leave_detour(greg_t *saved)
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
        const CtRestartFrame *detour = (const CtRestartFrame *)saved[REG_RSP];
        saved[REG_RAX] = (greg_t)ct_restart_stub_result(detour, offset, saved[REG_RAX]);
        saved[REG_RDI] = (greg_t)detour->rdi;
        saved[REG_RSI] = (greg_t)detour->rsi;
        saved[REG_RDX] = (greg_t)detour->rdx;
        saved[REG_R10] = (greg_t)detour->r10;
        saved[REG_R8] = (greg_t)detour->r8;
        saved[REG_R9] = (greg_t)detour->r9;
        saved[REG_RCX] = (greg_t)detour->rip;
        saved[REG_RSP] = (greg_t)detour->rsp;
    }
    saved[REG_RIP] = saved[REG_RCX];
}

_Noreturn void ct_signal_arrived(void *frame, uint64_t mask)
{
    Frame *first = frame;
    while (earlier_frame(first))
        first = earlier_frame(first);
    greg_t *interrupted = first->context.machine.gregs;
    leave_detour(interrupted);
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
