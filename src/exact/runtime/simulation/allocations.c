#include "exact/runtime/simulation/allocations.h"

#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/allocators.h"
#include "exact/runtime/cache/mappings.h"
#include "exact/runtime/simulation/data_map.h"

enum {
    DEEPEST_WRAPPER = 4096, /* bytes of stack */
    SITE_SLOTS = 1 << 13,
    MOST_PROBES = 8,
};

static CtAllocationSite sites[SITE_SLOTS];

/* A site that finds no slot is numbered again, which the recorder does not mind. */
static CtAllocationSite find_site(uint64_t return_address)
{
    size_t slot = ct_spread(return_address, SITE_SLOTS);
    for (int i = 0;
         i < MOST_PROBES && sites[slot].return_address && sites[slot].return_address != return_address; i++)
        slot = (slot + 1) % SITE_SLOTS;
    if (sites[slot].return_address != return_address) {
        const CtProgramMapping *mapping = ct_code_mapping_at(return_address);
        CtDataOrigin origin = {CT_DATA_HEAP, mapping ? mapping->module : 0, return_address};
        sites[slot] = (CtAllocationSite){return_address, ct_data_add(origin)};
    }
    return sites[slot];
}

static void finish(CtAllocations *allocations, uint64_t result)
{
    if (allocations->result_at &&
        ((int)result != 0 || !ct_read_program(&result, allocations->result_at, sizeof result)))
        return;
    CtAllocationSite *site = &allocations->recent[ct_spread(allocations->return_address, CT_RECENT_CALLERS)];
    if (site->return_address != allocations->return_address) {
        ct_lock();
        *site = find_site(allocations->return_address);
        ct_unlock();
    }
    if (result && (!allocations->maps || ct_data_at(result / CT_LINE_SIZE) == CT_UNKNOWN_DATA))
        ct_data_claim(result, allocations->size, site->data);
}

static uint64_t argument(const CtAllocatorRecord *record, unsigned number, uint64_t otherwise)
{
    return number ? record->values[(number - 1) % 3] : otherwise;
}

void ct_allocations_follow(CtAllocations *allocations, const CtAllocatorRecord *record)
{
    uint64_t stack = record->entry.address;
    if (record->entry.tag.number == CT_NO_ALLOCATOR) {
        if (stack == allocations->stack)
            finish(allocations, record->values[0]);
        if (stack >= allocations->stack)
            allocations->stack = 0;
        return;
    }
    const CtAllocator *allocator = &ct_control()->caches.allocators[record->entry.tag.number - 1];
    if (allocations->stack - stack > DEEPEST_WRAPPER)
        allocations->return_address = record->return_address;
    else if (allocator->maps)
        return;
    allocations->maps = allocator->maps;
    allocations->stack = stack;
    allocations->size = argument(record, allocator->size[0], 0) * argument(record, allocator->size[1], 1);
    allocations->result_at = argument(record, allocator->result, 0);
}
