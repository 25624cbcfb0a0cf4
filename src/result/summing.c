/* A large program has millions of sums, which mostly differ in their block alone. So the rest of a key is
 * kept once, as a group. Neighbouring locations come together and get neighbouring buckets, so that the table
 * is mostly read in order. */
#include "result/summing.h"

#include "base/hash.h"
#include "base/numbering.h"
#include "result/schema.h"

enum {
    FIRST_BUCKETS = 1024,
};

typedef union {
    CtMeasurement measurement;
    uint64_t words[sizeof(CtMeasurement) / sizeof(uint64_t)];
} Group;

typedef struct {
    uint32_t group;
    CtId location;
    uint32_t extent;
    uint32_t earlier; /* in its bucket: an index plus one, or 0 */
    int64_t value;
} Sum;

struct CtSumming {
    Group mask; /* has the bits of the fields that a group keeps */
    CtNumbering *groups;
    GArray *sums;      /* in the order in which they first came, which packs well */
    uint32_t *buckets; /* the latest sum in each, as `earlier` */
    size_t bucket_count;
    uint32_t latest_group;
    uint32_t next;
    uint64_t first_time;
    uint64_t last_time;
};

CtSumming *ct_summing_new(void)
{
    CtSumming *summing = g_new0(CtSumming, 1);
    for (const CtField *field = ct_measurement_layout.fields; field->name; field++)
        ct_field_set(field, field->is_summed ? 0 : -1, &summing->mask);
    summing->mask.measurement.location = summing->mask.measurement.extent = 0;
    summing->groups = ct_numbering_new(sizeof(Group), sizeof(Group));
    summing->latest_group = ct_number(summing->groups, &(Group){.words = {0}});
    summing->sums = g_array_new(FALSE, FALSE, sizeof(Sum));
    summing->buckets = g_new0(uint32_t, FIRST_BUCKETS);
    summing->bucket_count = FIRST_BUCKETS;
    summing->first_time = G_MAXUINT64;
    return summing;
}

void ct_summing_free(CtSumming *summing)
{
    ct_numbering_free(summing->groups);
    g_array_unref(summing->sums);
    g_free(summing->buckets);
    g_free(summing);
}

static uint32_t group_of(CtSumming *summing, const CtMeasurement *measurement)
{
    Group group = {*measurement};
    const Group *latest = ct_numbered(summing->groups, summing->latest_group);
    uint64_t difference = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(group.words); i++) {
        group.words[i] &= summing->mask.words[i];
        difference |= group.words[i] ^ latest->words[i];
    }
    if (difference)
        summing->latest_group = ct_number(summing->groups, &group);
    return summing->latest_group;
}

static uint32_t *bucket_of(const CtSumming *summing, const Sum *sum)
{
    size_t hash = (ct_hash_add(0, sum->group) >> 32) + sum->location;
    return &summing->buckets[hash & (summing->bucket_count - 1)];
}

static void link_sum(CtSumming *summing, uint32_t index)
{
    Sum *sum = &g_array_index(summing->sums, Sum, index);
    uint32_t *bucket = bucket_of(summing, sum);
    sum->earlier = *bucket;
    *bucket = index + 1;
}

static void grow(CtSumming *summing)
{
    g_free(summing->buckets);
    summing->bucket_count *= 4;
    summing->buckets = g_new0(uint32_t, summing->bucket_count);
    for (uint32_t i = 0; i < summing->sums->len; i++)
        link_sum(summing, i);
}

static void add(CtSumming *summing, const Sum *part)
{
    for (uint32_t link = *bucket_of(summing, part); link;) {
        Sum *sum = &g_array_index(summing->sums, Sum, link - 1);
        if (sum->location == part->location && sum->group == part->group && sum->extent == part->extent) {
            sum->value += part->value;
            return;
        }
        link = sum->earlier;
    }
    g_array_append_vals(summing->sums, part, 1);
    link_sum(summing, summing->sums->len - 1);
    if (summing->sums->len > summing->bucket_count)
        grow(summing);
}

void ct_summing_add(CtSumming *summing, const CtMeasurement *measurements, size_t count)
{
    for (const CtMeasurement *at = measurements; at < measurements + count; at++) {
        add(summing, &(Sum){group_of(summing, at), at->location, at->extent, .value = at->value});
        summing->first_time = MIN(summing->first_time, at->time - MIN(at->span, at->time));
        summing->last_time = MAX(summing->last_time, at->time);
    }
}

bool ct_summing_next(CtSumming *summing, CtMeasurement *sum)
{
    while (summing->next < summing->sums->len) {
        const Sum *found = &g_array_index(summing->sums, Sum, summing->next++);
        if (!found->value)
            continue;
        *sum = ((const Group *)ct_numbered(summing->groups, found->group))->measurement;
        sum->location = found->location;
        sum->extent = found->extent;
        sum->value = found->value;
        sum->time = summing->last_time;
        sum->span = summing->last_time - summing->first_time;
        return true;
    }
    return false;
}
