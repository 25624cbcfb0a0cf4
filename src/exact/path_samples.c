#include "exact/path_samples.h"

#include "ingest/frames.h"

struct CtPathSamples {
    const CtSessionParts *parts;
    CtId event;
    CtFrames *frames;
    GPtrArray *taken; /* CtPathRecord */
};

CtPathSamples *ct_path_samples_new(const CtSessionParts *parts)
{
    CtEvent event = {parts->run,
                     "[paths]",
                     "exact",
                     "events",
                     1,
                     CT_METHOD_ESTIMATED,
                     .is_background = true,
                     .coverage = 1,
                     .kind = CT_EVENT_PATHS};
    CtPathSamples *samples = g_new(CtPathSamples, 1);
    *samples = (CtPathSamples){parts, ct_writer_add_event(parts->writer, &event),
                               ct_frames_new(parts->writer), g_ptr_array_new_with_free_func(g_free)};
    ct_writer_keep_summed(parts->writer, samples->event);
    return samples;
}

void ct_path_samples_free(CtPathSamples *samples)
{
    ct_frames_free(samples->frames);
    g_ptr_array_unref(samples->taken);
    g_free(samples);
}

static void write_path(CtPathSamples *samples, CtTranslatedCode *code, const CtPathRecord *path,
                       CtMeasurement measurement)
{
    CtId frames[2 * CT_PATH_LIMIT];
    size_t count = 0;
    for (uint32_t i = path->depth; i-- > 0;) {
        const CtEdgeRecord *edge = ct_translated_code_edge(code, path->calls[i]);
        if (edge)
            frames[count++] = ct_translated_code_first_location(code, edge->to);
        frames[count++] = ct_translated_code_last_location(code, edge ? edge->from : path->calls[i]);
    }
    measurement.event = samples->event;
    measurement.time = MAX(path->time, samples->parts->origin) - samples->parts->origin;
    measurement.value = path->instructions;
    measurement.location = ct_translated_code_last_location(code, path->block);
    measurement.stack = ct_frames_store(samples->frames, 0, frames, count);
    ct_writer_add_measurement(samples->parts->writer, &measurement);
}

void ct_path_samples_write(CtPathSamples *samples, CtTranslatedCode *code, uint32_t slot, uint64_t time,
                           const CtThreadRegions *regions, const CtMeasurement *common)
{
    ct_translated_code_take_paths(code, slot, time, samples->taken);
    for (guint i = 0; common && i < samples->taken->len; i++) {
        const CtPathRecord *path = samples->taken->pdata[i];
        CtMeasurement measurement = *common;
        measurement.region = ct_thread_regions_at(regions, path->time);
        if (measurement.region != CT_PAUSED)
            write_path(samples, code, path, measurement);
    }
    g_ptr_array_set_size(samples->taken, 0);
}
