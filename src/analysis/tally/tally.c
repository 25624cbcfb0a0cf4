#include "analysis/tally/tally.h"

#include <math.h>

#include "analysis/code/spin_finder.h"
#include "analysis/runs/repeats.h"
#include "analysis/tally/phase_shares.h"
#include "base/hash.h"
#include "base/order.h"

typedef struct {
    GHashTable *index;
    GPtrArray *entries;
    CtTallyEntry **latest; /* by location: mostly the one that is wanted, and far cheaper than the index */
    const CtScope *scope;
    const CtAxis *axis;
    const CtEvent *event;
    CtSpinFinder *spin; /* NULL unless samples are told apart by it */
    CtId clustered_run; /* whose clusters the measurements name */
} Tally;

static guint hash_key(const void *key)
{
    const uint32_t *words = key;
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof(CtTallyKey) / sizeof *words; i++)
        hash = ct_hash_add(hash, words[i]);
    return hash >> 32;
}

/* Word by word: the wider loads of memcmp would wait for the stores that have just made the key. */
static inline gboolean keys_equal(const void *left, const void *right)
{
    const uint32_t *a = left, *b = right;
#pragma GCC unroll 16
    for (size_t i = 0; i < sizeof(CtTallyKey) / sizeof *a; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

static CtTallyKey key_of(const Tally *tally, const CtMeasurement *measurement)
{
    unsigned needs = tally->scope->needs;
    CtTallyKey key = {.stack_end = measurement->stack_end, .flags = measurement->flags % CT_SAMPLE_REPEAT};
    /* Exact counts need their code whatever the question, since most of their columns come from it. */
    if (ct_needs(needs, CT_NEED_CODE) || measurement->extent) {
        key.location = measurement->location;
        key.extent = measurement->extent;
        key.origin = measurement->origin;
    }
    if (tally->spin && ct_spin_finder_next_sample(tally->spin, measurement))
        key.flags |= CT_TALLY_SPINS;
    if (ct_needs(needs, CT_NEED_STACK))
        key.stack = measurement->stack;
    if (ct_needs(needs, CT_NEED_THREAD))
        key.thread = measurement->thread;
    if (ct_needs(needs, CT_NEED_CPU)) {
        key.cpu = measurement->cpu;
        key.socket = measurement->socket;
    }
    if (ct_needs(needs, CT_NEED_CLUSTER))
        key.cluster = measurement->cluster;
    if (ct_needs(needs, CT_NEED_STATE))
        key.state = measurement->state;
    if (ct_needs(needs, CT_NEED_REGION))
        key.region = measurement->region;
    if (ct_needs(needs, CT_NEED_DATA))
        key.data = measurement->data;
    if (ct_needs(needs, CT_NEED_PHASE))
        key.phase = ct_phase_map_find(tally->scope->phases, tally->clustered_run, measurement);
    return key;
}

static CtTallyEntry *entry_of(Tally *tally, CtTallyKey key)
{
    CtTallyEntry *entry = g_hash_table_lookup(tally->index, &key);
    if (!entry) {
        entry = g_memdup2(&(CtTallyEntry){key}, sizeof *entry);
        g_hash_table_add(tally->index, entry);
        g_ptr_array_add(tally->entries, entry);
    }
    return entry;
}

static inline CtTallyEntry *add(Tally *tally, const CtTallyKey *key, double value, double count)
{
    CtTallyEntry *entry = tally->latest[key->location];
    if (!entry || !keys_equal(&entry->key, key))
        entry = tally->latest[key->location] = entry_of(tally, *key);
    entry->value += value;
    entry->count += count;
    entry->squares += value * value;
    return entry;
}

/* Samples that repeat one reading are one draw of the code, so their squares must add up to the square of
 * their sum. */
static void add_sample(Tally *tally, const CtTallyKey *key, const CtMeasurement *measurement)
{
    double value = measurement->value;
    uint32_t repeats = key->location ? measurement->flags / CT_SAMPLE_REPEAT : 0;
    CtTallyEntry *entry = add(tally, key, value, 1);
    if (repeats > 0)
        entry->squares += 2 * value * value * repeats;
}

/* The number of edges at or before `time`. */
static guint bucket_at(const CtAxis *axis, uint64_t time)
{
    return CT_PARTITION_POINT(i, axis->count + 1, axis->edges[i] <= time);
}

/* Rounding the running total, rather than each part, keeps the parts whole and their sum exact. */
static void add_span(Tally *tally, CtTallyKey key, const CtMeasurement *measurement, uint64_t span,
                     double share)
{
    const CtAxis *axis = tally->axis;
    uint64_t start = measurement->time - span;
    double value = measurement->value;
    for (key.bucket = MAX(bucket_at(axis, start), 1);
         key.bucket <= axis->count && axis->edges[key.bucket - 1] < measurement->time; key.bucket++) {
        double from = MAX(axis->edges[key.bucket - 1], start) - start;
        double to = MIN(axis->edges[key.bucket], measurement->time) - start;
        if (tally->event->is_level)
            add(tally, &key, value * share * (to - from), share * (to - from));
        else
            add(tally, &key, round(value * (to / span)) - round(value * (from / span)), 1);
    }
}

static void add_measurements(const CtMeasurement *measurements, size_t count, void *data)
{
    Tally *tally = data;
    for (const CtMeasurement *measurement = measurements; measurement < measurements + count; measurement++) {
        CtTallyKey key = key_of(tally, measurement);
        uint64_t span = MIN(measurement->span, measurement->time);
        if (span > 0) {
            add_span(tally, key, measurement, span, 1);
            continue;
        }
        key.bucket = bucket_at(tally->axis, measurement->time);
        if (key.bucket >= 1 && key.bucket <= tally->axis->count)
            add_sample(tally, &key, measurement);
    }
}

static void add_by_phase(Tally *tally, CtResult *result, CtId event)
{
    g_autoptr(GArray) shares = ct_phase_shares(tally->scope->phases, result, event);
    for (guint i = 0; i < shares->len; i++) {
        const CtPhaseShare *share = &g_array_index(shares, CtPhaseShare, i);
        uint64_t span = MIN(share->reading.span, share->reading.time);
        if (span > 0)
            add_span(tally, (CtTallyKey){.phase = share->phase}, &share->reading, span, share->share);
    }
}

static int compare_entries(const void *left, const void *right)
{
    const CtTallyKey *a = *(const CtTallyKey *const *)left;
    const CtTallyKey *b = *(const CtTallyKey *const *)right;
    if (a->location != b->location)
        return a->location < b->location ? -1 : 1;
    return CT_COMPARE(a->extent, b->extent);
}

GPtrArray *ct_tally(CtResult *result, CtId event, const CtScope *scope)
{
    const CtAxis always = {1, (uint64_t[]){0, G_MAXUINT64}};
    const CtAxis *axis = scope->axis ? scope->axis : &always;
    g_autoptr(GHashTable) index = g_hash_table_new(hash_key, keys_equal);
    g_autofree CtTallyEntry **latest = g_new0(CtTallyEntry *, ct_result_count(result, CT_LOCATIONS) + 1);
    Tally tally = {index, g_ptr_array_new_with_free_func(g_free), latest, scope,
                   axis,  ct_result_event(result, event)};
    tally.clustered_run = tally.event->run - ct_run_is_timing(result, tally.event->run);
    g_auto(CtSpinFinder) spin = {0};
    if (ct_needs(scope->needs, CT_NEED_SPIN) && tally.event->method == CT_METHOD_SAMPLED) {
        spin = ct_spin_finder(result);
        tally.spin = &spin;
    }
    /* Whether a sample spins may rest on those before the range. */
    uint64_t from = tally.spin ? 0 : axis->edges[0];
    if (ct_needs(scope->needs, CT_NEED_PHASE) && tally.event->is_background)
        add_by_phase(&tally, result, event);
    else
        ct_result_scan(result, event, from, axis->edges[axis->count], add_measurements, &tally);
    g_ptr_array_sort(tally.entries, compare_entries);
    return tally.entries;
}
