#include "analysis/tally/time_split.h"

#include <math.h>

#include "base/hash.h"
#include "base/numbering.h"
#include "base/order.h"

#define ANY_REGION G_MAXUINT32

typedef struct {
    guint bucket;
    double instructions;
} Portion;

/* What one thread did in one cluster and region. */
typedef struct {
    CtId thread;
    CtId cluster;
    CtId region;         /* or ANY_REGION */
    double instructions; /* over the whole run */
    GArray *portions;
} Lane;

/* What one lane adds to one row. */
typedef struct {
    CtRow *row;
    const Lane *lane;
    double sums[CT_EXACT_COLUMN_COUNT];
} Part;

/* A row's values in one bucket, before rounding. Doubles would lose whole units of a long run's total. */
typedef struct {
    long double values[CT_EXACT_COLUMN_COUNT];
} Unrounded;

struct CtTimeSplit {
    GHashTable *lanes;
    CtNumbering *parts;
    guint buckets;
    bool has_regions;
};

static void free_lane(void *data)
{
    Lane *lane = data;
    g_array_unref(lane->portions);
    g_free(lane);
}

static Lane *find_lane(const CtTimeSplit *time_split, const CtTallyKey *key, CtId region)
{
    return g_hash_table_lookup(time_split->lanes, &(Lane){key->thread, key->cluster, region});
}

static Lane *lane_of(CtTimeSplit *time_split, const CtTallyKey *key, CtId region)
{
    Lane *lane = find_lane(time_split, key, region);
    if (!lane) {
        lane = g_new(Lane, 1);
        *lane = (Lane){key->thread, key->cluster, region, 0, g_array_new(FALSE, FALSE, sizeof(Portion))};
        g_hash_table_add(time_split->lanes, lane);
    }
    return lane;
}

/* A region that the intervals do not tell apart is among what they have outside any. */
static Lane *closest_lane(CtTimeSplit *time_split, const CtTallyKey *key)
{
    Lane *lane = time_split->has_regions
                     ? find_lane(time_split, key, key->region) ?: find_lane(time_split, key, 0)
                     : NULL;
    return lane && lane->instructions > 0 ? lane : lane_of(time_split, key, ANY_REGION);
}

static guint hash_lane(const void *key)
{
    const Lane *lane = key;
    return ct_hash_add(ct_hash_add(0, (uint64_t)lane->thread << 32 | lane->cluster), lane->region) >> 32;
}

static gboolean lanes_equal(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(Lane, region) + sizeof(CtId)) == 0;
}

static void add_lanes(CtTimeSplit *time_split, CtResult *result, CtId intervals, const CtAxis *axis,
                      bool by_region)
{
    unsigned needs = CT_NEED_THREAD | CT_NEED_CLUSTER | (by_region ? CT_NEED_REGION : 0);
    g_autoptr(GPtrArray) totals = ct_tally(result, intervals, &(CtScope){needs});
    for (guint i = 0; i < totals->len; i++) {
        const CtTallyEntry *entry = totals->pdata[i];
        lane_of(time_split, &entry->key, by_region ? entry->key.region : ANY_REGION)->instructions +=
            entry->value;
    }
    g_autoptr(GPtrArray) parts = ct_tally(result, intervals, &(CtScope){needs, axis});
    for (guint i = 0; i < parts->len; i++) {
        const CtTallyEntry *entry = parts->pdata[i];
        g_array_append_vals(
            lane_of(time_split, &entry->key, by_region ? entry->key.region : ANY_REGION)->portions,
            &(Portion){entry->key.bucket, entry->value}, 1);
    }
}

CtId ct_time_split_course(const CtResult *result, CtId event)
{
    CtId run = ct_result_event(result, event)->run, next = ct_result_next_event(result, run, event);
    bool has_course = next && ct_result_event(result, next)->kind == CT_EVENT_COURSE;
    return has_course ? next : ct_result_event_of_kind(result, run, CT_EVENT_INTERVALS);
}

