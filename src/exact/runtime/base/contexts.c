#include "exact/runtime/base/contexts.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "exact/runtime/base/memory.h"
#include "exact/runtime/base/pool.h"

enum {
    PRIVATE_SIZE = CT_CONTEXT_HEADER - CT_CONTEXT_MARKS,
    FIRST_SLOT_SIZE = 128 << 10,
};

static CtContext *contexts;
static unsigned spare_contexts; /* without it, each new thread would look at all others */
static unsigned next_place;
static size_t slot_size = FIRST_SLOT_SIZE; /* that every thread has at least */

void ct_contexts_add_spare(void)
{
    __atomic_add_fetch(&spare_contexts, 1, __ATOMIC_RELAXED);
}

/* Of the shadow stack and the simulation's memory, which follows it, the stretch that is needed. */
static size_t find_optional(CtContext *context, void **start)
{
    const CtControl *control = ct_control();
    *start = control->samples_paths ? (void *)ct_context_shadow(context) : ct_context_simulation(context);
    return (control->samples_paths ? sizeof(CtShadowStack) : 0) +
           (control->caches.is_on ? CT_SIMULATION_SIZE : 0);
}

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
    CtContext *context = (CtContext *)(memory - CT_CONTEXT_MARKS);
    void *optional;
    size_t size = find_optional(context, &optional);
    if (size && ct_map_private(optional, size, PROT_READ | PROT_WRITE) != 0) {
        CT_SYSCALL(SYS_munmap, memory, PRIVATE_SIZE);
        return NULL;
    }
    context->self = context;
    context->next = contexts;
    contexts = context;
    return context;
}

void ct_context_unmap_slot(CtContext *context)
{
    CT_SYSCALL(SYS_munmap, ct_context_header(context), context->slot_size);
    CT_SYSCALL(SYS_munmap, ct_context_log(context), context->log_size);
    context->slot_size = context->log_size = 0;
}

void ct_context_release_slot(CtContext *context)
{
    if (context->slot_size)
        __atomic_store_n(&ct_context_header(context)->is_released, true, __ATOMIC_RELEASE);
    ct_context_unmap_slot(context);
}

CtContext *ct_context_announce(uint32_t space, uint64_t pid_namespace)
{
    CtContext *context = free_context();
    if (!context)
        return NULL;
    CtThreadHeader *header = ct_context_header(context);
    CtExtents memory = {0};
    if (!ct_pool_extend(&memory, header, &context->slot_size, slot_size, CT_NEED_ESSENTIAL)) {
        ct_context_unmap_slot(context);
        ct_contexts_add_spare();
        return NULL;
    }
    context->in_use = true;
    header->memory = memory;
    header->space = space;
    header->pid_namespace = pid_namespace;
    context->slot = ct_pool_announce(&header->slot, CT_SLOT_THREAD, memory.extents[0]);
    return context;
}

bool ct_contexts_make_room(uint32_t counters)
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

void ct_contexts_keep_only(CtContext *survivor)
{
    for (CtContext *context = contexts, *next; context; context = next) {
        next = context->next;
        if (context != survivor) {
            ct_context_unmap_slot(context);
            void *optional;
            size_t size = find_optional(context, &optional);
            if (size)
                CT_SYSCALL(SYS_munmap, optional, size);
            if (context->markers.at_cut.size)
                CT_SYSCALL(SYS_munmap, context->markers.at_cut.start, context->markers.at_cut.size);
            CT_SYSCALL(SYS_munmap, ct_context_marks(context), PRIVATE_SIZE);
        }
    }
    survivor->next = NULL;
    contexts = survivor;
    spare_contexts = next_place = 0;
}

CtContext *ct_contexts_first(void)
{
    return contexts;
}

void ct_thread_set_state(CtContext *context, CtThreadState state)
{
    CtThreadHeader *header = ct_context_header(context);
    CT_SYSCALL(SYS_prctl, PR_GET_NAME, header->name);
    header->ended = state == CT_THREAD_RUNNING ? 0 : ct_now();
    __atomic_store_n(&header->state, state, __ATOMIC_RELEASE);
}
