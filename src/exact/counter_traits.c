/* A region's counter stands for a trip round a cycle, and so for a fixed number of instructions. That gives
 * an interval's length without the counts of its blocks, and bounds how much two intervals can differ. A
 * signature does need the blocks, or the same code would look different in each region that it is translated
 * into. But most regions of a large program are too small a part of an interval to matter.
 *
 * The program could have overwritten its counters, so sums of them are unsigned, and wrap. */
#include "exact/counter_traits.h"

#include <math.h>

#define NO_REGION UINT32_MAX

enum {
    LOOKAHEAD = 32, /* a large program's counters are not in the processor's cache */
};

/* Instructions for each count. A cycle passes some blocks backwards, and those are subtracted. */
typedef struct {
    int32_t work;
    int32_t waiting;
    int32_t gross_work; /* with none subtracted */
} Weights;

typedef struct {
    uint32_t feature; /* for an edge, that of one block in its region */
    Weights weights;
} Counter;

typedef struct {
    CtCounterPlan plan;
    uint32_t first_counter;
} Region;

struct CtCounterTraits {
    const CtCounterTraits *parent;
    uint32_t first_counter;
    GArray *counters;
    GArray *region_numbers; /* for each counter */
    GArray *regions;
};

CtCounterTraits *ct_counter_traits_new(const CtCounterTraits *parent, uint32_t first_counter)
{
    CtCounterTraits *traits = g_new(CtCounterTraits, 1);
    *traits = (CtCounterTraits){parent, first_counter, g_array_new(false, false, sizeof(Counter)),
                                g_array_new(false, false, sizeof(uint32_t)),
                                g_array_new(false, false, sizeof(Region))};
    return traits;
}

void ct_counter_traits_free(CtCounterTraits *traits)
{
    g_array_unref(traits->counters);
    g_array_unref(traits->region_numbers);
    g_array_unref(traits->regions);
    g_free(traits);
}

static inline const CtCounterTraits *owner_of(const CtCounterTraits *traits, uint32_t counter)
{
    while (G_UNLIKELY(counter < traits->first_counter) && traits->parent)
        traits = traits->parent;
    return traits;
}

/* All zeros if it is not known. */
static inline const Counter *counter_at(const CtCounterTraits *traits, uint32_t counter)
{
    static const Counter unknown;
    traits = owner_of(traits, counter);
    uint32_t index = counter - traits->first_counter;
    return index < traits->counters->len ? &g_array_index(traits->counters, Counter, index) : &unknown;
}

/* NULL unless the counter is a region's. */
static inline const Region *region_of(const CtCounterTraits *traits, uint32_t counter)
{
    traits = owner_of(traits, counter);
    uint32_t index = counter - traits->first_counter;
    uint32_t number =
        index < traits->counters->len ? g_array_index(traits->region_numbers, uint32_t, index) : NO_REGION;
    return number == NO_REGION ? NULL : &g_array_index(traits->regions, Region, number);
}

static void add_counter(CtCounterTraits *traits, Counter counter, uint32_t region_number)
{
    g_array_append_val(traits->counters, counter);
    g_array_append_val(traits->region_numbers, region_number);
}

void ct_counter_traits_add_block(CtCounterTraits *traits, uint32_t feature, uint8_t instructions, bool waits)
{
    Weights weights = waits ? (Weights){.waiting = instructions} : (Weights){instructions, 0, instructions};
    add_counter(traits, (Counter){feature, weights}, NO_REGION);
}

static void pass_block(const CtCounterTraits *traits, uint32_t block, int direction, Counter *edge)
{
    if (block == CT_NO_BLOCK || region_of(traits, block))
        return;
    const Weights *weights = &counter_at(traits, block)->weights;
    edge->weights.work += direction * weights->work;
    edge->weights.waiting += direction * weights->waiting;
    edge->weights.gross_work += weights->work;
}

void ct_counter_traits_add_region(CtCounterTraits *traits, const CtCounterPlan *plan, uint32_t first_block)
{
    Region region = {*plan, traits->first_counter + traits->counters->len};
    for (const CtCountedEdge *edge = plan->edges; edge < plan->edges + plan->edge_count; edge++) {
        Counter counter = {counter_at(traits, first_block)->feature};
        pass_block(traits, edge->block, 1, &counter);
        /* Both ends climb the tree until they meet. */
        for (uint16_t from = edge->from, to = edge->to; from != to;) {
            uint16_t *later = from > to ? &from : &to;
            const CtVertex *vertex = &plan->vertices[*later];
            pass_block(traits, vertex->block, later == &from ? vertex->direction : -vertex->direction,
                       &counter);
            *later = vertex->parent;
        }
        add_counter(traits, counter, traits->regions->len);
    }
    g_array_append_val(traits->regions, region);
}

