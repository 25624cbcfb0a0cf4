#include "exact/runtime/control/tiers.h"

#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/cache.h"
#include "exact/runtime/control/edges.h"
#include "exact/runtime/plan/heat.h"
#include "exact/runtime/x86_64/translate.h"

#define VSYSCALL_PAGE 0xffffffffff600000

enum {
    CANDIDATE_LIMIT = 1024, /* the rest wait for the next interval */
};

/* In the order in which they were translated, which puts a caller or a loop's head before what it leads to.
 */
static uint32_t candidates[CANDIDATE_LIMIT];
static size_t candidate_count;

static bool add_fragment(uint64_t address, bool with_pad, CtTranslationFailure *failure)
{
    static CtFragment fragment;
    CtProgramMapping *mapping = ct_code_mapping_at(address);
    if (!mapping) {
        *failure =
            (CtTranslationFailure){CT_PAGE_START(address) != VSYSCALL_PAGE, address, CT_OBSTACLE_VSYSCALL};
        return false;
    }
    ct_fragment_read(mapping, address, &fragment);
    if (fragment.count > 0)
        return ct_translate_fragment(&fragment, with_pad);
    CtShapeKind why = fragment.steps[0].shape.kind;
    CtObstacle obstacle = why == CT_SHAPE_32_BIT ? CT_OBSTACLE_32_BIT_CODE : CT_OBSTACLE_INSTRUCTION;
    *failure = (CtTranslationFailure){why == CT_SHAPE_TRUNCATED, mapping->end, obstacle};
    return false;
}

static void add_fragment_if_missing(uint64_t address)
{
    CtTranslationFailure ignored;
    if (!ct_entry_find(address, CT_ENTRY_BLOCK))
        add_fragment(address, false, &ignored);
}

/* If it fails, the code goes on in its fragments. */
static void promote(uint64_t address)
{
    static CtRegion region;
    bool is_eager = ct_control()->hot_threshold == 0;
    if (ct_entry_find(address, CT_ENTRY_HOT) ||
        !ct_region_grow(address, is_eager ? add_fragment_if_missing : NULL, &region))
        return;
    ct_region_prove_returns(&region);
    ct_region_unroll_loops(&region);
    ct_region_lay_out(&region);
    for (CtRegionNode *node = region.nodes; node < region.nodes + region.node_count; node++) {
        if (ct_node_last(node)->was_indirect)
            add_fragment_if_missing(ct_node_last(node)->target);
        ct_edges_report(node, &region.dependencies);
    }
    ct_region_list_calls(&region);
    ct_region_place_counters(&region);
    ct_translate_region(&region);
}

CtCacheEntry *ct_tiers_find_entry(uint64_t address, bool is_indirect, CtTranslationFailure *failure)
{
    *failure = (CtTranslationFailure){.obstacle = CT_OBSTACLE_FULL};
    CtCacheEntry *pad = is_indirect ? ct_entry_find(address, CT_ENTRY_PAD) : NULL;
    if (!pad && !ct_entry_find_best(address) && !add_fragment(address, is_indirect, failure))
        return NULL;
    if (ct_control()->hot_threshold == 0)
        promote(address);
    if (!is_indirect)
        return ct_entry_find_best(address);
    if (!ct_entry_find(address, CT_ENTRY_PAD))
        ct_translate_pad(ct_entry_find_best(address));
    return ct_entry_find(address, CT_ENTRY_PAD);
}

static bool is_hot(uint32_t block)
{
    return ct_heat_of(block)->count >= ct_heat_threshold();
}

void ct_tiers_add_count(uint32_t counter, int64_t count)
{
    if (ct_cache_counters()[counter].kind != CT_COUNTS_BLOCK || !ct_heat_add(counter, count))
        return;
    if (is_hot(counter) && candidate_count < CANDIDATE_LIMIT)
        candidates[candidate_count++] = counter;
}

void ct_tiers_promote(void)
{
    for (size_t i = 0; i < candidate_count; i++) {
        if (!is_hot(candidates[i]))
            continue;
        promote(ct_cache_block_position(candidates[i]).address);
        ct_heat_of(candidates[i])->count = 0;
    }
    candidate_count = 0;
}
