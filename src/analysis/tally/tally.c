#include "analysis/tally/tally.h"

#include <math.h>

#include "analysis/tally/phase_shares.h"
#include "base/hash.h"
#include "base/numbering.h"
#include "base/order.h"
#include "result/summary.h"

enum {
    FIRST_CHAINS = 64,
};

/* A CtTallyKey, with the number of its context for most of it. */
typedef struct {
    CtId location;
    uint32_t extent;
    CtId origin;
    CtId stack;
    uint32_t context;
    uint32_t bucket;
} Key;

typedef struct {
    Key key;
    uint32_t earlier; /* in its chain: an index plus one, or 0 */
    double value;
    double count;
    double squares;
} Sum;

struct CtTally {
    const CtScope *scope;
    const CtAxis *axis;
    CtNumbering *contexts;
    Sum *sums; /* with room for one for each chain */
    uint32_t sum_count;
    uint32_t *chains; /* the latest sum in each, as `earlier` */
    size_t chain_count;
    const CtEvent *event; /* that is being added */
};

CtTally *ct_tally_new(const CtScope *scope)
{
    static uint64_t all_times[] = {0, G_MAXUINT64};
    static const CtAxis always = {1, all_times};
    CtTally *tally = g_new(CtTally, 1);
    *tally = (CtTally){
        .scope = scope,
        .axis = scope->axis ?: &always,
        .contexts = ct_numbering_new(sizeof(CtTallyKey), sizeof(CtTallyKey)),
        .sums = g_new(Sum, FIRST_CHAINS),
        .chains = g_new0(uint32_t, FIRST_CHAINS),
        .chain_count = FIRST_CHAINS,
    };
    return tally;
}

/* Neighbouring locations get neighbouring chains, so that the blocks of exact counts go through them in
 * order. */
static inline uint32_t *chain_of(const CtTally *tally, Key key)
{
    uint64_t hash =
        ct_hash_add(ct_hash_add(ct_hash_add(key.context, (uint64_t)key.origin << 16), key.stack), key.bucket);
    return &tally->chains[((hash >> 32) + key.location) & (tally->chain_count - 1)];
}

static void link_sum(CtTally *tally, uint32_t index)
{
    uint32_t *chain = chain_of(tally, tally->sums[index].key);
    tally->sums[index].earlier = *chain;
    *chain = index + 1;
}

static Sum *new_sum(CtTally *tally, Key key)
{
    if (tally->sum_count == tally->chain_count) {
        g_free(tally->chains);
        tally->chain_count *= 4;
        tally->chains = g_new0(uint32_t, tally->chain_count);
        tally->sums = g_renew(Sum, tally->sums, tally->chain_count);
        for (uint32_t i = 0; i < tally->sum_count; i++)
            link_sum(tally, i);
    }
    tally->sums[tally->sum_count] = (Sum){key};
    link_sum(tally, tally->sum_count);
    return &tally->sums[tally->sum_count++];
}

static inline Sum *sum_of(CtTally *tally, Key key)
{
    for (uint32_t link = *chain_of(tally, key); link;) {
        Sum *sum = &tally->sums[link - 1];
        if (sum->key.location == key.location && sum->key.context == key.context &&
            sum->key.stack == key.stack && sum->key.bucket == key.bucket && sum->key.extent == key.extent &&
            sum->key.origin == key.origin)
            return sum;
        link = sum->earlier;
    }
    return new_sum(tally, key);
}

static inline Sum *add(CtTally *tally, Key key, double value, double count)
{
    Sum *sum = sum_of(tally, key);
    sum->value += value;
    sum->count += count;
    sum->squares += value * value;
    return sum;
}

/* Samples that repeat one reading are one draw of the code, so their squares must add up to the square of
 * their sum. */
