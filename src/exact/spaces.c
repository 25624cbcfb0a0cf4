#include "exact/spaces.h"

static void free_space(void *data)
{
    CtCountedSpace *space = data;
    ct_translated_code_unref(space->code);
    g_ptr_array_unref(space->left);
    g_free(space);
}

void ct_spaces_init(CtTargetSpaces *spaces, const CtTranslatedCodeServices *services)
{
    *spaces = (CtTargetSpaces){services, g_hash_table_new_full(NULL, NULL, NULL, free_space)};
}

void ct_spaces_clear(CtTargetSpaces *spaces)
{
    g_hash_table_unref(spaces->by_slot);
}

static CtCountedSpace *find(const CtTargetSpaces *spaces, uint32_t slot)
{
    return g_hash_table_lookup(spaces->by_slot, GUINT_TO_POINTER(slot));
}

void ct_spaces_add(CtTargetSpaces *spaces, CtExtent journal)
{
    CtSpaceHeader header = *(const CtSpaceHeader *)ct_shared_memory_at(spaces->services->memory, journal);
    if (find(spaces, header.slot.number))
        return;
    const CtCountedSpace *parent = find(spaces, header.parent);
    CtCountedSpace *space = g_new(CtCountedSpace, 1);
    *space = (CtCountedSpace){
        .slot = header.slot.number,
        .code = ct_translated_code_new(spaces->services, journal, &header, parent ? parent->code : NULL),
        .left = g_ptr_array_new(),
        .awaits_exec = !header.parent};
    g_hash_table_insert(spaces->by_slot, GUINT_TO_POINTER(space->slot), space);
}

CtCountedSpace *ct_spaces_enter(CtTargetSpaces *spaces, uint32_t slot)
{
    CtCountedSpace *space = find(spaces, slot);
    if (space)
        space->threads++;
    return space;
}

/* Until the runtime has released a slot, any thread of its address space may add to it. */
void ct_spaces_leave(CtTargetSpaces *spaces, CtCountedSpace *space, CtThreadHeader *thread)
{
    space->threads--;
    g_ptr_array_add(space->left, thread);
    for (guint i = space->left->len; i--;) {
        const CtThreadHeader *left = space->left->pdata[i];
        if (space->threads > 0 && !__atomic_load_n(&left->is_released, __ATOMIC_ACQUIRE))
            continue;
        ct_shared_memory_give_back_range(spaces->services->memory, &left->log.memory);
        ct_shared_memory_give_back_range(spaces->services->memory, &left->memory);
        g_ptr_array_remove_index_fast(space->left, i);
    }
    if (space->threads == 0) {
        ct_translated_code_end(space->code);
        g_hash_table_remove(spaces->by_slot, GUINT_TO_POINTER(space->slot));
    }
}