bool ct_counter_traits_is_edge(const CtCounterTraits *traits, uint32_t counter)
{
    return region_of(traits, counter) != NULL;
}

/* Takes the region's counters from `*next` on, and returns how many blocks' counts it has found. */
static size_t derive(const Region *region, const CtBlockCount **next, const CtBlockCount *end,
                     CtBlockCount found[CT_DERIVED_LIMIT])
{
    const CtBlockCount *first = *next;
    end = first + MIN((size_t)(end - first), region->plan.edge_count);
    while (*next < end && (*next)->counter - region->first_counter < region->plan.edge_count)
        ++*next;
    return ct_derive_counts(&region->plan, region->first_counter, first, *next - first, found);
}

void ct_counter_traits_derive(const CtCounterTraits *traits, const GArray *counters, GArray *blocks)
{
    g_array_set_size(blocks, 0);
    const CtBlockCount *at = (const void *)counters->data;
    for (const CtBlockCount *end = at + counters->len; at < end;) {
        const Region *region = region_of(traits, at->counter);
        CtBlockCount found[CT_DERIVED_LIMIT];
        if (region)
            g_array_append_vals(blocks, found, derive(region, &at, end, found));
        else
            g_array_append_vals(blocks, at++, 1);
    }
}

CtInstructionTotals ct_counter_traits_total(const CtCounterTraits *traits, const GArray *counters)
{
    uint64_t work = 0;
    uint64_t waiting = 0;
    for (const CtBlockCount *at = (void *)counters->data, *end = at + counters->len; at < end; at++) {
        if (end - at > LOOKAHEAD)
            __builtin_prefetch(counter_at(traits, at[LOOKAHEAD].counter));
        const Weights *weights = &counter_at(traits, at->counter)->weights;
        work += (uint64_t)at->count * weights->work;
        waiting += (uint64_t)at->count * weights->waiting;
    }
    return (CtInstructionTotals){(int64_t)(work + waiting), (int64_t)work};
}

static inline uint64_t work_of(const Counter *counter, const CtBlockCount *count)
{
    return (uint64_t)count->count * counter->weights.work;
}

static void sign_blocks(const CtCounterTraits *traits, const CtBlockCount *at, const CtBlockCount *end,
                        CtSparseSignature *work)
{
    while (at < end) {
        const Region *region = region_of(traits, at->counter);
        CtBlockCount found[CT_DERIVED_LIMIT];
        size_t count = 1;
        if (region)
            count = derive(region, &at, end, found);
        else
            found[0] = *at++;
        for (size_t i = 0; i < count; i++) {
            const Counter *block = counter_at(traits, found[i].counter);
            ct_sparse_signature_add(work, block->feature, (int64_t)work_of(block, &found[i]));
        }
    }
}

void ct_counter_traits_sign(const CtCounterTraits *traits, const GArray *counters, int64_t detail,
                            CtSparseSignature *work)
{
    const CtBlockCount *at = (const void *)counters->data;
    for (const CtBlockCount *end = at + counters->len; at < end;) {
        const CtBlockCount *first = at;
        uint32_t feature = counter_at(traits, at->counter)->feature;
        uint64_t sum = 0;
        for (const Counter *counter;
             at < end && (counter = counter_at(traits, at->counter))->feature == feature; at++)
            sum += work_of(counter, at);
        if ((int64_t)sum < detail)
            ct_sparse_signature_add(work, feature, (int64_t)sum);
        else
            sign_blocks(traits, first, at, work);
    }
}

bool ct_counter_traits_are_alike(const CtCounterTraits *traits, const GArray *a, int64_t a_work,
                                 const GArray *b, int64_t b_work, float distance)
{
    const CtBlockCount *in_a = (const void *)a->data, *a_end = in_a + a->len;
    const CtBlockCount *in_b = (const void *)b->data, *b_end = in_b + b->len;
    float scale = (float)a_work / (float)b_work;
    float allowance = 2 * distance * (float)a_work;
    while ((in_a < a_end || in_b < b_end) && allowance >= 0) {
        uint32_t counter =
            MIN(in_a < a_end ? in_a->counter : UINT32_MAX, in_b < b_end ? in_b->counter : UINT32_MAX);
        float difference = 0;
        if (in_a < a_end && in_a->counter == counter)
            difference += (float)in_a++->count;
        if (in_b < b_end && in_b->counter == counter)
            difference -= scale * (float)in_b++->count;
        allowance -= fabsf(difference) * (float)counter_at(traits, counter)->weights.gross_work;
    }
    return allowance >= 0;
}