static inline void add_sample(CtTally *tally, Key key, const CtMeasurement *measurement)
{
    double value = measurement->value;
    uint32_t repeats = key.location ? measurement->flags / CT_SAMPLE_REPEAT : 0;
    Sum *sum = add(tally, key, value, 1);
    if (repeats > 0)
        sum->squares += 2 * value * value * repeats;
}

/* The number of edges at or before `time`. */
static guint bucket_at(const CtAxis *axis, uint64_t time)
{
    return CT_PARTITION_POINT(i, axis->count + 1, axis->edges[i] <= time);
}

/* A timed wait is no single draw. It counts as the samples that it would have had, and is at least as firm.
 */
static void add_part(CtTally *tally, Key key, double value)
{
    double period = tally->event->method == CT_METHOD_SAMPLED ? tally->event->period : 0;
    Sum *sum = sum_of(tally, key);
    sum->value += value;
    sum->count += period > 0 ? value / period : 1;
    sum->squares += value * (period > 0 ? period : value);
}

/* Rounding the running total, rather than each part, keeps the parts whole and their sum exact. */
static void add_span(CtTally *tally, Key key, const CtMeasurement *measurement, uint64_t span, double share)
{
    const CtAxis *axis = tally->axis;
    uint64_t start = measurement->time - span;
    double value = measurement->value;
    for (key.bucket = MAX(bucket_at(axis, start), 1);
         key.bucket <= axis->count && axis->edges[key.bucket - 1] < measurement->time; key.bucket++) {
        double from = MAX(axis->edges[key.bucket - 1], start) - start;
        double to = MIN(axis->edges[key.bucket], measurement->time) - start;
        if (tally->event->is_level)
            add(tally, key, value * share * (to - from), share * (to - from));
        else
            add_part(tally, key, round(value * (to / span)) - round(value * (from / span)));
    }
}

static void add_measurements(const CtTallyKey *context, const CtMeasurement *measurements, size_t count,
                             void *data)
{
    CtTally *tally = data;
    uint32_t number = ct_number(tally->contexts, context);
    bool needs_code = ct_needs(tally->scope->needs, CT_NEED_CODE);
    bool needs_stack = ct_needs(tally->scope->needs, CT_NEED_STACK);
    const CtAxis axis = *tally->axis;
    for (const CtMeasurement *measurement = measurements; measurement < measurements + count; measurement++) {
        /* Exact counts need their code whatever the question, since most of their columns come from it. */
        bool has_code = needs_code || measurement->extent;
        Key key = {has_code ? measurement->location : 0, measurement->extent,
                   has_code ? measurement->origin : 0, needs_stack ? measurement->stack : 0, number};
        uint64_t span = MIN(measurement->span, measurement->time);
        if (span > 0) {
            add_span(tally, key, measurement, span, 1);
        } else if (measurement->time >= axis.edges[0] && measurement->time < axis.edges[axis.count]) {
            key.bucket = axis.count == 1 ? 1 : bucket_at(tally->axis, measurement->time);
            add_sample(tally, key, measurement);
        }
    }
}

static void add_by_phase(CtTally *tally, CtResult *result, CtId event)
{
    g_autoptr(GArray) shares = ct_phase_shares(tally->scope->phases, result, event);
    for (guint i = 0; i < shares->len; i++) {
        const CtPhaseShare *share = &g_array_index(shares, CtPhaseShare, i);
        uint64_t span = MIN(share->reading.span, share->reading.time);
        if (span > 0)
            add_span(tally,
                     (Key){.context = ct_number(tally->contexts, &(CtTallyKey){.phase = share->phase})},
                     &share->reading, span, share->share);
    }
}

void ct_tally_add(CtTally *tally, CtResult *result, CtId event)
{
    tally->event = ct_result_event(result, event);
    if (ct_needs(tally->scope->needs, CT_NEED_PHASE) && tally->event->is_background)
        add_by_phase(tally, result, event);
    else
        ct_tally_scan(result, event, tally->scope, add_measurements, tally);
}

