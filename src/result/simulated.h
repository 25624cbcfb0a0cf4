/* The events of CT_METHOD_SIMULATED, whose encoding is the geometry of the caches. */
#pragma once

#include "result/model.h"

#define CT_L1_MISSES_NAME "l1-misses"
#define CT_L2_MISSES_NAME "l2-misses"
#define CT_LLC_MISSES_NAME "llc-misses"
#define CT_MEMORY_READ_NAME "memory-read-bytes"
#define CT_MEMORY_WRITE_NAME "memory-write-bytes"
#define CT_L1_CONFLICTS_NAME "l1-conflict-misses"
#define CT_L2_CONFLICTS_NAME "l2-conflict-misses"
#define CT_STRIDES_NAME "[strides]"

enum {
    CT_REPLICATES = 8,
};

/* What was sampled is dealt to replicates 1 to CT_REPLICATES, each of which estimates that share of it. The
 * rest is in replicate 0. */
static inline unsigned ct_replicate_of(uint32_t flags)
{
    return MIN(flags / CT_SAMPLE_REPLICATE % (2 * CT_REPLICATES), CT_REPLICATES);
}
