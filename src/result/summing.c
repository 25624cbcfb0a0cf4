#include "result/summing.h"

enum {
    THREAD,
    CLUSTER,
    PREVIOUS_CLUSTER,
    LOCATION,
    EXTENT,
    KEY_WORDS,
};

typedef struct {
    uint32_t key[KEY_WORDS];
    int64_t value;
} Sum;

struct CtSumming {
    GPtrArray *sums; /* in the order in which they first came, which packs well */
    GHashTable *set; /* of the same */
    guint next;
    uint64_t first_time;
    uint64_t last_time;
};

/* Neighbouring locations, which come together, get neighbouring hashes. */
static guint hash_sum(const void *data)
{
    const uint32_t *key = ((const Sum *)data)->key;
    return key[LOCATION] +
           0x9e3779b1 *
               (key[EXTENT] + 251 * (key[CLUSTER] + 251 * (key[PREVIOUS_CLUSTER] + 251 * key[THREAD])));
}

static gboolean same_key(const void *left, const void *right)
{
    return memcmp(((const Sum *)left)->key, ((const Sum *)right)->key, KEY_WORDS * sizeof(uint32_t)) == 0;
}

CtSumming *ct_summing_new(void)
{
    CtSumming *summing = g_new(CtSumming, 1);
    *summing = (CtSumming){g_ptr_array_new_with_free_func(g_free), g_hash_table_new(hash_sum, same_key),
                           .first_time = G_MAXUINT64};
    return summing;
}

void ct_summing_free(CtSumming *summing)
{
    g_hash_table_unref(summing->set);
    g_ptr_array_unref(summing->sums);
    g_free(summing);
}

void ct_summing_add(CtSumming *summing, const CtMeasurement *measurements, size_t count)
{
    for (const CtMeasurement *at = measurements; at < measurements + count; at++) {
        Sum empty = {{at->thread, at->cluster, at->previous_cluster, at->location, at->extent}};
        Sum *sum = g_hash_table_lookup(summing->set, &empty);
        if (!sum) {
            sum = g_memdup2(&empty, sizeof empty);
            g_ptr_array_add(summing->sums, sum);
            g_hash_table_add(summing->set, sum);
        }
        sum->value += at->value;
        summing->first_time = MIN(summing->first_time, at->time - MIN(at->span, at->time));
        summing->last_time = MAX(summing->last_time, at->time);
    }
}

bool ct_summing_next(CtSumming *summing, CtMeasurement *sum)
{
    while (summing->next < summing->sums->len) {
        const Sum *found = summing->sums->pdata[summing->next++];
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
