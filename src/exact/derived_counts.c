#include "exact/derived_counts.h"

#include "base/order.h"

bool ct_counter_plan_is_valid(const CtCounterPlan *plan, uint32_t block_limit)
{
    if (plan->vertex_count == 0 || plan->vertex_count > CT_VERTEX_LIMIT ||
        plan->edge_count > CT_COUNTED_EDGE_LIMIT)
        return false;
    for (size_t i = 1; i < plan->vertex_count; i++)
        if (plan->vertices[i].parent >= i || plan->vertices[i].block >= block_limit ||
            abs(plan->vertices[i].direction) > 1)
            return false;
    for (const CtCountedEdge *edge = plan->edges; edge < plan->edges + plan->edge_count; edge++) {
        if (edge->from >= plan->vertex_count || edge->to >= plan->vertex_count)
            return false;
        if (edge->block != CT_NO_BLOCK && edge->block >= block_limit)
            return false;
    }
    return true;
}

/* Each count is a trip from outside to the edge, and back from its other end. The sums wrap, since the
 * program could have overwritten its counters. */
size_t ct_derive_counts(const CtCounterPlan *plan, uint32_t first_counter, const CtBlockCount *counters,
                        size_t counter_count, CtBlockCount found[CT_DERIVED_LIMIT])
{
    uint64_t trips[CT_VERTEX_LIMIT];
    memset(trips, 0, plan->vertex_count * sizeof *trips);
    size_t found_count = 0;
    for (const CtBlockCount *at = counters; at < counters + counter_count; at++) {
        const CtCountedEdge *edge = &plan->edges[at->counter - first_counter];
        trips[edge->from] += at->count;
        trips[edge->to] -= at->count;
        found[found_count] = (CtBlockCount){edge->block, at->count};
        found_count += edge->block != CT_NO_BLOCK;
    }
    for (size_t i = plan->vertex_count - 1; i > CT_OUTSIDE; i--) {
        const CtVertex *vertex = &plan->vertices[i];
        trips[vertex->parent] += trips[i];
        found[found_count] = (CtBlockCount){vertex->block, (int64_t)(trips[i] * vertex->direction)};
        found_count += trips[i] != 0;
    }
    return found_count;
}

static int by_counter(const void *a, const void *b)
{
    return CT_COMPARE(((const CtBlockCount *)a)->counter, ((const CtBlockCount *)b)->counter);
}

static void sum_from(GArray *array, int64_t least)
{
    g_array_sort(array, by_counter);
    CtBlockCount *counts = (CtBlockCount *)array->data;
    guint kept = 0;
    for (guint i = 0; i < array->len;) {
        CtBlockCount sum = {counts[i].counter};
        for (; i < array->len && counts[i].counter == sum.counter; i++)
            sum.count += counts[i].count;
        if (sum.count != 0 && sum.count >= least)
            counts[kept++] = sum;
    }
    g_array_set_size(array, kept);
}

void ct_sum_counts(GArray *counts)
{
    sum_from(counts, INT64_MIN);
}

void ct_merge_counts(GArray *blocks)
{
    sum_from(blocks, 0);
}
