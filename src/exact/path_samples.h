/* Writes the samples of call paths that the threads of a run take. */
#pragma once

#include "exact/thread_regions.h"
#include "exact/translated_code.h"

typedef struct CtPathSamples CtPathSamples;

/* `parts` must outlive it. */
CtPathSamples *ct_path_samples_new(const CtSessionParts *parts);
void ct_path_samples_free(CtPathSamples *samples);

/* Takes those of the thread in `slot` up to `time`, on CLOCK_MONOTONIC, and writes them with the thread and
 * cluster of `common`. If that is NULL they are dropped. */
void ct_path_samples_write(CtPathSamples *samples, CtTranslatedCode *code, uint32_t slot, uint64_t time,
                           const CtThreadRegions *regions, const CtMeasurement *common);
