/* The sums of one thread's counters since they were last written, by cluster and region. */
#pragma once

#include "exact/count_writer.h"
#include "exact/derived_counts.h"

typedef struct CtSheets CtSheets;

/* The arguments must outlive them. */
CtSheets *ct_sheets_new(CtCountWriter *count_writer, CtTranslatedCode *code);
void ct_sheets_free(CtSheets *sheets);

/* Adds the CtBlockCounts, and so many entries to the region; or with a `sign` of -1 takes them back. */
void ct_sheets_add(CtSheets *sheets, CtId cluster, CtId region, const GArray *counts, int64_t entries,
                   int sign);

/* Whether they take so much memory that they should not wait to be written. */
bool ct_sheets_are_large(const CtSheets *sheets);

/* Derives the counts of blocks, and writes them with the thread, time and span of `common`. Leaves nothing.
 */
void ct_sheets_write(CtSheets *sheets, CtMeasurement common);
