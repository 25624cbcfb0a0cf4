/* A child's slots are announced before it exists, so the recorder knows that it still needs the parent's
 * journal. */
#include "exact/runtime/process/threads.h"

#include <asm/prctl.h>
#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "exact/runtime/base/contexts.h"
#include "exact/runtime/base/journal.h"
#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/cache.h"
#include "exact/runtime/cache/mappings.h"
#include "exact/runtime/control/intervals.h"
#include "exact/runtime/control/markers.h"
#include "exact/runtime/control/paths.h"
#include "exact/runtime/control/resume.h"
#include "exact/runtime/control/signal_actions.h"
#include "exact/runtime/process/locking.h"
#include "exact/runtime/simulation/simulation.h"

static CtProcessState process;
static CtJournal forked_journal; /* from just before a fork until just after */

static void introduce(CtContext *context, bool is_process)
{
    CtThreadHeader *header = ct_context_header(context);
    CT_SYSCALL(SYS_arch_prctl, ARCH_SET_GS, context);
    CT_SYSCALL(SYS_prctl, PR_GET_NAME, header->name);
    if (is_process) {
        struct stat status = {0};
        CT_SYSCALL(SYS_stat, "/proc/self/ns/pid", &status);
        header->pid_namespace = status.st_ino;
    }
    ct_interval_open(context);
    ct_simulation_start(context);
    header->started = ct_now();
    header->pid = CT_SYSCALL(SYS_getpid);
    __atomic_store_n(&header->tid, CT_SYSCALL(SYS_gettid), __ATOMIC_RELEASE);
}

CtContext *ct_thread_first(void)
{
    CtContext *context = ct_context_announce(ct_journal_space()->slot.number, 0);
    if (!context)
        return NULL;
    context->process = &process;
    ct_signals_adopt(&process);
    ct_paths_start(context, NULL);
    ct_markers_start(context, false);
    introduce(context, true);
    return context;
}

static uint64_t clone_flags(const CtMachine *machine)
{
    uint64_t flags = 0;
    switch (machine->registers[CT_RAX] & UINT32_MAX) {
    case SYS_vfork:
        return CLONE_VM | CLONE_VFORK;
    case SYS_clone:
        return machine->registers[CT_RDI] & UINT32_MAX;
    case SYS_clone3:
        ct_read_program(&flags, machine->registers[CT_RDI], sizeof flags);
        return flags;
    default:
        return 0;
    }
}

static bool fork_journal(void)
{
    CtSpaceHeader header = *ct_journal_space();
    header.parent = header.slot.number;
    header.first_module = ct_mappings_module_count();
    ct_cache_describe(&header);
    return ct_journal_create(&header, &forked_journal);
}

_Noreturn void ct_thread_begin(CtContext *context)
{
    uint64_t flags = context->clone_flags;
    if (!(flags & CLONE_VM)) {
        process = *context->process;
        context->process = &process;
        ct_contexts_keep_only(context);
        ct_journal_adopt(&forked_journal);
        ct_stop_locking_memory();
        ct_unlock();
    }
    introduce(context, !(flags & CLONE_THREAD));
    if (flags & CLONE_CLEAR_SIGHAND)
        ct_signals_reset(context->process);
    CtMachine *machine = &context->machine;
    machine->registers[CT_RAX] = 0;
    machine->registers[CT_RCX] = machine->pc;
    machine->registers[CT_R11] = machine->flags;
    ct_continue(context, machine->pc);
}

static CtContext *prepare_child(CtContext *parent, uint64_t flags)
{
    if (!(flags & CLONE_VM) && !fork_journal())
        return NULL;
    uint32_t space = (flags & CLONE_VM ? ct_journal_space() : &forked_journal.space)->slot.number;
    CtContext *child = ct_context_announce(space, ct_context_header(parent)->pid_namespace);
    if (!child)
        return NULL;
    child->machine = parent->machine;
    child->mask = parent->mask;
    child->gs_base = parent->gs_base;
    child->clone_flags = flags;
    child->binding = (CtLazyBinding){0};
    ct_paths_start(child, flags & CLONE_THREAD ? NULL : parent);
    ct_markers_start(child, !(flags & CLONE_THREAD));
    child->process = parent->process;
    if ((flags & CLONE_VM) && !(flags & CLONE_SIGHAND)) {
        child->own_process = *parent->process;
        child->process = &child->own_process;
    }
    return child;
}

/* For a child that was never made, has an address space of its own, or has left this one. */
static void take_back(CtContext *child, uint64_t flags, long result)
{
    if (ct_failed(result))
        ct_context_header(child)->state = CT_THREAD_ENDED;
    if (ct_failed(result) || (flags & CLONE_VM))
        ct_context_release_slot(child);
    else
        ct_context_unmap_slot(child);
    if (child->exec_vectors)
        CT_SYSCALL(SYS_munmap, child->exec_vectors, child->exec_vectors_size);
    child->exec_vectors = NULL;
    ct_contexts_add_spare();
    __atomic_store_n(&child->in_use, false, __ATOMIC_RELEASE);
}

/* A fork keeps the lock, so that the child's copy of the runtime is not half way through anything. */
long ct_thread_clone(CtContext *context)
{
    uint64_t flags = clone_flags(&context->machine);
    ct_lock();
    CtContext *child = prepare_child(context, flags);
    if (flags & CLONE_VM)
        ct_unlock();
    long result = child ? ct_gate_clone(child) : -ENOMEM;
    if (flags & CLONE_VM)
        ct_lock();
    if (child && (ct_failed(result) || !(flags & CLONE_VM) || (flags & CLONE_VFORK)))
        take_back(child, flags, result);
    if (!(flags & CLONE_VM))
        ct_journal_unmap(&forked_journal);
    ct_unlock();
    return result;
}

/* In another pid namespace the recorder could not see the death, and would hold the memory to the end. */
void ct_thread_end_process(CtContext *context)
{
    ct_thread_set_state(context, CT_THREAD_ENDING);
    ct_lock();
    ct_context_release_slot(context);
    ct_unlock();
}

_Noreturn void ct_thread_exit(CtContext *context)
{
    /* The parent of a vfork frees the context itself. */
    uint32_t unused;
    ct_thread_set_state(context, CT_THREAD_ENDED);
    ct_lock();
    ct_context_release_slot(context);
    ct_unlock();
    if (!(context->clone_flags & CLONE_VFORK))
        ct_contexts_add_spare();
    ct_gate_exit(context->clone_flags & CLONE_VFORK ? &unused : &context->in_use,
                 (long)context->machine.registers[CT_RDI]);
}
