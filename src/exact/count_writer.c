#include "exact/count_writer.h"

/* Counts are written every second, and summed up in the file so that it does not grow with the run. */
static CtId add_summed_event(const CtCountWriter *count_writer, const char *name, const char *unit,
                             bool is_background)
{
    CtEvent event = {
        count_writer->run, name, "exact", unit, 1, CT_METHOD_EXACT, .is_background = is_background,
        .coverage = 1};
    CtId id = ct_writer_add_event(count_writer->writer, &event);
    ct_writer_keep_summed(count_writer->writer, id);
    return id;
}

void ct_count_writer_init(CtCountWriter *count_writer, CtWriter *writer, CtId run, uint64_t resolution)
{
    *count_writer = (CtCountWriter){writer, run, .clusterer = ct_clusterer_new()};
    count_writer->instructions = add_summed_event(count_writer, "instructions", "events", false);
    count_writer->transitions = add_summed_event(count_writer, CT_TRANSITIONS_EVENT, "events", true);
    count_writer->interval_event = (CtEvent){run,
                                             CT_INTERVALS_EVENT,
                                             "exact",
                                             "events",
                                             1,
                                             CT_METHOD_EXACT,
                                             .is_background = true,
                                             .period = resolution,
                                             .coverage = 1};
    count_writer->intervals = ct_writer_add_event(writer, &count_writer->interval_event);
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
}

static void write_value(const CtCountWriter *count_writer, CtMeasurement *measurement, CtId event,
                        int64_t value)
{
    measurement->event = event;
    measurement->value = value;
    if (value)
        ct_writer_add_measurement(count_writer->writer, measurement);
}

void ct_count_writer_write_block(CtCountWriter *count_writer, CtTranslatedCode *code,
                                 const CtMeasurement *common, uint32_t block, unsigned from, unsigned to,
                                 int64_t times)
{
    CtBlockPart parts[CT_BLOCK_PART_LIMIT];
    size_t count = ct_translated_code_describe(code, block, from, to, parts);
    CtMeasurement measurement = *common;
    for (const CtBlockPart *part = parts; part < parts + count; part++) {
        measurement.location = part->location;
        measurement.extent = part->extent;
        count_writer->total += (uint64_t)times * part->extent;
        if (part->extent) {
            write_value(count_writer, &measurement, count_writer->instructions, times);
            continue;
        }
        if (!count_writer->loaded) {
            count_writer->loaded = add_summed_event(count_writer, "load-bytes", "bytes", false);
            count_writer->stored = add_summed_event(count_writer, "store-bytes", "bytes", false);
        }
        write_value(count_writer, &measurement, count_writer->loaded,
                    (int64_t)((uint64_t)times * part->loaded));
        write_value(count_writer, &measurement, count_writer->stored,
                    (int64_t)((uint64_t)times * part->stored));
    }
}
