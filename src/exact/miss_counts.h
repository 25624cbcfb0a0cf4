/* One thread's simulated misses, from its log to the result. They wait for the interval that they fell in,
 * and are then summed by its cluster. */
#pragma once

#include "exact/count_writer.h"

typedef struct CtMissCounts CtMissCounts;

/* The arguments must outlive them. */
CtMissCounts *ct_miss_counts_new(const CtCountWriter *count_writer, CtTranslatedCode *code);
void ct_miss_counts_free(CtMissCounts *misses);

/* `entries` are the CtMissEntries of one record. */
void ct_miss_counts_add(CtMissCounts *misses, const GArray *entries, CtId region);

/* Adds up those of the open interval in one region. */
void ct_miss_counts_total(const CtMissCounts *misses, CtId region, int64_t amounts[CT_MISS_COLUMNS]);

void ct_miss_counts_close_interval(CtMissCounts *misses, CtId cluster);

/* Whether they take so much memory that they should not wait to be written. */
bool ct_miss_counts_are_large(const CtMissCounts *misses);

/* Writes those of closed intervals, with the thread, time and span of `common`. */
void ct_miss_counts_write(CtMissCounts *misses, CtMeasurement common);
