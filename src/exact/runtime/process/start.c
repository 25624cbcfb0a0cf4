/* The runtime is an executable of its own, which loads the program beside itself. That needs no ptrace, so
 * nothing ever waits for the recorder. It is linked without relocations, as there is nobody to apply them. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "exact/runtime/base/journal.h"
#include "exact/runtime/base/memory.h"
#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/cache.h"
#include "exact/runtime/cache/mappings.h"
#include "exact/runtime/control/signal_actions.h"
#include "exact/runtime/process/data_claims.h"
#include "exact/runtime/process/exec.h"
#include "exact/runtime/process/executable.h"
#include "exact/runtime/process/identity.h"
#include "exact/runtime/process/image.h"
#include "exact/runtime/process/syscalls.h"
#include "exact/runtime/process/threads.h"
#include "exact/runtime/simulation/simulation.h"

enum {
    INITIAL_FLAGS = 0x202,
};

typedef struct {
    CtHandover handover;
    char **variable; /* that held it */
    const char *path;
} Start;

static bool read_handover(uint64_t *stack, Start *start)
{
    start->variable = (char **)ct_stack_auxiliary(stack) - 2;
    const char *text = *start->variable ? ct_after_prefix(*start->variable, CT_HANDOVER_PREFIX) : NULL;
    if (!text)
        return false;
    for (size_t i = 0; i < sizeof start->handover / sizeof(uint64_t); i++)
        ((uint64_t *)&start->handover)[i] = ct_read_hex(&text);
    start->path = text;
    return true;
}

static CtContext *set_up(const CtHandover *handover)
{
    CtSpaceHeader header = {.runtime_start = (uint64_t)ct_runtime_start,
                            .runtime_end = (uint64_t)ct_runtime_code_end,
                            .program_calls = (uint64_t)ct_gate_syscall};
    ct_memory_init();
    ct_image_init(handover);
    if (!ct_pool_open(handover) || !ct_mappings_init())
        return NULL;
    if (handover->program && ct_simulation_init() && ct_cache_init())
        ct_cache_describe(&header);
    CtJournal journal;
    if (!ct_journal_create(&header, &journal))
        return NULL;
    ct_journal_adopt(&journal);
    CtContext *context = ct_thread_first();
    if (!context || !ct_context_header(context)->memory.extents[0].unit)
        return NULL;
    context->mask = handover->mask;
    return context;
}

static void find_kernel_code(uint64_t *stack, const CtElf *program)
{
    const Elf64_Ehdr *vdso =
        (void *)ct_auxiliary_find(ct_stack_auxiliary(stack), AT_SYSINFO_EHDR)->a_un.a_val;
    if (vdso)
        ct_mappings_map_vdso((uint64_t)vdso,
                             CT_ALIGN(vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr), CT_PAGE));
    const Elf64_Phdr *segment = ct_elf_segment(program, PT_GNU_STACK);
    uint64_t page = CT_PAGE_START((uint64_t)stack);
    int protection = PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN;
    if (segment && (segment->p_flags & PF_X) && CT_SYSCALL(SYS_mprotect, page, CT_PAGE, protection) == 0)
        ct_mappings_protect(page, CT_PAGE, protection);
}

static bool load_interpreter(const char *path, CtLoaded *loaded)
{
    CtElf elf;
    int descriptor = (int)CT_SYSCALL(SYS_open, path, O_RDONLY | O_CLOEXEC);
    bool is_loaded = ct_elf_read(descriptor, &elf) && ct_elf_load(descriptor, &elf, loaded);
    if (is_loaded)
        ct_claim_loaded(descriptor, &elf, loaded);
    CT_SYSCALL(SYS_close, descriptor);
    return is_loaded;
}

/* Gives the address of the first instruction, or 0. */
static uint64_t load(CtContext *context, uint64_t *stack, const Start *start)
{
    int descriptor = (int)start->handover.program;
    CtElf elf;
    CtLoaded program;
    CtLoaded interpreter = {0};
    char interpreter_path[CT_PATH_SIZE];
    if (!ct_elf_read(descriptor, &elf) || !ct_elf_interpreter(descriptor, &elf, interpreter_path) ||
        !ct_elf_load(descriptor, &elf, &program))
        return 0;
    find_kernel_code(stack, &elf);
    ct_claim_loaded(descriptor, &elf, &program);
    ct_claim_stack((uint64_t)stack);
    if ((interpreter_path[0] && !load_interpreter(interpreter_path, &interpreter)) || !ct_cache_init_table())
        return 0;
    struct prctl_mm_map layout = ct_identity_assume(stack, start->path, &program, &interpreter);
    ct_context_header(context)->helper = ct_executable_adopt(descriptor, &elf, &program, &layout);
    CT_SYSCALL(SYS_close, descriptor);
    return interpreter_path[0] ? interpreter.entry : program.entry;
}

