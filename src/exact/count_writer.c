#include "exact/count_writer.h"

#include "result/simulated.h"

/* Counts are written every second, and summed up in the file so that it does not grow with the run. */
static CtId add_summed_event(const CtCountWriter *count_writer, CtEventKind kind, const char *name,
                             const char *unit)
{
    CtEvent event = {count_writer->run, name, "exact", unit, 1, CT_METHOD_EXACT, .coverage = 1, .kind = kind};
    event.is_background = kind == CT_EVENT_TRANSITIONS;
    CtId id = ct_writer_add_event(count_writer->writer, &event);
    ct_writer_keep_summed(count_writer->writer, id);
    return id;
}

void ct_count_writer_init(CtCountWriter *count_writer, const CtSessionParts *parts, uint64_t resolution)
{
    CtWriter *writer = parts->writer;
    CtId run = parts->run;
    *count_writer =
        (CtCountWriter){writer, run, ct_ingest_executed(parts->ingest), .clusterer = ct_clusterer_new()};
    count_writer->instructions = add_summed_event(count_writer, CT_EVENT_BLOCKS, "instructions", "events");
    count_writer->edges = add_summed_event(count_writer, CT_EVENT_EDGES, "entries", "events");
    count_writer->transitions =
        add_summed_event(count_writer, CT_EVENT_TRANSITIONS, "[transitions]", "events");
    count_writer->interval_event = (CtEvent){run,
                                             "[intervals]",
                                             "exact",
                                             "events",
                                             1,
                                             CT_METHOD_EXACT,
                                             .is_background = true,
                                             .period = resolution,
                                             .coverage = 1,
                                             .kind = CT_EVENT_INTERVALS};
    count_writer->intervals = ct_writer_add_event(writer, &count_writer->interval_event);
}

void ct_count_writer_add_misses(CtCountWriter *count_writer, const char *geometry)
{
    static const char *const names[CT_MISS_COLUMNS] = {
        CT_L1_MISSES_NAME,    CT_L2_MISSES_NAME,    CT_LLC_MISSES_NAME,   CT_MEMORY_READ_NAME,
        CT_MEMORY_WRITE_NAME, CT_L1_CONFLICTS_NAME, CT_L2_CONFLICTS_NAME, CT_STRIDES_NAME};
    count_writer->data_names = ct_data_names_new(count_writer->writer);
    for (CtMissColumn column = 0; column < CT_MISS_COLUMNS; column++) {
        const char *unit =
            column == CT_MEMORY_READ_BYTES || column == CT_MEMORY_WRITE_BYTES ? "bytes" : "events";
        CtEvent event = {count_writer->run,   names[column], geometry, unit, 1,
                         CT_METHOD_SIMULATED, .coverage = 1};
        event.is_background = column == CT_STRIDED_REFERENCES;
        event.kind = event.is_background ? CT_EVENT_STRIDES : CT_EVENT_AMOUNTS;
        count_writer->misses[column] = ct_writer_add_event(count_writer->writer, &event);
        ct_writer_keep_summed(count_writer->writer, count_writer->misses[column]);
        if (event.is_background)
            continue;
        g_autofree char *name = g_strdup_printf("[%s]", event.name);
        event.name = name;
        event.is_background = true;
        event.kind = CT_EVENT_COURSE;
        count_writer->courses[column] = ct_writer_add_event(count_writer->writer, &event);
    }
}

void ct_count_writer_count_interval(CtCountWriter *count_writer, int64_t instructions)
{
    count_writer->interval_count++;
    count_writer->interval_sum += instructions;
}

void ct_count_writer_flush(CtCountWriter *count_writer)
{
    CtEvent event = count_writer->interval_event;
    event.period = MAX(event.period, count_writer->interval_sum / MAX(count_writer->interval_count, 1));
    ct_writer_update_event(count_writer->writer, count_writer->intervals, &event);
}

void ct_count_writer_clear(CtCountWriter *count_writer)
{
    ct_clusterer_free(count_writer->clusterer);
    g_clear_pointer(&count_writer->data_names, ct_data_names_free);
}

static void write_value(const CtCountWriter *count_writer, CtMeasurement *measurement, CtId event,
                        int64_t value)
{
    measurement->event = event;
    measurement->value = value;
    if (value)
        ct_writer_add_measurement(count_writer->writer, measurement);
}

static CtId extra_event(CtCountWriter *count_writer, CtExtra extra)
{
    static const char *const names[CT_EXTRA_COUNT] = {"flops", "vector-flops", "load-bytes", "store-bytes"};
    if (!count_writer->extras[extra])
        count_writer->extras[extra] = add_summed_event(count_writer, CT_EVENT_AMOUNTS, names[extra],
                                                       extra >= CT_EXTRA_LOAD_BYTES ? "bytes" : "events");
    return count_writer->extras[extra];
}

void ct_count_writer_write_block(CtCountWriter *count_writer, CtTranslatedCode *code,
                                 const CtMeasurement *common, uint32_t block, unsigned from, unsigned to,
                                 int64_t times)
{
    CtMeasurement measurement = *common;
    const CtEdgeRecord *edge = ct_translated_code_edge(code, block);
    if (edge) {
        measurement.origin = ct_translated_code_last_location(code, edge->from);
        measurement.location = ct_translated_code_first_location(code, edge->to);
        write_value(count_writer, &measurement, count_writer->edges, times);
        return;
    }
    CtBlockPart parts[CT_BLOCK_PART_LIMIT];
    size_t count = ct_translated_code_describe(code, block, from, to, parts);
    for (const CtBlockPart *part = parts; part < parts + count; part++) {
        measurement.location = part->location;
        measurement.extent = part->extent;
        count_writer->total += (uint64_t)times * part->extent;
        ct_executed_add_cost(count_writer->executed, part->location,
                             (int64_t)((uint64_t)times * part->extent));
        if (part->extent)
            write_value(count_writer, &measurement, count_writer->instructions, times);
        for (CtExtra extra = 0; !part->extent && extra < CT_EXTRA_COUNT; extra++)
            if (part->amounts[extra])
                write_value(count_writer, &measurement, extra_event(count_writer, extra),
                            (int64_t)((uint64_t)times * part->amounts[extra]));
    }
}

void ct_count_writer_write_entries(CtCountWriter *count_writer, const CtMeasurement *common, int64_t times)
{
    if (times && !count_writer->region_entries)
        count_writer->region_entries =
            add_summed_event(count_writer, CT_EVENT_REGION_ENTRIES, "entries", "events");
    CtMeasurement measurement = *common;
    write_value(count_writer, &measurement, count_writer->region_entries, times);
}
