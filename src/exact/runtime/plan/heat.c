#include "exact/runtime/plan/heat.h"

#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/cache.h"

enum {
    HIGHEST_COUNT = 1 << 30,
    ASSUMED_COUNT = 1 << 20,
    /* A wrong guess costs about seven times what a right one saves. */
    MISS_SHARE = 10,
    COUNTERS_PER_RISE = 25000,
};

static CtArena arena;

uint64_t ct_heat_threshold(void)
{
    return ct_control()->hot_threshold * (1 + ct_cache_counter_count() / COUNTERS_PER_RISE);
}

bool ct_heat_add(uint32_t block, int64_t count)
{
    if (!arena.start)
        arena = ct_arena_at(CT_PLACE_HEAT);
    if (!ct_arena_grow(&arena, ct_cache_counter_count() * sizeof(CtHeat)))
        return false;
    CtHeat *heat = ct_heat_of(block);
    heat->count = CT_MIN(CT_MAX(heat->count + count, 0), HIGHEST_COUNT);
    return true;
}

CtHeat *ct_heat_of(uint32_t block)
{
    static CtHeat none;
    if (block < arena.size / sizeof(CtHeat))
        return (CtHeat *)arena.start + block;
    none = (CtHeat){0};
    return &none;
}

uint64_t ct_heat_usual_target(uint32_t block)
{
    const uint64_t *history = ct_cache_history(block);
    /* Boyer and Moore's vote leaves the majority, if there is one. */
    uint64_t leader = 0;
    for (unsigned i = 0, lead = 0; i < CT_HISTORY_LENGTH; i++) {
        if (lead == 0)
            leader = history[i];
        lead += history[i] == leader ? 1 : -1;
    }
    unsigned misses = 0;
    for (unsigned i = 0; i < CT_HISTORY_LENGTH; i++)
        misses += history[i] != leader;
    return misses * MISS_SHARE <= CT_HISTORY_LENGTH ? leader : 0;
}

CtBlockHeat ct_heat_at(uint64_t address, CtDiscover *discover)
{
    if (discover)
        discover(address);
    CtBlockHeat found = {CT_NO_BLOCK};
    uint32_t hottest = 0;
    const CtCacheEntry *entry = ct_entry_find(address, CT_ENTRY_BLOCK);
    for (; entry; entry = ct_entry_find_older(entry)) {
        if (ct_cache_counters()[entry->block].kind != CT_COUNTS_BLOCK)
            continue;
        const CtHeat *heat = ct_heat_of(entry->block);
        uint32_t rank = heat->count + heat->was_promoted;
        if (rank >= hottest) {
            hottest = rank;
            found.number = entry->block;
        }
        found.count += discover ? ASSUMED_COUNT : heat->count;
        found.is_jumped_to |= entry->chain != 0;
        found.was_promoted |= heat->was_promoted;
    }
    return found;
}

unsigned ct_heat_guess_taken(CtBlockHeat block, const CtDecoded *branch, CtDiscover *discover)
{
    if (ct_heat_of(block.number)->was_promoted)
        return ct_heat_of(block.number)->taken;
    CtBlockHeat taken = ct_heat_at(branch->target, discover);
    CtBlockHeat next = ct_heat_at(ct_step_end(branch), discover);
    uint64_t to_taken = CT_MIN(taken.count, block.count);
    uint64_t to_next = CT_MIN(next.count, block.count);
    if (!next.is_jumped_to && !next.was_promoted && !discover)
        to_taken = block.count - to_next;
    /* A promoted block's count lacks what ran in regions, and the hotter one's may have come from elsewhere.
     */
    bool is_short = to_taken + to_next < block.count;
    if (is_short ? taken.was_promoted && !next.was_promoted : to_taken > to_next)
        to_taken = block.count - to_next;
    else if (is_short ? next.was_promoted && !taken.was_promoted : to_next > to_taken)
        to_next = block.count - to_taken;
    else if (is_short && taken.was_promoted)
        return CT_CERTAIN / 2;
    return to_taken + to_next ? to_taken * CT_CERTAIN / (to_taken + to_next) : CT_CERTAIN / 2;
}