/* The command is not started if it cannot be counted. Gives the errno to report. */
static int refuse(CtObstacle obstacle)
{
    if (ct_control())
        ct_control()->refusal = obstacle;
    return ECANCELED;
}

/* Gives the errno. Whether a file of an unknown format can run at all is for the kernel to say. */
static int execute_command(CtContext *context, const CtExec *exec)
{
    const CtThreadHeader *header = ct_context_header(context);
    ct_thread_set_state(context, CT_THREAD_RUNNING);
    ct_exec(context, exec);
    if (header->state == CT_THREAD_LEAVING && header->obstacle != CT_OBSTACLE_FORMAT &&
        header->obstacle != CT_OBSTACLE_ARCHITECTURE)
        return refuse(header->obstacle);
    CT_SYSCALL(SYS_fcntl, exec->report, F_SETFD, FD_CLOEXEC);
    int error = (int)-ct_exec_natively(exec, context->mask);
    CT_SYSCALL(SYS_fcntl, exec->report, F_SETFD, 0);
    return error;
}

/* Does as execvp would, for the recorder's own child. Gives the errno. */
static int launch(CtContext *context, uint64_t *stack, const Start *start)
{
    CtExec exec = {AT_FDCWD, (uint64_t)start->path, (uint64_t)(stack + 1),
                   (uint64_t)ct_stack_environment(stack), .report = (int)start->handover.report};
    int error = execute_command(context, &exec);
    if (error != ENOEXEC || ct_context_header(context)->obstacle != CT_OBSTACLE_FORMAT)
        return error;
    stack[1] = exec.path;
    stack[0] = exec.path = (uint64_t) "/bin/sh";
    exec.arguments = (uint64_t)stack;
    return execute_command(context, &exec);
}

/* For a later program that turned out not to fit beside the runtime. The job matters more than its counts. */
static void run_natively(CtContext *context, uint64_t *stack, const Start *start)
{
    CtExec exec = {(int)start->handover.program, (uint64_t) "", (uint64_t)(stack + 1),
                   (uint64_t)ct_stack_environment(stack), AT_EMPTY_PATH};
    if (context)
        ct_exec_excuse(context, start->path, CT_OBSTACLE_LOADING);
    else if (ct_control())
        ct_control()->has_lost = true;
    CT_SYSCALL(SYS_fcntl, exec.directory, F_SETFD, FD_CLOEXEC);
    ct_exec_natively(&exec, start->handover.mask);
}

static _Noreturn void fail(void)
{
    CT_SYSCALL(SYS_exit_group, CT_EXIT_FAILURE);
    __builtin_trap();
}

static _Noreturn void start_without_loading(CtContext *context, uint64_t *stack, const Start *start)
{
    *start->variable = NULL;
    if (!start->handover.report) {
        run_natively(context, stack, start);
        fail();
    }
    int error =
        context && !start->handover.program ? launch(context, stack, start) : refuse(CT_OBSTACLE_LOADING);
    CT_SYSCALL(SYS_write, start->handover.report, &error, sizeof error);
    fail();
}

_Noreturn void ct_start(uint64_t *stack)
{
    Start start;
    CtHandover *handover = &start.handover;
    if (!read_handover(stack, &start))
        fail();
    ct_identity_set_name(start.path);
    uint64_t every_signal = UINT64_MAX;
    CT_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, &every_signal, handover->program ? NULL : &handover->mask,
               sizeof every_signal);
    CtContext *context = set_up(handover);
    uint64_t entry = context && ct_journal_space()->cache_start ? load(context, stack, &start) : 0;
    if (!entry)
        start_without_loading(context, stack, &start);
    if (handover->report)
        CT_SYSCALL(SYS_close, handover->report);

    ct_syscalls_init();
    ct_signals_reset(context->process);
    context->machine.registers[CT_RSP] = (uint64_t)stack;
    context->machine.flags = INITIAL_FLAGS;
    context->machine.pc = entry;
    context->exit = CT_EXIT_DETOUR;
    ct_gate_dispatch();
}
