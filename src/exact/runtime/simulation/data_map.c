/* A radix tree over lines, in which a slot holds either the answer for all its lines or a node that divides
 * them. Nodes are never freed, so nothing needs a lock. Once they have run out, a claim takes whole slots. */
#include "exact/runtime/simulation/data_map.h"

#include <sys/mman.h>

#include "exact/runtime/base/memory.h"

#define IS_NODE (1U << 31)

enum {
    NODE_BITS = 6,
    NODE_SLOTS = 1 << NODE_BITS,
    ROOT_SHIFT = 4 * NODE_BITS,
    ROOT_SLOTS = 1 << (47 - CT_LINE_BITS - ROOT_SHIFT),
    NODE_LIMIT = 1 << 17, /* 32 MB, which tell apart the small blocks in 500 MB of heap */
    PAGE_NODE_LIMIT = NODE_LIMIT - NODE_LIMIT / 16,
};

static struct {
    uint32_t root[ROOT_SLOTS];
    uint32_t nodes[NODE_LIMIT][NODE_SLOTS];
} * tree;
static uint32_t node_count;
static CtArena origins;
static uint32_t origin_count;

bool ct_data_map_init(void)
{
    tree = ct_place(CT_PLACE_DATA_MAP);
    origins = ct_arena_at(CT_PLACE_DATA_ORIGINS);
    ct_data_add((CtDataOrigin){CT_DATA_UNKNOWN});
    return ct_data_add((CtDataOrigin){CT_DATA_STACK}) == CT_STACK_DATA &&
           ct_map_private(tree, sizeof *tree, PROT_READ | PROT_WRITE) == 0;
}

uint32_t ct_data_add(CtDataOrigin origin)
{
    if (!ct_arena_grow(&origins, (origin_count + 1) * sizeof origin))
        return CT_UNKNOWN_DATA;
    ((CtDataOrigin *)origins.start)[origin_count] = origin;
    return origin_count++;
}

CtDataOrigin ct_data_origin(uint32_t data)
{
    return ((const CtDataOrigin *)origins.start)[data];
}

/* Gives what the slot holds afterwards. */
static uint32_t divide(uint32_t *slot, uint32_t held, unsigned shift)
{
    if (__atomic_load_n(&node_count, __ATOMIC_RELAXED) >= (shift == NODE_BITS ? PAGE_NODE_LIMIT : NODE_LIMIT))
        return held;
    uint32_t node = __atomic_fetch_add(&node_count, 1, __ATOMIC_RELAXED);
    if (node >= NODE_LIMIT)
        return held;
    for (unsigned i = 0; i < NODE_SLOTS; i++)
        tree->nodes[node][i] = held;
    bool won =
        __atomic_compare_exchange_n(slot, &held, IS_NODE | node, false, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE);
    return won ? IS_NODE | node : held;
}

/* Each of `slots` has 2^shift lines, and the two lines count from the start of the first. */
static void claim(uint32_t *slots, unsigned shift, uint64_t first, uint64_t last, uint32_t data)
{
    uint64_t within = (1ULL << shift) - 1;
    for (uint64_t i = first >> shift; i <= last >> shift; i++) {
        uint64_t from = i == first >> shift ? first & within : 0;
        uint64_t to = i == last >> shift ? last & within : within;
        uint32_t held = __atomic_load_n(&slots[i], __ATOMIC_ACQUIRE);
        if (held == data)
            continue;
        if (!(held & IS_NODE) && to - from < within)
            held = divide(&slots[i], held, shift);
        if (held & IS_NODE)
            claim(tree->nodes[held - IS_NODE], shift - NODE_BITS, from, to, data);
        else
            __atomic_store_n(&slots[i], data, __ATOMIC_RELAXED);
    }
}

void ct_data_claim(uint64_t start, uint64_t size, uint32_t data)
{
    uint64_t limit = (uint64_t)ROOT_SLOTS << (ROOT_SHIFT + CT_LINE_BITS);
    if (size > 0 && start < limit && size <= limit - start)
        claim(tree->root, ROOT_SHIFT, start >> CT_LINE_BITS, (start + size - 1) >> CT_LINE_BITS, data);
}

uint32_t ct_data_at(uint64_t line)
{
    unsigned shift = ROOT_SHIFT;
    uint32_t held = __atomic_load_n(&tree->root[(line >> shift) % ROOT_SLOTS], __ATOMIC_ACQUIRE);
    while (held & IS_NODE) {
        shift -= NODE_BITS;
        held = __atomic_load_n(&tree->nodes[held - IS_NODE][(line >> shift) % NODE_SLOTS], __ATOMIC_ACQUIRE);
    }
    return held;
}
