/* A region's counter stands for a trip round a cycle, and so for a fixed number of instructions. That gives
 * an interval's length without the counts of its blocks. A signature does need them, or the same code would
 * look different in each region that it is translated into. But most regions of a large program are too small
 * a part of an interval to matter.
 *
 * The program could have overwritten its counters, so sums of them are unsigned, and wrap. */
#include "exact/counter_traits.h"

typedef enum {
    COUNTER_UNKNOWN,
    COUNTER_WORKS,
    COUNTER_WAITS,
    COUNTER_EDGE,
} CounterKind;

typedef struct {
    union {
        uint32_t feature; /* of a block */
        uint32_t region;  /* of an edge */
    };
    int32_t instructions : 30; /* an edge's may be negative */
    uint32_t kind : 2;
} Counter;

typedef struct {
    CtCounterPlan plan;
    uint32_t first_counter;
    uint32_t feature; /* of one of its blocks */
    bool may_wait;
} Region;

struct CtCounterTraits {
    const CtCounterTraits *parent;
    uint32_t first_counter;
    GArray *counters;
    GArray *regions;
};

CtCounterTraits *ct_counter_traits_new(const CtCounterTraits *parent, uint32_t first_counter)
{
    CtCounterTraits *traits = g_new(CtCounterTraits, 1);
    *traits = (CtCounterTraits){parent, first_counter, g_array_new(false, false, sizeof(Counter)),
                                g_array_new(false, false, sizeof(Region))};
    return traits;
}

void ct_counter_traits_free(CtCounterTraits *traits)
{
    g_array_unref(traits->counters);
    g_array_unref(traits->regions);
    g_free(traits);
}

static inline const CtCounterTraits *owner_of(const CtCounterTraits *traits, uint32_t counter)
{
    while (G_UNLIKELY(counter < traits->first_counter) && traits->parent)
        traits = traits->parent;
    return traits;
}

static inline Counter counter_at(const CtCounterTraits *traits, uint32_t counter)
{
    traits = owner_of(traits, counter);
    uint32_t index = counter - traits->first_counter;
    return index < traits->counters->len ? g_array_index(traits->counters, Counter, index) : (Counter){0};
}

static const Region *region_of(const CtCounterTraits *traits, uint32_t edge)
{
    return &g_array_index(owner_of(traits, edge)->regions, Region, counter_at(traits, edge).region);
}

void ct_counter_traits_add_block(CtCounterTraits *traits, uint32_t feature, unsigned instructions, bool waits)
{
    Counter block = {
        .feature = feature, .instructions = instructions, .kind = waits ? COUNTER_WAITS : COUNTER_WORKS};
    g_array_append_val(traits->counters, block);
}

/* Returns the block's instructions. */
static int32_t include_block(const CtCounterTraits *traits, Region *region, uint32_t number)
{
    Counter block = counter_at(traits, number);
    if (block.kind != COUNTER_WORKS && block.kind != COUNTER_WAITS)
        return 0;
    region->feature = region->feature ?: block.feature;
    region->may_wait |= block.kind == COUNTER_WAITS;
    return block.instructions;
}

void ct_counter_traits_add_region(CtCounterTraits *traits, const CtCounterPlan *plan)
{
    Region region = {*plan, traits->first_counter + traits->counters->len};
    int32_t from_outside[CT_VERTEX_LIMIT]; /* instructions along the tree */
    from_outside[CT_OUTSIDE] = 0;
    for (size_t i = 1; i < plan->vertex_count; i++) {
        const CtVertex *vertex = &plan->vertices[i];
        int32_t step = include_block(traits, &region, vertex->block);
        from_outside[i] = from_outside[vertex->parent] + (vertex->direction < 0 ? -step : step);
    }
    for (const CtCountedEdge *edge = plan->edges; edge < plan->edges + plan->edge_count; edge++) {
        int32_t cycle =
            from_outside[edge->from] + include_block(traits, &region, edge->block) - from_outside[edge->to];
        Counter counter = {.region = traits->regions->len, .instructions = cycle, .kind = COUNTER_EDGE};
        g_array_append_val(traits->counters, counter);
    }
    g_array_append_val(traits->regions, region);
}

