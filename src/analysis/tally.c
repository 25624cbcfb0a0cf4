#include "analysis/tally.h"

#include <string.h>

typedef struct {
    GHashTable *index;
    GPtrArray *entries;
    unsigned needs;
    uint64_t from;
    uint64_t to;
} Tally;

static guint hash_key(const void *key)
{
    const uint32_t *words = key;
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof(CtTallyKey) / sizeof *words; i++)
        hash = (hash + words[i]) * 0x9e3779b97f4a7c15;
    return hash >> 32;
}

static gboolean keys_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(CtTallyKey)) == 0;
}

static CtTallyKey key_of(const CtMeasurement *measurement, unsigned needs)
{
    CtTallyKey key = {.stack_end = measurement->stack_end, .flags = measurement->flags};
    /* Exact counts need their code whatever the question, since most of their columns come from it. */
    if (ct_needs(needs, CT_NEED_CODE) || measurement->extent) {
        key.location = measurement->location;
        key.extent = measurement->extent;
        key.origin = measurement->origin;
    }
    if (ct_needs(needs, CT_NEED_STACK))
        key.stack = measurement->stack;
    if (ct_needs(needs, CT_NEED_THREAD))
        key.thread = measurement->thread;
    if (ct_needs(needs, CT_NEED_CPU)) {
        key.cpu = measurement->cpu;
        key.socket = measurement->socket;
    }
    return key;
}

static void add_measurements(const CtMeasurement *measurements, size_t count, void *data)
{
    Tally *tally = data;
    for (const CtMeasurement *measurement = measurements; measurement < measurements + count; measurement++) {
        uint64_t middle = measurement->time - MIN(measurement->span, measurement->time) / 2;
        if (middle < tally->from || middle >= tally->to)
            continue;
        CtTallyKey key = key_of(measurement, tally->needs);
        CtTallyEntry *entry = g_hash_table_lookup(tally->index, &key);
        if (!entry) {
            entry = g_memdup2(&(CtTallyEntry){key}, sizeof *entry);
            g_hash_table_add(tally->index, entry);
            g_ptr_array_add(tally->entries, entry);
        }
        double value = measurement->value;
        entry->value += value;
        entry->count++;
        entry->squares += value * value;
    }
}

static int compare_entries(const void *left, const void *right)
{
    const CtTallyKey *a = *(const CtTallyKey *const *)left;
    const CtTallyKey *b = *(const CtTallyKey *const *)right;
    if (a->location != b->location)
        return a->location < b->location ? -1 : 1;
    return (a->extent > b->extent) - (a->extent < b->extent);
}

GPtrArray *ct_tally(CtResult *result, CtId event, unsigned needs, uint64_t from, uint64_t to)
{
    g_autoptr(GHashTable) index = g_hash_table_new(hash_key, keys_equal);
    Tally tally = {index, g_ptr_array_new_with_free_func(g_free), needs, from, to};
    ct_result_scan(result, event, from, to, add_measurements, &tally);
    g_ptr_array_sort(tally.entries, compare_entries);
    return tally.entries;
}
