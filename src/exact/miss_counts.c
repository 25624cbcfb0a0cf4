#include "exact/miss_counts.h"

#include "base/numbering.h"
#include "base/order.h"
#include "result/simulated.h"

G_STATIC_ASSERT((int)CT_MISS_REPLICATES == (int)CT_REPLICATES);

enum {
    SUM_LIMIT = 1 << 17,
};

typedef struct {
    CtId cluster;
    CtId region;
    CtMissEntry entry;
} Sum;

struct CtMissCounts {
    const CtCountWriter *count_writer;
    CtTranslatedCode *code;
    GArray *open;      /* Sums with no cluster */
    CtNumbering *sums; /* or NULL */
};

CtMissCounts *ct_miss_counts_new(const CtCountWriter *count_writer, CtTranslatedCode *code)
{
    CtMissCounts *misses = g_new(CtMissCounts, 1);
    *misses = (CtMissCounts){count_writer, code, g_array_new(false, false, sizeof(Sum))};
    return misses;
}

void ct_miss_counts_free(CtMissCounts *misses)
{
    g_array_unref(misses->open);
    g_clear_pointer(&misses->sums, ct_numbering_free);
    g_free(misses);
}

void ct_miss_counts_add(CtMissCounts *misses, const GArray *entries, CtId region)
{
    guint first = misses->open->len;
    g_array_set_size(misses->open, first + entries->len);
    for (guint i = 0; i < entries->len; i++)
        g_array_index(misses->open, Sum, first + i) =
            (Sum){0, region, g_array_index(entries, CtMissEntry, i)};
}

void ct_miss_counts_total(const CtMissCounts *misses, CtId region, int64_t amounts[CT_MISS_COLUMNS])
{
    for (guint i = 0; i < misses->open->len; i++)
        if (g_array_index(misses->open, Sum, i).region == region)
            ct_misses_add_amounts(amounts, g_array_index(misses->open, Sum, i).entry.amounts);
}

void ct_miss_counts_close_interval(CtMissCounts *misses, CtId cluster)
{
    for (guint i = 0; i < misses->open->len; i++) {
        Sum *part = &g_array_index(misses->open, Sum, i);
        part->cluster = cluster;
        misses->sums = misses->sums ?: ct_numbering_new(sizeof(Sum), offsetof(Sum, entry.amounts));
        uint32_t known = ct_numbering_count(misses->sums), number = ct_number(misses->sums, part);
        if (number < known)
            ct_misses_add_amounts(((Sum *)ct_numbered(misses->sums, number))->entry.amounts,
                                  part->entry.amounts);
    }
    g_array_set_size(misses->open, 0);
}

bool ct_miss_counts_are_large(const CtMissCounts *misses)
{
    return misses->sums && ct_numbering_count(misses->sums) > SUM_LIMIT;
}

static int compare_places(const void *left, const void *right)
{
    const CtMissEntry *a = &((const Sum *)left)->entry, *b = &((const Sum *)right)->entry;
    return CT_COMPARE(a->block, b->block) ?: CT_COMPARE(a->offset, b->offset);
}

void ct_miss_counts_write(CtMissCounts *misses, CtMeasurement common)
{
    g_autoptr(CtNumbering) numbering = g_steal_pointer(&misses->sums);
    if (!numbering)
        return;
    const CtCountWriter *count_writer = misses->count_writer;
    GArray *sums = ct_numbering_records(numbering);
    g_array_sort(sums, compare_places);
    for (const Sum *first = (const Sum *)sums->data, *sum = first; sum < first + sums->len; sum++) {
        const CtMissEntry *entry = &sum->entry;
        if (sum == first || compare_places(sum - 1, sum) != 0)
            common.location = ct_translated_code_location(misses->code, entry->block, entry->offset);
        common.cluster = sum->cluster;
        common.region = sum->region;
        common.data = ct_data_name(count_writer->data_names, misses->code, entry->block, entry->data);
        common.flags = MIN(entry->replicate, CT_REPLICATES) * CT_SAMPLE_REPLICATE;
        for (int column = 0; column < CT_MISS_COLUMNS; column++) {
            common.event = count_writer->misses[column];
            common.value = entry->amounts[column];
            if (common.value)
                ct_writer_add_measurement(count_writer->writer, &common);
        }
    }
}
