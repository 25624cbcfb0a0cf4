#include "symbols/ranges.h"

#include "base/order.h"

static CtRange *range_at(GArray *ranges, guint index)
{
    return (CtRange *)(ranges->data + (size_t)index * g_array_get_element_size(ranges));
}

static int compare_starts(const void *left, const void *right)
{
    const CtRange *a = left, *b = right;
    return CT_COMPARE(a->start, b->start);
}

void ct_ranges_add(GArray *ranges, uint64_t start, uint64_t end)
{
    if (end > start)
        g_array_append_vals(ranges, &(CtRange){start, end - start}, 1);
}

void ct_ranges_sort(GArray *ranges)
{
    for (guint i = 1; i < ranges->len; i++) {
        if (range_at(ranges, i - 1)->start > range_at(ranges, i)->start) {
            g_array_sort(ranges, compare_starts);
            return;
        }
    }
}

guint ct_ranges_rank(GArray *ranges, uint64_t address)
{
    return CT_PARTITION_POINT(i, ranges->len, range_at(ranges, i)->start <= address);
}

void *ct_ranges_find(GArray *ranges, uint64_t address)
{
    guint rank = ct_ranges_rank(ranges, address);
    return rank > 0 && ct_range_holds(range_at(ranges, rank - 1), address) ? range_at(ranges, rank - 1)
                                                                           : NULL;
}