bool ct_counter_traits_is_edge(const CtCounterTraits *traits, uint32_t counter)
{
    return counter_at(traits, counter).kind == COUNTER_EDGE;
}

static bool is_in(const Region *region, const CtBlockCount *count)
{
    return count->counter - region->first_counter < region->plan.edge_count;
}

void ct_counter_traits_derive(const CtCounterTraits *traits, const GArray *counters, GArray *blocks)
{
    g_array_set_size(blocks, 0);
    const CtBlockCount *at = (const void *)counters->data;
    for (const CtBlockCount *end = at + counters->len; at < end;) {
        const CtBlockCount *first = at++;
        CounterKind kind = counter_at(traits, first->counter).kind;
        if (kind != COUNTER_EDGE) {
            g_array_append_vals(blocks, first, kind != COUNTER_UNKNOWN);
            continue;
        }
        const Region *region = region_of(traits, first->counter);
        while (at < end && is_in(region, at))
            at++;
        CtBlockCount found[CT_VERTEX_LIMIT];
        g_array_append_vals(blocks, found,
                            ct_derive_counts(&region->plan, region->first_counter, first, at - first, found));
        for (; first < at; first++) {
            CtBlockCount counted = {region->plan.edges[first->counter - region->first_counter].block,
                                    first->count};
            g_array_append_vals(blocks, &counted, counted.counter != CT_NO_BLOCK);
        }
    }
}

/* Returns how many of the instructions are waiting. */
static inline uint64_t add_block(Counter block, int64_t count, CtSparseSignature *work)
{
    uint64_t instructions = (uint64_t)count * block.instructions;
    if (block.kind == COUNTER_WORKS)
        ct_sparse_signature_add(work, block.feature, (int64_t)instructions);
    return block.kind == COUNTER_WAITS ? instructions : 0;
}

/* Likewise. */
static uint64_t add_blocks(const CtCounterTraits *traits, const Region *region, const CtBlockCount *counters,
                           size_t counter_count, CtSparseSignature *work)
{
    uint64_t waiting = 0;
    CtBlockCount found[CT_VERTEX_LIMIT];
    size_t found_count =
        ct_derive_counts(&region->plan, region->first_counter, counters, counter_count, found);
    for (const CtBlockCount *at = found; at < found + found_count; at++)
        waiting += add_block(counter_at(traits, at->counter), at->count, work);
    for (const CtBlockCount *at = counters; at < counters + counter_count; at++) {
        uint32_t block = region->plan.edges[at->counter - region->first_counter].block;
        waiting += add_block(counter_at(traits, block), at->count, work);
    }
    return waiting;
}

CtInstructionTotals ct_counter_traits_weigh(const CtCounterTraits *traits, const GArray *counters,
                                            int64_t detail, CtSparseSignature *work)
{
    uint64_t all = 0;
    uint64_t waiting = 0;
    const CtBlockCount *at = (const void *)counters->data;
    for (const CtBlockCount *end = at + counters->len; at < end;) {
        const CtBlockCount *first = at++;
        Counter counter = counter_at(traits, first->counter);
        uint64_t instructions = (uint64_t)first->count * counter.instructions;
        if (counter.kind != COUNTER_EDGE) {
            all += instructions;
            waiting += add_block(counter, first->count, work);
            continue;
        }
        const Region *region = region_of(traits, first->counter);
        for (; at < end && is_in(region, at); at++)
            instructions += (uint64_t)at->count * counter_at(traits, at->counter).instructions;
        all += instructions;
        if ((int64_t)instructions < detail && !region->may_wait)
            ct_sparse_signature_add(work, region->feature, (int64_t)instructions);
        else
            waiting += add_blocks(traits, region, first, at - first, work);
    }
    return (CtInstructionTotals){(int64_t)all, (int64_t)waiting};
}
