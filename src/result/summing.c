/* A large program has millions of sums, which mostly differ in their block alone. So the rest of a key is
 * kept once, as a group. */
#include "result/summing.h"

#include "base/numbering.h"
#include "result/schema.h"

typedef union {
    CtMeasurement measurement;
    uint64_t words[sizeof(CtMeasurement) / sizeof(uint64_t)];
} Group;

typedef struct {
    uint32_t group;
    CtId location;
    uint32_t extent;
    int64_t value;
} Sum;

struct CtSumming {
    Group mask; /* has the bits of the fields that a group keeps */
    CtNumbering *groups;
    CtNumbering *sums; /* in the order in which they first came, which packs well */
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
    summing->sums = ct_numbering_new(sizeof(Sum), offsetof(Sum, extent) + sizeof(uint32_t));
    summing->first_time = G_MAXUINT64;
    return summing;
}

void ct_summing_free(CtSumming *summing)
{
    ct_numbering_free(summing->groups);
    ct_numbering_free(summing->sums);
    g_free(summing);
}

static uint32_t group_of(CtSumming *summing, const CtMeasurement *measurement)
{
    Group group = {*measurement};
    for (size_t i = 0; i < G_N_ELEMENTS(group.words); i++)
        group.words[i] &= summing->mask.words[i];
    if (memcmp(group.words, ct_numbered(summing->groups, summing->latest_group), sizeof group) != 0)
        summing->latest_group = ct_number(summing->groups, &group);
    return summing->latest_group;
}

void ct_summing_add(CtSumming *summing, const CtMeasurement *measurements, size_t count)
{
    for (const CtMeasurement *at = measurements; at < measurements + count; at++) {
        Sum key = {group_of(summing, at), at->location, at->extent};
        Sum *sum = ct_numbered(summing->sums, ct_number(summing->sums, &key));
        sum->value += at->value;
        summing->first_time = MIN(summing->first_time, at->time - MIN(at->span, at->time));
        summing->last_time = MAX(summing->last_time, at->time);
    }
}

bool ct_summing_next(CtSumming *summing, CtMeasurement *sum)
{
    while (summing->next < ct_numbering_count(summing->sums)) {
        const Sum *found = ct_numbered(summing->sums, summing->next++);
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
