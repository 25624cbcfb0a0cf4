/* What every view of a sampled event would work out first, kept in a large result so that none has to: its
 * sums by location, and where the blame for each goes. A result reads the same without it. */
#pragma once

#include "result/reader.h"

/* Of the measurements that have these members, over the whole run. */
typedef struct {
    CtId location;
    CtId origin;
    uint32_t flags;
    CtStackEnd stack_end;
    double value;
    double count;
    double squares;
} CtLocationSum;

enum {
    /* Shares of a split sample are whole sixty-fourths. Those add up without rounding, so every way of
     * grouping a result gives the very same totals. */
    CT_SHARE_STEPS = 64,
};

/* Part of a sample at `location` from `origin`, and the instruction that is to blame for it. */
typedef struct {
    CtId location;
    CtId origin;
    CtId function;
    uint64_t address;
    uint32_t steps;
    uint32_t blame; /* these two as in analysis/code/skid.h */
    uint32_t shift;
} CtBlamedShare;

typedef struct {
    int64_t written; /* of the first run of the result that it was made from, which another may replace */
    GArray *sums;    /* CtLocationSum, by location */
    GArray *shares;  /* CtBlamedShare, with those of one sample together */
} CtSummary;

/* It belongs to the result. NULL unless this version stored one that is sound, and the code is not shared. */
const CtSummary *ct_result_summary(CtResult *result, CtId event);

/* Adds it to a finished result. If that fails, the result stays as it was. */
void ct_summary_store(const char *path, CtId event, const CtSummary *summary);
