#include "analysis/loops/traffic.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/calls/transfers.h"
#include "base/order.h"
#include "result/simulated.h"

enum {
    LINE = 64,
    /* No loop is unrolled far enough to fill a longer stride with elements that are next to each other. */
    SKIPPING_STRIDE = 4 * LINE,
    LISTED_STRIDES = 3,
};

/* Of a loop's accesses, or of its bytes. */
static const double NOTABLE_SHARE = 0.1;
/* Of a level's misses. */
static const double CONFLICTING_SHARE = 0.3;

typedef struct {
    CtLocation at;
    int64_t stride;
    double references;
} Seen;

struct CtSeenStrides {
    const CtResult *result;
    GArray *seen; /* by location, and then with the most references first */
};

static void add_seen(const CtMeasurement *measurements, size_t count, void *data)
{
    CtSeenStrides *strides = data;
    for (const CtMeasurement *at = measurements; at < measurements + count; at++) {
        Seen seen = {*ct_result_location(strides->result, at->location), .references = (double)at->value};
        if (g_ascii_string_to_signed(ct_result_name(strides->result, at->data), 10, -G_MAXINT32, G_MAXINT32,
                                     &seen.stride, NULL))
            g_array_append_val(strides->seen, seen);
    }
}

static int compare_seen(const void *left, const void *right)
{
    const Seen *a = left, *b = right;
    return ct_location_compare(&a->at, &b->at) ?: CT_COMPARE(b->references, a->references);
}

CtSeenStrides *ct_seen_strides_new(CtResult *result)
{
    CtSeenStrides *strides = g_new(CtSeenStrides, 1);
    *strides = (CtSeenStrides){result, g_array_new(false, false, sizeof(Seen))};
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++)
        if (g_str_equal(ct_result_event(result, id)->name, CT_STRIDES_NAME))
            ct_result_scan(result, id, 0, G_MAXUINT64, add_seen, strides);
    g_array_sort(strides->seen, compare_seen);
    return strides;
}

void ct_seen_strides_free(CtSeenStrides *strides)
{
    g_array_unref(strides->seen);
    g_free(strides);
}

CtAccess ct_access_as_seen(const CtSeenStrides *strides, CtId function, uint64_t address, CtAccess access)
{
    const Seen *all = (const Seen *)strides->seen->data;
    CtLocation at = {function, address};
    size_t first = CT_PARTITION_POINT(i, strides->seen->len, ct_location_compare(&all[i].at, &at) < 0);
    bool is_left_open = access.step.kind == CT_STRIDE_VARIABLE || access.step.kind == CT_STRIDE_UNKNOWN;
    if (!is_left_open || first == strides->seen->len || ct_location_compare(&all[first].at, &at) != 0)
        return access;
    return (CtAccess){access.instruction,
                      {CT_STRIDE_FIXED, all[first].stride},
                      llabs(all[first].stride) >= SKIPPING_STRIDE};
}

void ct_stride_uses_add(GArray *uses, CtStride step, double runs)
{
    CtStrideUse use = {{step.kind, step.kind == CT_STRIDE_FIXED ? llabs(step.bytes) : 0}, runs};
    for (guint i = 0; i < uses->len; i++) {
        CtStrideUse *known = &g_array_index(uses, CtStrideUse, i);
        if (known->step.kind == use.step.kind && known->step.bytes == use.step.bytes) {
            known->runs += runs;
            return;
        }
    }
    g_array_append_val(uses, use);
}

static int compare_uses(const void *left, const void *right)
{
    return CT_COMPARE(((const CtStrideUse *)right)->runs, ((const CtStrideUse *)left)->runs);
}

CtLabel ct_strides_label(CtTable *table, GArray *uses)
{
    static const char *const kinds[] = {[CT_STRIDE_VARIABLE] = "variable",
                                        [CT_STRIDE_UNKNOWN] = "unknown",
                                        [CT_STRIDE_INDIRECT] = "indirect"};
    double all = 0;
    for (guint i = 0; uses && i < uses->len; i++)
        all += g_array_index(uses, CtStrideUse, i).runs;
    if (!(all > 0))
        return (CtLabel){0};
    g_array_sort(uses, compare_uses);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_null_terminated(LISTED_STRIDES, g_free, true);
    for (guint i = 0; i < MIN(uses->len, LISTED_STRIDES); i++) {
        const CtStrideUse *use = &g_array_index(uses, CtStrideUse, i);
        if (i == 0 || use->runs >= NOTABLE_SHARE * all)
            g_ptr_array_add(texts,
                            g_strdup(kinds[use->step.kind]) ?: g_strdup_printf("%" PRId64, use->step.bytes));
    }
    return ct_table_list(table, (const char *const *)texts->pdata);
}

static CtCell cell_of(const CtTable *table, const CtRow *row, const char *name)
{
    int index = ct_table_find_column(table, name);
    return index < 0 ? (CtCell){NAN} : row->cells[index];
}

CtLoopTraffic ct_loop_traffic(const CtTable *table, const CtRow *row)
{
    static const struct {
        const char *misses, *conflicts, *level, *next;
    } levels[] = {
        {CT_L1_MISSES_NAME, CT_L1_CONFLICTS_NAME, "L1", "l2"},
        {CT_L2_MISSES_NAME, CT_L2_CONFLICTS_NAME, "L2", "llc"},
        {CT_LLC_MISSES_NAME, NULL, NULL, "memory"},
    };
    double bytes = cell_of(table, row, "load-bytes").value + cell_of(table, row, "store-bytes").value;
    double notable = NOTABLE_SHARE * bytes / LINE;
    if (!(bytes > 0) || isnan(cell_of(table, row, CT_L1_MISSES_NAME).value))
        return (CtLoopTraffic){0};
    CtLoopTraffic traffic = {"l1"};
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        CtCell misses = cell_of(table, row, levels[i].misses);
        if (misses.value >= notable)
            traffic.feeder =
                misses.few_samples && misses.value - misses.margin < notable ? NULL : levels[i].next;
        CtCell conflicts = levels[i].conflicts ? cell_of(table, row, levels[i].conflicts) : (CtCell){0};
        if (!traffic.conflict_level &&
            conflicts.value - conflicts.margin >= fmax(notable, CONFLICTING_SHARE * misses.value)) {
            traffic.conflict_level = levels[i].level;
            traffic.conflict_share = fmin(conflicts.value / misses.value, 1);
        }
    }
    return traffic;
}
