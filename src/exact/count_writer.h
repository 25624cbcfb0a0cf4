/* What all of a run's threads share: its events in the result, and its clusters. */
#pragma once

#include "exact/data_names.h"
#include "exact/translated_code.h"
#include "phases/clusterer.h"

/* Intervals that hold next to nothing but spin-waiting. */
#define CT_WAITING_CLUSTER (CT_CLUSTER_LIMIT + 1)

typedef struct {
    CtWriter *writer;
    CtId run;
    CtExecuted *executed;
    CtId instructions;
    CtId intervals;
    CtId transitions;
    CtId edges;
    CtId extras[CT_EXTRA_COUNT]; /* each is added when it is first needed, like the next */
    CtId region_entries;
    CtId misses[CT_MISS_COLUMNS];  /* these three only if caches are simulated */
    CtId courses[CT_MISS_COLUMNS]; /* 0 for the strides */
    CtDataNames *data_names;
    CtClusterer *clusterer;
    CtSparseSignature signature; /* of whichever interval is being added */
    CtEvent interval_event;
    uint64_t interval_count;
    uint64_t interval_sum;
    uint64_t total; /* instructions written so far */
} CtCountWriter;

void ct_count_writer_init(CtCountWriter *count_writer, const CtSessionParts *parts, uint64_t resolution);
void ct_count_writer_clear(CtCountWriter *count_writer);

/* Adds the events of simulated caches. */
void ct_count_writer_add_misses(CtCountWriter *count_writer, const char *geometry);

/* Intervals are stretched where closing them is dear, and finding phases needs to know how long they were. */
void ct_count_writer_count_interval(CtCountWriter *count_writer, int64_t instructions);
void ct_count_writer_flush(CtCountWriter *count_writer);

/* Writes that the bytes `from` to `to` of a block ran so many times, with the thread, cluster, region, time
 * and span of `common`. `block` may also be the counter of an indirect branch. */
void ct_count_writer_write_block(CtCountWriter *count_writer, CtTranslatedCode *code,
                                 const CtMeasurement *common, uint32_t block, unsigned from, unsigned to,
                                 int64_t times);

void ct_count_writer_write_entries(CtCountWriter *count_writer, const CtMeasurement *common, int64_t times);
