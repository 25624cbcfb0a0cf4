#include "exact/count_writer.h"

/* Counts are written every second, and summed up in the file so that it does not grow with the run. */
static CtId add_summed_event(const CtBooks *books, const char *name, const char *unit, bool is_background)
{
    CtEvent event = {books->run,   name, "exact", unit, 1, CT_METHOD_EXACT, .is_background = is_background,
                     .coverage = 1};
    CtId id = ct_writer_add_event(books->writer, &event);
    ct_writer_keep_summed(books->writer, id);
    return id;
}

void ct_books_init(CtBooks *books, CtWriter *writer, CtId run, uint64_t resolution)
{
    *books = (CtBooks){writer, run, .clusterer = ct_clusterer_new()};
    books->instructions = add_summed_event(books, "instructions", "events", false);
    books->transitions = add_summed_event(books, CT_TRANSITIONS_EVENT, "events", true);
    books->interval_event = (CtEvent){run,
                                      CT_INTERVALS_EVENT,
                                      "exact",
                                      "events",
                                      1,
                                      CT_METHOD_EXACT,
                                      .is_background = true,
                                      .period = resolution,
                                      .coverage = 1};
    books->intervals = ct_writer_add_event(writer, &books->interval_event);
}

void ct_books_count_interval(CtBooks *books, int64_t instructions)
{
    books->interval_count++;
    books->interval_sum += instructions;
}

void ct_books_flush(CtBooks *books)
{
    CtEvent event = books->interval_event;
    event.period = MAX(event.period, books->interval_sum / MAX(books->interval_count, 1));
    ct_writer_update_event(books->writer, books->intervals, &event);
}

void ct_books_clear(CtBooks *books)
{
    ct_clusterer_free(books->clusterer);
}

static void write_value(const CtBooks *books, CtMeasurement *measurement, CtId event, int64_t value)
{
    measurement->event = event;
    measurement->value = value;
    if (value)
        ct_writer_add_measurement(books->writer, measurement);
}

void ct_books_write_block(CtBooks *books, CtCode *code, const CtMeasurement *common, uint32_t block,
                          unsigned from, unsigned to, int64_t times)
{
    CtStretch stretches[CT_STRETCH_LIMIT];
    size_t count = ct_code_describe(code, block, from, to, stretches);
    CtMeasurement measurement = *common;
    for (const CtStretch *stretch = stretches; stretch < stretches + count; stretch++) {
        measurement.location = stretch->location;
        measurement.extent = stretch->extent;
        books->total += (uint64_t)times * stretch->extent;
        if (stretch->extent) {
            write_value(books, &measurement, books->instructions, times);
            continue;
        }
        if (!books->loaded) {
            books->loaded = add_summed_event(books, "load-bytes", "bytes", false);
            books->stored = add_summed_event(books, "store-bytes", "bytes", false);
        }
        write_value(books, &measurement, books->loaded, (int64_t)((uint64_t)times * stretch->loaded));
        write_value(books, &measurement, books->stored, (int64_t)((uint64_t)times * stretch->stored));
    }
}
