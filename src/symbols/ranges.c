#include "symbols/ranges.h"

#include "base/order.h"

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
};

typedef struct {
    uint64_t start;
    guint index;
} Key;

static CtRange *range_at(const GArray *ranges, size_t element_size, guint index)
{
    return (CtRange *)(ranges->data + index * element_size);
}

void ct_ranges_add(GArray *ranges, uint64_t start, uint64_t end)
{
    if (end > start)
        g_array_append_vals(ranges, &(CtRange){start, end - start}, 1);
}

static void sort_by_digit(const Key *keys, guint count, unsigned shift, Key *sorted)
{
    guint places[DIGITS + 1] = {0};
    for (guint i = 0; i < count; i++)
        places[(keys[i].start >> shift) % DIGITS + 1]++;
    for (guint digit = 1; digit < DIGITS; digit++)
        places[digit] += places[digit - 1];
    for (guint i = 0; i < count; i++)
        sorted[places[(keys[i].start >> shift) % DIGITS]++] = keys[i];
}

/* A radix sort, since addresses in one file differ in only three or four bytes. */
static void sort(GArray *ranges, size_t size)
{
    g_autofree Key *room = g_new(Key, 2 * (size_t)ranges->len);
    Key *keys = room;
    Key *spare = room + ranges->len;
    uint64_t differing = 0;
    for (guint i = 0; i < ranges->len; i++) {
        keys[i] = (Key){range_at(ranges, size, i)->start, i};
        differing |= keys[i].start ^ keys[0].start;
    }
    for (unsigned shift = 0; differing; shift += DIGIT_BITS, differing >>= DIGIT_BITS) {
        sort_by_digit(keys, ranges->len, shift, spare);
        Key *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    g_autofree char *unsorted = g_memdup2(ranges->data, ranges->len * size);
    for (guint i = 0; i < ranges->len; i++)
        memcpy(range_at(ranges, size, i), unsorted + keys[i].index * size, size);
}

void ct_ranges_sort(GArray *ranges)
{
    size_t size = g_array_get_element_size(ranges);
    for (guint i = 1; i < ranges->len; i++) {
        if (range_at(ranges, size, i - 1)->start > range_at(ranges, size, i)->start) {
            sort(ranges, size);
            return;
        }
    }
}

static guint rank_of(const GArray *ranges, size_t size, uint64_t address)
{
    return CT_PARTITION_POINT(i, ranges->len, range_at(ranges, size, i)->start <= address);
}

guint ct_ranges_rank(GArray *ranges, uint64_t address)
{
    return rank_of(ranges, g_array_get_element_size(ranges), address);
}

guint ct_ranges_rank_near(GArray *ranges, uint64_t address, guint guess)
{
    size_t size = g_array_get_element_size(ranges);
    bool is_right = (guess == 0 || range_at(ranges, size, guess - 1)->start <= address) &&
                    (guess == ranges->len || range_at(ranges, size, guess)->start > address);
    return is_right ? guess : rank_of(ranges, size, address);
}

void *ct_ranges_find(GArray *ranges, uint64_t address)
{
    size_t size = g_array_get_element_size(ranges);
    guint rank = rank_of(ranges, size, address);
    CtRange *last = rank > 0 ? range_at(ranges, size, rank - 1) : NULL;
    return last && ct_range_holds(last, address) ? last : NULL;
}