CtTimeSplit *ct_time_split_new(CtResult *result, CtId event, const CtAxis *axis)
{
    CtId intervals = ct_time_split_course(result, event);
    if (!intervals)
        return NULL;
    CtTimeSplit *time_split = g_new(CtTimeSplit, 1);
    time_split->lanes = g_hash_table_new_full(hash_lane, lanes_equal, free_lane, NULL);
    time_split->parts = ct_numbering_new(sizeof(Part), offsetof(Part, sums));
    time_split->buckets = axis->count;
    time_split->has_regions = ct_result_count(result, CT_NAMES) > 0;
    add_lanes(time_split, result, intervals, axis, false);
    if (time_split->has_regions)
        add_lanes(time_split, result, intervals, axis, true);
    return time_split;
}

void ct_time_split_free(CtTimeSplit *time_split)
{
    g_hash_table_unref(time_split->lanes);
    ct_numbering_free(time_split->parts);
    g_free(time_split);
}

void ct_time_split_add(CtTimeSplit *time_split, CtRow *row, const CtTallyKey *key,
                       const double values[CT_EXACT_COLUMN_COUNT])
{
    Part *part = ct_numbered(time_split->parts,
                             ct_number(time_split->parts, &(Part){row, closest_lane(time_split, key)}));
    for (int i = 0; i < CT_EXACT_COLUMN_COUNT; i++)
        part->sums[i] += values[i];
}

void ct_time_split_visit_shares(CtTimeSplit *time_split, const CtTallyKey *key, CtTimeShareVisitor *visit,
                                void *data)
{
    const Lane *lane = closest_lane(time_split, key);
    for (guint p = 0; lane->instructions > 0 && p < lane->portions->len; p++) {
        const Portion *portion = &g_array_index(lane->portions, Portion, p);
        if (portion->instructions > 0)
            visit(portion->bucket, portion->instructions / lane->instructions, data);
    }
}

/* `due` and `is_due` are by bucket. */
static void add_due(const Part *part, Unrounded *due, bool *is_due)
{
    const Lane *lane = part->lane;
    for (guint p = 0; lane->instructions > 0 && p < lane->portions->len; p++) {
        const Portion *portion = &g_array_index(lane->portions, Portion, p);
        long double share = (long double)portion->instructions / lane->instructions;
        for (int i = 0; i < CT_EXACT_COLUMN_COUNT; i++)
            due[portion->bucket].values[i] += part->sums[i] * share;
        is_due[portion->bucket] = true;
    }
}

/* Rounds the row's running total, after all its lanes are in: rounding each lane would drop what is rare in
 * every one of them. Leaves nothing due. */
static void distribute_row(const CtTimeSplit *time_split, CtRow *row, Unrounded *due, bool *is_due,
                           CtTimeSplitVisitor *visit, void *data)
{
    Unrounded reached = {0};
    double given[CT_EXACT_COLUMN_COUNT] = {0};
    for (guint bucket = 1; bucket <= time_split->buckets; bucket++) {
        if (!is_due[bucket])
            continue;
        double values[CT_EXACT_COLUMN_COUNT];
        for (int i = 0; i < CT_EXACT_COLUMN_COUNT; i++) {
            reached.values[i] += due[bucket].values[i];
            values[i] = round((double)reached.values[i]) - given[i];
            given[i] += values[i];
        }
        visit(row, bucket, values, data);
        due[bucket] = (Unrounded){0};
        is_due[bucket] = false;
    }
}

static int compare_rows(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const Part *)left)->row, b = (uintptr_t)((const Part *)right)->row;
    return CT_COMPARE(a, b);
}

void ct_time_split_distribute(const CtTimeSplit *time_split, CtTimeSplitVisitor *visit, void *data)
{
    g_autoptr(GArray) parts = g_array_copy(ct_numbering_records(time_split->parts));
    g_array_sort(parts, compare_rows);
    g_autofree Unrounded *due = g_new0(Unrounded, time_split->buckets + 1);
    g_autofree bool *is_due = g_new0(bool, time_split->buckets + 1);
    for (guint i = 0; i < parts->len; i++) {
        const Part *part = &g_array_index(parts, Part, i);
        add_due(part, due, is_due);
        if (i + 1 == parts->len || part[1].row != part->row)
            distribute_row(time_split, part->row, due, is_due, visit, data);
    }
}
