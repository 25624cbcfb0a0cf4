#include "analysis/spread.h"

#include <math.h>

typedef struct {
    guint bucket;
    double instructions;
} Portion;

/* What one thread did in one cluster. */
typedef struct {
    uint64_t id;
    double instructions; /* over the whole run */
    GArray *portions;
    GHashTable *sums; /* row to its values */
} Lane;

struct CtSpread {
    GHashTable *lanes;
};

static void free_lane(void *data)
{
    Lane *lane = data;
    g_array_unref(lane->portions);
    g_hash_table_unref(lane->sums);
    g_free(lane);
}

static Lane *lane_of(CtSpread *spread, const CtTallyKey *key)
{
    uint64_t id = (uint64_t)key->thread << 32 | key->cluster;
    Lane *lane = g_hash_table_lookup(spread->lanes, &id);
    if (!lane) {
        lane = g_new(Lane, 1);
        *lane = (Lane){id, 0, g_array_new(FALSE, FALSE, sizeof(Portion)),
                       g_hash_table_new_full(NULL, NULL, NULL, g_free)};
        g_hash_table_add(spread->lanes, lane);
    }
    return lane;
}

/* GLib's own folds the halves together, where threads and clusters would collide. */
static guint hash_lane(const void *id)
{
    return *(const uint64_t *)id * 0x9e3779b97f4a7c15 >> 32;
}

CtSpread *ct_spread_new(CtResult *result, CtId run, const CtAxis *axis)
{
    CtId intervals = ct_result_find_event(result, run, CT_INTERVALS_EVENT);
    if (!intervals)
        return NULL;
    CtSpread *spread = g_new(CtSpread, 1);
    spread->lanes = g_hash_table_new_full(hash_lane, g_int64_equal, free_lane, NULL);
    unsigned needs = CT_NEED_THREAD | CT_NEED_CLUSTER;
    g_autoptr(GPtrArray) totals = ct_tally(result, intervals, &(CtScope){needs});
    for (guint i = 0; i < totals->len; i++) {
        const CtTallyEntry *entry = totals->pdata[i];
        lane_of(spread, &entry->key)->instructions += entry->value;
    }
    g_autoptr(GPtrArray) parts = ct_tally(result, intervals, &(CtScope){needs, axis});
    for (guint i = 0; i < parts->len; i++) {
        const CtTallyEntry *entry = parts->pdata[i];
        g_array_append_vals(lane_of(spread, &entry->key)->portions,
                            &(Portion){entry->key.bucket, entry->value}, 1);
    }
    return spread;
}

void ct_spread_free(CtSpread *spread)
{
    g_hash_table_unref(spread->lanes);
    g_free(spread);
}

void ct_spread_add(CtSpread *spread, CtRow *row, const CtTallyKey *key,
                   const double values[CT_BLOCK_COLUMN_COUNT])
{
    Lane *lane = lane_of(spread, key);
    double *sums = g_hash_table_lookup(lane->sums, row);
    if (!sums) {
        sums = g_new0(double, CT_BLOCK_COLUMN_COUNT);
        g_hash_table_insert(lane->sums, row, sums);
    }
    for (int i = 0; i < CT_BLOCK_COLUMN_COUNT; i++)
        sums[i] += values[i];
}

static void deal_row(const Lane *lane, CtRow *row, const double *sums, CtSpreadVisitor *visit, void *data)
{
    double given[CT_BLOCK_COLUMN_COUNT] = {0};
    double reached = 0;
    for (guint p = 0; p < lane->portions->len; p++) {
        const Portion *portion = &g_array_index(lane->portions, Portion, p);
        reached += portion->instructions;
        double values[CT_BLOCK_COLUMN_COUNT];
        for (int i = 0; i < CT_BLOCK_COLUMN_COUNT; i++) {
            values[i] = round(sums[i] * (reached / lane->instructions)) - given[i];
            given[i] += values[i];
        }
        visit(row, portion->bucket, values, data);
    }
}

void ct_spread_deal(const CtSpread *spread, CtSpreadVisitor *visit, void *data)
{
    GHashTableIter lanes;
    g_hash_table_iter_init(&lanes, spread->lanes);
    for (const Lane *lane; g_hash_table_iter_next(&lanes, (void **)&lane, NULL);) {
        GHashTableIter rows;
        g_hash_table_iter_init(&rows, lane->sums);
        for (void *row, *sums; lane->instructions > 0 && g_hash_table_iter_next(&rows, &row, &sums);)
            deal_row(lane, row, sums, visit, data);
    }
}
