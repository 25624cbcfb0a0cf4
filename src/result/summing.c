#include "result/summing.h"

#include "result/schema.h"

struct CtSumming {
    GPtrArray *sums; /* CtMeasurement, in the order in which they first came, which packs well */
    GHashTable *set; /* of the same */
    guint next;
    uint64_t first_time;
    uint64_t last_time;
};

/* Neighbouring locations, which come together, get neighbouring hashes. */
static guint hash_sum(const void *data)
{
    guint hash = 0;
    for (const CtField *field = ct_measurement_layout.fields; field->name; field++)
        if (!field->is_summed && field->offset != offsetof(CtMeasurement, location))
            hash = 251 * hash + (guint)ct_field_get(field, data);
    return ((const CtMeasurement *)data)->location + 0x9e3779b1 * hash;
}

static gboolean same_key(const void *left, const void *right)
{
    for (const CtField *field = ct_measurement_layout.fields; field->name; field++)
        if (!field->is_summed && ct_field_get(field, left) != ct_field_get(field, right))
            return false;
    return true;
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
        CtMeasurement *sum = g_hash_table_lookup(summing->set, at);
        if (sum) {
            sum->value += at->value;
        } else {
            sum = g_memdup2(at, sizeof *at);
            g_ptr_array_add(summing->sums, sum);
            g_hash_table_add(summing->set, sum);
        }
        summing->first_time = MIN(summing->first_time, at->time - MIN(at->span, at->time));
        summing->last_time = MAX(summing->last_time, at->time);
    }
}

bool ct_summing_next(CtSumming *summing, CtMeasurement *sum)
{
    while (summing->next < summing->sums->len) {
        *sum = *(const CtMeasurement *)summing->sums->pdata[summing->next++];
        sum->time = summing->last_time;
        sum->span = summing->last_time - summing->first_time;
        if (sum->value)
            return true;
    }
    return false;
}
