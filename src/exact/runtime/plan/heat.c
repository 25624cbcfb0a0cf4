#include "exact/runtime/plan/heat.h"

#include "exact/runtime/cache/cache.h"

enum {
    HIGHEST_COUNT = 1 << 30,
    /* A wrong guess costs about seven times what a right one saves. */
    MISS_SHARE = 10,
};

static CtArena arena;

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
