#include "result/summing.h"

enum {
    THREAD,
    CLUSTER,
    PREVIOUS_CLUSTER,
    LOCATION,
    EXTENT,
    KEY_WORDS,
    LEAST_UNSORTED = 1 << 16,
};

typedef struct {
    uint32_t key[KEY_WORDS];
    int64_t value;
} Sum;

struct CtSumming {
    GArray *sums;
    guint settled; /* so many at the start are in order and distinct */
    guint next;
    uint64_t first_time;
    uint64_t last_time;
};

CtSumming *ct_summing_new(void)
{
    CtSumming *summing = g_new(CtSumming, 1);
    *summing = (CtSumming){g_array_new(FALSE, FALSE, sizeof(Sum)), .first_time = G_MAXUINT64};
    return summing;
}

void ct_summing_free(CtSumming *summing)
{
    g_array_unref(summing->sums);
    g_free(summing);
}

static int compare_sums(const void *left, const void *right)
{
    const Sum *a = left;
    const Sum *b = right;
    for (int i = 0; i < KEY_WORDS; i++)
        if (a->key[i] != b->key[i])
            return a->key[i] < b->key[i] ? -1 : 1;
    return 0;
}

static void settle(CtSumming *summing)
{
    g_array_sort(summing->sums, compare_sums);
    Sum *sums = (Sum *)summing->sums->data;
    guint kept = 0;
    for (guint i = 0; i < summing->sums->len; i++) {
        if (kept > 0 && compare_sums(&sums[kept - 1], &sums[i]) == 0)
            sums[kept - 1].value += sums[i].value;
        else
            sums[kept++] = sums[i];
    }
    summing->settled = g_array_set_size(summing->sums, kept)->len;
}

void ct_summing_add(CtSumming *summing, const CtMeasurement *measurements, size_t count)
{
    for (const CtMeasurement *at = measurements; at < measurements + count; at++) {
        Sum sum = {{at->thread, at->cluster, at->previous_cluster, at->location, at->extent}, at->value};
        g_array_append_val(summing->sums, sum);
        summing->first_time = MIN(summing->first_time, at->time - MIN(at->span, at->time));
        summing->last_time = MAX(summing->last_time, at->time);
    }
    if (summing->sums->len > 2 * summing->settled + LEAST_UNSORTED)
        settle(summing);
}

bool ct_summing_next(CtSumming *summing, CtMeasurement *sum)
{
    if (summing->settled < summing->sums->len)
        settle(summing);
    while (summing->next < summing->sums->len) {
        const Sum *found = &g_array_index(summing->sums, Sum, summing->next++);
        *sum = (CtMeasurement){
            .time = summing->last_time,
            .span = summing->last_time - summing->first_time,
            .value = found->value,
            .thread = found->key[THREAD],
            .location = found->key[LOCATION],
            .extent = found->key[EXTENT],
            .cluster = found->key[CLUSTER],
            .previous_cluster = found->key[PREVIOUS_CLUSTER],
        };
        if (sum->value)
            return true;
    }
    return false;
}
