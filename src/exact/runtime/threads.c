/* A thread's memory is its runtime stack, then its context, then its counters and its log. A child's slots
 * are announced before it exists, so the recorder knows that it still needs the parent's journal. */
#include "exact/runtime/threads.h"

#include <asm/prctl.h>
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "exact/runtime/cache.h"
#include "exact/runtime/dispatch.h"
#include "exact/runtime/intervals.h"
#include "exact/runtime/journal.h"
#include "exact/runtime/locking.h"
#include "exact/runtime/mappings.h"
#include "exact/runtime/memory.h"
#include "exact/runtime/pool.h"
#include "exact/runtime/signals.h"

enum {
    STACK_SIZE = 64 << 10,
    PRIVATE_SIZE = STACK_SIZE + CT_CONTEXT_HEADER,
    FIRST_SLOT_SIZE = 128 << 10,
};

static CtContext *contexts;
static unsigned
    spare_contexts; /* free or about to be; without it, each new thread would look at all others */
static unsigned next_place;
static size_t slot_size; /* that every thread has at least */
static CtProcessState process;
static CtJournal forked_journal; /* from just before a fork until just after */

static CtContext *free_context(void)
{
    bool has_spare = __atomic_load_n(&spare_contexts, __ATOMIC_RELAXED) > 0;
    for (CtContext *context = contexts; has_spare && context; context = context->next) {
        if (!__atomic_load_n(&context->in_use, __ATOMIC_ACQUIRE)) {
            __atomic_sub_fetch(&spare_contexts, 1, __ATOMIC_RELAXED);
            return context;
        }
    }
    char *memory;
    long result;
    do {
        memory = ct_thread_place(next_place);
        result = ct_map_private(memory, PRIVATE_SIZE, PROT_READ | PROT_WRITE);
        next_place += result == 0 || result == -EEXIST;
    } while (result == -EEXIST);
    if (result != 0)
        return NULL;
    CtContext *context = (CtContext *)(memory + STACK_SIZE);
    context->self = context;
    context->next = contexts;
    contexts = context;
    return context;
}

static void unmap_slot(CtContext *context)
{
    CT_SYSCALL(SYS_munmap, ct_context_header(context), context->slot_size);
    CT_SYSCALL(SYS_munmap, ct_context_log(context), context->log_size);
    context->slot_size = context->log_size = 0;
}

/* The recorder may give the memory to another thread from then on. */
static void release_slot(CtContext *context)
{
    if (context->slot_size)
        __atomic_store_n(&ct_context_header(context)->is_released, true, __ATOMIC_RELEASE);
    unmap_slot(context);
}

static CtContext *announce(uint32_t space, uint64_t pid_namespace)
{
    CtContext *context = free_context();
    if (!context)
        return NULL;
    CtThreadHeader *header = ct_context_header(context);
    CtExtents memory = {0};
    if (!ct_pool_extend(&memory, header, &context->slot_size, slot_size, CT_NEED_ESSENTIAL)) {
        unmap_slot(context);
        __atomic_add_fetch(&spare_contexts, 1, __ATOMIC_RELAXED);
        return NULL;
    }
    context->in_use = true;
    ct_interval_open(context);
    header->memory = memory;
    header->space = space;
    header->pid_namespace = pid_namespace;
    context->slot = ct_pool_announce(&header->slot, CT_SLOT_THREAD, memory.extents[0]);
    return context;
}

bool ct_threads_make_room(uint32_t counters)
{
    size_t wanted = CT_SLOT_HEADER_SIZE + counters * sizeof(uint64_t);
    if (wanted <= slot_size)
        return true;
    size_t larger = slot_size + CT_MIN(slot_size, CT_LARGEST_EXTENT);
    for (CtContext *context = contexts; context; context = context->next) {
        CtThreadHeader *header = ct_context_header(context);
        if (context->slot_size &&
            !ct_pool_extend(&header->memory, header, &context->slot_size, larger, CT_NEED_ESSENTIAL))
            return false;
    }
    slot_size = larger;
    return true;
}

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
    header->started = ct_now();
    header->pid = CT_SYSCALL(SYS_getpid);
    __atomic_store_n(&header->tid, CT_SYSCALL(SYS_gettid), __ATOMIC_RELEASE);
}

CtContext *ct_thread_first(void)
{
    slot_size = FIRST_SLOT_SIZE;
    CtContext *context = announce(ct_journal_space()->slot.number, 0);
    if (!context)
        return NULL;
    context->process = &process;
    ct_signals_adopt(&process);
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

static void forget_other_threads(CtContext *survivor)
{
    for (CtContext *context = contexts, *next; context; context = next) {
        next = context->next;
        if (context != survivor) {
            unmap_slot(context);
            CT_SYSCALL(SYS_munmap, (char *)context - STACK_SIZE, PRIVATE_SIZE);
        }
    }
    survivor->next = NULL;
    contexts = survivor;
    spare_contexts = next_place = 0;
}

_Noreturn void ct_thread_begin(CtContext *context)
{
    uint64_t flags = context->clone_flags;
    if (!(flags & CLONE_VM)) {
        process = *context->process;
        context->process = &process;
        forget_other_threads(context);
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
    CtContext *child = announce(space, ct_context_header(parent)->pid_namespace);
    if (!child)
        return NULL;
    child->machine = parent->machine;
    child->mask = parent->mask;
    child->gs_base = parent->gs_base;
    child->clone_flags = flags;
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
        release_slot(child);
    else
        unmap_slot(child);
    if (child->exec_vectors)
        CT_SYSCALL(SYS_munmap, child->exec_vectors, child->exec_vectors_size);
    child->exec_vectors = NULL;
    __atomic_add_fetch(&spare_contexts, 1, __ATOMIC_RELAXED);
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

void ct_thread_set_state(CtContext *context, CtThreadState state)
{
    CtThreadHeader *header = ct_context_header(context);
    CT_SYSCALL(SYS_prctl, PR_GET_NAME, header->name);
    header->ended = state == CT_THREAD_RUNNING ? 0 : ct_now();
    __atomic_store_n(&header->state, state, __ATOMIC_RELEASE);
}

/* In another pid namespace the recorder could not see the death, and would hold the memory to the end. */
void ct_thread_end_process(CtContext *context)
{
    ct_thread_set_state(context, CT_THREAD_ENDING);
    ct_lock();
    release_slot(context);
    ct_unlock();
}

_Noreturn void ct_thread_exit(CtContext *context)
{
    /* The parent of a vfork frees the context itself. */
    uint32_t unused;
    ct_thread_set_state(context, CT_THREAD_ENDED);
    ct_lock();
    release_slot(context);
    ct_unlock();
    if (!(context->clone_flags & CLONE_VFORK))
        __atomic_add_fetch(&spare_contexts, 1, __ATOMIC_RELAXED);
    ct_gate_exit(context->clone_flags & CLONE_VFORK ? &unused : &context->in_use,
                 (long)context->machine.registers[CT_RDI]);
}
