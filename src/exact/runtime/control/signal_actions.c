#include "exact/runtime/control/signal_actions.h"

enum {
    FLAG_RESTORER = 0x04000000,
};

static CtProcessState *native_process;

static uint64_t bit(int number)
{
    return 1ULL << (number - 1);
}

bool ct_signal_is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL || number == SIGTRAP;
}

/* These are caught even when the program leaves them fatal, so that a crash is counted to the instruction and
 * its core file shows the program's own state. */
static bool dumps_core(int number)
{
    return ct_signal_is_fault(number) || number == SIGABRT || number == SIGQUIT || number == SIGSYS ||
           number == SIGXCPU || number == SIGXFSZ;
}

static long set_kernel_action(int number, const CtAction *action, CtAction *old)
{
    return CT_SYSCALL(SYS_rt_sigaction, number, action, old, sizeof action->mask);
}

static long install(int number, CtAction action)
{
    if (action.handler == CT_HANDLER_DEFAULT && dumps_core(number))
        action = (CtAction){(uint64_t)ct_gate_signal, SA_ONSTACK | FLAG_RESTORER, 0, UINT64_MAX};
    if (action.handler > CT_HANDLER_IGNORE) {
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
            inherited.handler != CT_HANDLER_IGNORE)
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
    bool was_reset = old->handler == CT_HANDLER_DEFAULT && kept->handler > CT_HANDLER_IGNORE;
    if (old->handler == (uint64_t)ct_gate_signal && kept->handler == CT_HANDLER_DEFAULT) {
        *old = *kept;
    } else if (old->handler == (uint64_t)ct_gate_signal || was_reset) {
        old->handler = was_reset ? CT_HANDLER_DEFAULT : kept->handler;
        old->flags &= kept->flags | ~(uint64_t)SA_SIGINFO;
    }
    if (!new)
        return 0;
    result = install(number, *new);
    /* A signal that is on its way to another thread still needs the handler that the kernel chose. */
    if (result == 0 && (new->handler > CT_HANDLER_IGNORE || dumps_core(number)))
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

uint64_t ct_signal_take_handler(CtContext *context, int number)
{
    CtAction *action = &(context ? context->process : native_process)->actions[number];
    uint64_t handler = action->handler;
    if (handler > CT_HANDLER_IGNORE && dumps_core(number) && (action->flags & SA_RESETHAND)) {
        action->handler = CT_HANDLER_DEFAULT;
        install(number, *action);
    }
    return handler;
}

static void send_to_self(const siginfo_t *info)
{
    CT_SYSCALL(SYS_rt_tgsigqueueinfo, CT_SYSCALL(SYS_getpid), CT_SYSCALL(SYS_gettid), info->si_signo, info);
}

void ct_signal_raise_fault(CtContext *context, uint64_t address)
{
    CtAction *action = &context->process->actions[SIGSEGV];
    if ((context->mask & bit(SIGSEGV)) || action->handler <= CT_HANDLER_IGNORE) {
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

uint64_t ct_signal_raise_fatal(const siginfo_t *info)
{
    set_kernel_action(info->si_signo, &(CtAction){0}, NULL);
    send_to_self(info);
    return ~bit(info->si_signo);
}
