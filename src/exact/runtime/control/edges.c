/* The first call through a lazily bound PLT stub reaches its function by a jump from the loader, which all
 * stubs share. Neither of its two look-ups is ever connected, so the runtime sees both, and counts the second
 * as the stub's own. */
#include "exact/runtime/control/edges.h"

#include "exact/runtime/cache/mappings.h"
#include "exact/runtime/cache/sites.h"
#include "exact/runtime/control/paths.h"
#include "exact/runtime/x86_64/lookup.h"
#include "exact/runtime/x86_64/translate.h"

static CtCacheEntry *pad_for(unsigned site, const CtCacheEntry *target)
{
    CtCacheEntry *pad = ct_site_find_pad(site, target->address);
    if (pad || !ct_translate_edge(site, target))
        return pad;
    return ct_site_find_pad(site, target->address);
}

static uint32_t counter_of(const CtCacheEntry *pad)
{
    CtPiece piece;
    return ct_cache_locate((uint64_t)ct_cache_code(pad->host), &piece)->first_counter;
}

/* The GOT's slot, if this is a stub's jump to the code that asks the loader; otherwise 0. */
static uint64_t unbound_slot(const CtSite *site, uint64_t target)
{
    CtPosition block = ct_cache_block_position(site->block);
    const CtProgramMapping *mapping = ct_code_mapping_at(target);
    if (!site->is_jump || !mapping || block.address < mapping->start ||
        block.address + block.size > mapping->end)
        return 0;
    return ct_lookup_unbound_slot(&block, target, mapping->end - target);
}

static bool has_bound(const CtLazyBinding *binding, uint64_t target)
{
    uint64_t bound;
    return binding->site != CT_NO_SITE && ct_read_program(&bound, binding->slot, sizeof bound) &&
           bound == target;
}

void ct_edges_count(CtContext *context, const CtCacheEntry *target)
{
    unsigned site = context->site;
    uint64_t slot = unbound_slot(ct_site(site), target->address);
    if (slot) {
        context->binding = (CtLazyBinding){site, slot};
    } else if (ct_site(site)->is_jump && has_bound(&context->binding, target->address)) {
        site = context->binding.site;
        context->binding.site = CT_NO_SITE;
    }
    CtCacheEntry *pad = pad_for(site, target);
    if (!pad)
        return;
    ct_context_add_count(context, counter_of(pad), 1);
    if (!ct_site(site)->is_jump)
        ct_paths_name_call(context, counter_of(pad));
    if (!slot)
        ct_entry_connect(pad, CT_EXIT_MISS);
}

void ct_edges_report(CtRegionNode *node, CtDependencies *dependencies)
{
    CtRegionEdge *edge = &node->edges[CT_EDGE_NEXT];
    unsigned site = edge->exists ? ct_site_of_block(node->block) : CT_NO_SITE;
    if (site == CT_NO_SITE || ct_site(site)->is_switch)
        return;
    const CtCacheEntry *target = ct_entry_find_best(edge->target);
    const CtCacheEntry *pad = target ? pad_for(site, target) : NULL;
    if (!pad)
        return;
    edge->is_reported = true;
    edge->report = counter_of(pad);
    ct_dependencies_add(dependencies, edge->target, edge->target + 1);
}