static uint64_t place_of(const Sum *sum)
{
    return (uint64_t)sum->key.location << 32 | sum->key.extent;
}

/* The indices of the sums by location and extent, and then as they came. It sorts by one byte at a time. */
static uint32_t *sort_sums(const CtTally *tally)
{
    uint32_t count = tally->sum_count;
    uint32_t *order = g_new(uint32_t, count);
    g_autofree uint32_t *spare = g_new(uint32_t, count);
    g_autofree uint64_t *places = g_new(uint64_t, count);
    uint64_t varying = 0;
    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
        places[i] = place_of(&tally->sums[i]);
        varying |= places[i] ^ places[0];
    }
    for (unsigned shift = 0; shift < 64; shift += CHAR_BIT) {
        if (!(uint8_t)(varying >> shift))
            continue;
        uint32_t starts[G_MAXUINT8 + 2] = {0};
        for (uint32_t i = 0; i < count; i++)
            starts[(uint8_t)(places[i] >> shift) + 1]++;
        for (int byte = 0; byte < G_MAXUINT8; byte++)
            starts[byte + 1] += starts[byte];
        for (uint32_t i = 0; i < count; i++)
            spare[starts[(uint8_t)(places[order[i]] >> shift)]++] = order[i];
        memcpy(order, spare, count * sizeof *order);
    }
    return order;
}

GPtrArray *ct_tally_finish(CtTally *tally)
{
    GPtrArray *entries = g_ptr_array_new_full(tally->sum_count, g_free);
    g_autofree uint32_t *order = sort_sums(tally);
    for (uint32_t i = 0; i < tally->sum_count; i++) {
        const Sum *sum = &tally->sums[order[i]];
        CtTallyEntry *entry = g_new(CtTallyEntry, 1);
        *entry = (CtTallyEntry){*(const CtTallyKey *)ct_numbered(tally->contexts, sum->key.context),
                                sum->value, sum->count, sum->squares};
        entry->key.location = sum->key.location;
        entry->key.extent = sum->key.extent;
        entry->key.origin = sum->key.origin;
        entry->key.stack = sum->key.stack;
        entry->key.bucket = sum->key.bucket;
        g_ptr_array_add(entries, entry);
    }
    ct_numbering_free(tally->contexts);
    g_free(tally->sums);
    g_free(tally->chains);
    g_free(tally);
    return entries;
}

/* NULL unless the result has a summary that tells apart just what the scope does. */
static GPtrArray *summarised(CtResult *result, CtId event, const CtScope *scope)
{
    unsigned of_code =
        CT_NEED_WORK | CT_NEED_LOOP | (ct_result_count(result, CT_FRAMES) == 0 ? CT_NEED_STACK : 0);
    bool suits =
        ct_needs(scope->needs, CT_NEED_CODE) && !(scope->needs & ~of_code) && ct_scope_is_whole_run(scope);
    const CtSummary *summary = suits ? ct_result_summary(result, event) : NULL;
    if (!summary)
        return NULL;
    GPtrArray *entries = g_ptr_array_new_full(summary->sums->len, g_free);
    for (guint i = 0; i < summary->sums->len; i++) {
        const CtLocationSum *sum = &g_array_index(summary->sums, CtLocationSum, i);
        CtTallyKey key = {.location = sum->location,
                          .origin = sum->origin,
                          .stack_end = sum->stack_end,
                          .flags = sum->flags,
                          .bucket = 1};
        g_ptr_array_add(entries, g_memdup2(&(CtTallyEntry){key, sum->value, sum->count, sum->squares},
                                           sizeof(CtTallyEntry)));
    }
    return entries;
}

GPtrArray *ct_tally(CtResult *result, CtId event, const CtScope *scope)
{
    GPtrArray *entries = summarised(result, event, scope);
    if (entries)
        return entries;
    CtTally *tally = ct_tally_new(scope);
    ct_tally_add(tally, result, event);
    return ct_tally_finish(tally);
}
