/* The runtime is an executable of its own, which loads the program beside itself. That needs no ptrace, so
 * nothing ever waits for the recorder. It is linked without relocations, as there is nobody to apply them. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "exact/runtime/cache.h"
#include "exact/runtime/exec.h"
#include "exact/runtime/identity.h"
#include "exact/runtime/journal.h"
#include "exact/runtime/regions.h"
#include "exact/runtime/signals.h"
#include "exact/runtime/syscalls.h"
#include "exact/runtime/threads.h"

enum {
    INITIAL_FLAGS = 0x202,
};

typedef struct {
    char **variable;
    int shared_file;
    int program;
    uint64_t mask;
    int report; /* only without a program */
    const char *path;
} Handover;

extern const char runtime_start[] __asm__("__ehdr_start");
extern const char runtime_end[] __asm__("_etext");

static uint64_t read_number(const char **text)
{
    uint64_t number = 0;
    for (char digit; (digit = *(*text)++) != ',';)
        number = number * 16 + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return number;
}

static bool read_handover(uint64_t *stack, Handover *handover)
{
    handover->variable = (char **)ct_stack_auxiliary(stack) - 2;
    const char *text = *handover->variable ? ct_after_prefix(*handover->variable, CT_HANDOVER_PREFIX) : NULL;
    if (!text)
        return false;
    handover->shared_file = (int)read_number(&text);
    handover->program = (int)read_number(&text);
    handover->mask = read_number(&text);
    handover->report = (int)handover->mask;
    handover->path = text;
    return true;
}

static CtContext *set_up(int shared_file)
{
    CtSpaceHeader header = {.runtime_start = (uint64_t)runtime_start,
                            .runtime_end = (uint64_t)runtime_end,
                            .program_calls = (uint64_t)ct_gate_syscall};
    CtJournal journal;
    if (!ct_slots_open(shared_file))
        return NULL;
    bool has_memory = ct_cache_init() && ct_regions_init();
    if (has_memory)
        ct_cache_describe(&header);
    if (!ct_journal_create(shared_file, &header, &journal))
        return NULL;
    ct_journal_adopt(&journal);
    ct_syscalls_init();
    return ct_thread_first(shared_file);
}

static void find_kernel_code(uint64_t *stack, const CtElf *program)
{
    const Elf64_Ehdr *vdso =
        (void *)ct_auxiliary_find(ct_stack_auxiliary(stack), AT_SYSINFO_EHDR)->a_un.a_val;
    if (vdso)
        ct_regions_map_vdso((uint64_t)vdso,
                            CT_ALIGN(vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr), CT_PAGE));
    const Elf64_Phdr *segment = ct_elf_segment(program, PT_GNU_STACK);
    uint64_t page = CT_PAGE_START((uint64_t)stack);
    int protection = PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN;
    if (segment && (segment->p_flags & PF_X) && CT_SYSCALL(SYS_mprotect, page, CT_PAGE, protection) == 0)
        ct_regions_protect(page, CT_PAGE, protection);
}

/* Gives the address of the first instruction, or 0. */
static uint64_t load(uint64_t *stack, const Handover *handover)
{
    CtElf elf;
    CtLoaded program;
    CtLoaded interpreter = {0};
    if (!ct_elf_read(handover->program, &elf) || !ct_elf_load(handover->program, &elf, &program))
        return 0;
    find_kernel_code(stack, &elf);
    const Elf64_Phdr *segment = ct_elf_segment(&elf, PT_INTERP);
    if (segment) {
        int descriptor = ct_elf_open_interpreter(handover->program, segment);
        bool loaded = ct_elf_read(descriptor, &elf) && ct_elf_load(descriptor, &elf, &interpreter);
        CT_SYSCALL(SYS_close, descriptor);
        if (!loaded)
            return 0;
    }
    if (!ct_cache_init_table())
        return 0;
    ct_identity_assume(stack, handover->path, handover->program, &program, &interpreter);
    CT_SYSCALL(SYS_close, handover->program);
    return segment ? interpreter.entry : program.entry;
}

static void execute(CtContext *context, const CtExec *exec, uint64_t mask, long *error)
{
    uint64_t blocked;
    if (context)
        ct_exec(context, exec);
    CT_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &blocked, sizeof mask);
    *error = -CT_SYSCALL(SYS_execveat, exec->directory, exec->path, exec->arguments, exec->environment,
                         exec->flags);
    CT_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, 0, sizeof mask);
}

/* Does as execvp would, for the recorder's own child. */
static void launch(CtContext *context, uint64_t *stack, const Handover *handover)
{
    CtExec exec = {AT_FDCWD, (uint64_t)handover->path, (uint64_t)(stack + 1),
                   (uint64_t)ct_stack_environment(stack)};
    CT_SYSCALL(SYS_fcntl, handover->report, F_SETFD, FD_CLOEXEC);
    long error = ENOMEM;
    if (context)
        execute(context, &exec, handover->mask, &error);
    if (error == ENOEXEC && ct_context_header(context)->obstacle == CT_OBSTACLE_FORMAT) {
        stack[1] = exec.path;
        stack[0] = exec.path = (uint64_t) "/bin/sh";
        exec.arguments = (uint64_t)stack;
        execute(context, &exec, handover->mask, &error);
    }
    CT_SYSCALL(SYS_write, handover->report, &error, sizeof(int));
}

/* For a program that turned out not to fit beside the runtime. */
static void run_natively(CtContext *context, uint64_t *stack, const Handover *handover)
{
    CtExec exec = {handover->program, (uint64_t) "", (uint64_t)(stack + 1),
                   (uint64_t)ct_stack_environment(stack), AT_EMPTY_PATH};
    if (context)
        ct_exec_excuse(context, handover->path, CT_OBSTACLE_LOADING);
    CT_SYSCALL(SYS_fcntl, handover->program, F_SETFD, FD_CLOEXEC);
    long error;
    execute(NULL, &exec, handover->mask, &error);
}

static _Noreturn void fail(void)
{
    CT_SYSCALL(SYS_exit_group, CT_EXIT_FAILURE);
    __builtin_trap();
}

_Noreturn void ct_start(uint64_t *stack)
{
    Handover handover;
    if (!read_handover(stack, &handover))
        fail();
    ct_identity_set_name(handover.path);
    uint64_t every_signal = UINT64_MAX;
    CT_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, &every_signal, handover.program ? NULL : &handover.mask,
               sizeof every_signal);
    CT_SYSCALL(SYS_fcntl, handover.shared_file, F_SETFD, FD_CLOEXEC);
    CtContext *context = set_up(handover.shared_file);
    if (context)
        context->mask = handover.mask;
    bool can_load = context && handover.program && ct_journal_current()->header->cache_start;
    uint64_t entry = can_load ? load(stack, &handover) : 0;
    if (!entry) {
        *handover.variable = NULL;
        (handover.program ? run_natively : launch)(context, stack, &handover);
        fail();
    }

    ct_signals_reset(context->process);
    context->machine.registers[CT_RSP] = (uint64_t)stack;
    context->machine.flags = INITIAL_FLAGS;
    context->machine.pc = entry;
    context->exit = CT_EXIT_DETOUR;
    ct_gate_dispatch();
}
