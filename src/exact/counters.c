#include "exact/counters.h"

enum {
    PAGE_COUNTERS = 512,
    PAGE_BYTES = PAGE_COUNTERS * sizeof(uint64_t),
};

struct CtCounters {
    const CtSharedFile *file;
    uint32_t slot;
    CtCode *code;
    GHashTable *pages; /* as they were at the last sweep, by number. Most threads touch few */
};

static CtId add_event(const CtCountEvents *events, const char *name, const char *unit)
{
    CtEvent event = {events->run, name, "exact", unit, 1, CT_METHOD_EXACT, .coverage = 1};
    return ct_writer_add_event(events->writer, &event);
}

CtCountEvents ct_count_events_add(CtWriter *writer, CtId run)
{
    CtCountEvents events = {writer, run};
    events.instructions = add_event(&events, "instructions", "events");
    return events;
}

CtCounters *ct_counters_new(const CtSharedFile *file, uint32_t slot, CtCode *code)
{
    CtCounters *counters = g_new(CtCounters, 1);
    *counters = (CtCounters){file, slot, code, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return counters;
}

void ct_counters_free(CtCounters *counters)
{
    g_hash_table_unref(counters->pages);
    g_free(counters);
}

static void write_value(const CtCountEvents *events, CtMeasurement *measurement, CtId event, int64_t value)
{
    measurement->event = event;
    measurement->value = value;
    if (value)
        ct_writer_add_measurement(events->writer, measurement);
}

static void write_stretches(CtCountEvents *events, CtMeasurement measurement, const CtStretch *stretches,
                            size_t count, uint64_t times)
{
    for (const CtStretch *stretch = stretches; stretch < stretches + count; stretch++) {
        measurement.location = stretch->location;
        measurement.extent = stretch->extent;
        events->total += times * stretch->extent;
        if (stretch->extent) {
            write_value(events, &measurement, events->instructions, (int64_t)times);
            continue;
        }
        if (!events->loaded) {
            events->loaded = add_event(events, "load-bytes", "bytes");
            events->stored = add_event(events, "store-bytes", "bytes");
        }
        write_value(events, &measurement, events->loaded, (int64_t)(times * stretch->loaded));
        write_value(events, &measurement, events->stored, (int64_t)(times * stretch->stored));
    }
}

static void sweep_page(CtCounters *counters, uint32_t page, CtCountEvents *events,
                       const CtMeasurement *common)
{
    uint64_t now[PAGE_COUNTERS];
    ct_shared_file_read(counters->file, counters->slot, CT_SLOT_HEADER_SIZE + (uint64_t)page * PAGE_BYTES,
                        now, sizeof now);
    uint64_t *before = g_hash_table_lookup(counters->pages, GUINT_TO_POINTER(page));
    if (!before) {
        before = g_malloc0(PAGE_BYTES);
        g_hash_table_insert(counters->pages, GUINT_TO_POINTER(page), before);
    }
    uint32_t first = page * PAGE_COUNTERS;
    for (uint32_t i = 0; i < MIN(PAGE_COUNTERS, ct_code_block_count(counters->code) - first); i++) {
        CtStretch stretches[CT_STRETCH_LIMIT];
        if (events && now[i] != before[i])
            write_stretches(events, *common, stretches,
                            ct_code_describe(counters->code, first + i, 0, UINT_MAX, stretches),
                            now[i] - before[i]);
        before[i] = now[i];
    }
}

static void apply_corrections(CtCounters *counters, CtCountEvents *events, const CtMeasurement *common)
{
    g_autoptr(GArray) corrections = ct_code_take_corrections(counters->code, counters->slot);
    for (guint i = 0; events && corrections && i < corrections->len; i++) {
        const CtCorrectionRecord *cut = &g_array_index(corrections, CtCorrectionRecord, i);
        CtStretch stretches[CT_STRETCH_LIMIT];
        size_t count =
            ct_code_describe(counters->code, cut->block, cut->counted ? MIN(cut->offset, UINT8_MAX) : 0,
                             cut->counted ? UINT_MAX : cut->offset, stretches);
        write_stretches(events, *common, stretches, count, cut->counted ? -1 : 1);
    }
}

void ct_counters_sweep(CtCounters *counters, CtCountEvents *events, const CtMeasurement *common)
{
    for (uint64_t page = 0;; page++) {
        uint64_t offset = CT_SLOT_HEADER_SIZE + page * PAGE_BYTES;
        page = (ct_shared_file_next_data(counters->file, counters->slot, offset) - CT_SLOT_HEADER_SIZE) /
               PAGE_BYTES;
        if (page * PAGE_COUNTERS >= ct_code_block_count(counters->code))
            break;
        sweep_page(counters, page, events, common);
    }
    apply_corrections(counters, events, common);
}
