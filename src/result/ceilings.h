/* The most that a machine can compute and move in a second. A run keeps them among its literals, where
 * formulas find them too: `#ceiling_memory` for one thread, and `#ceiling_memory_all` for all together. */
#pragma once

#include "result/model.h"

typedef enum {
    CT_WIDTH_SCALAR,
    CT_WIDTH_128,
    CT_WIDTH_256,
    CT_WIDTH_512,
    CT_WIDTH_COUNT,
} CtWidth;

typedef enum {
    /* FLOPs, with one for each CtWidth. */
    CT_CEILING_DOUBLE,
    CT_CEILING_SINGLE = CT_CEILING_DOUBLE + CT_WIDTH_COUNT,
    /* Bytes that are read from the level. */
    CT_CEILING_L1 = CT_CEILING_SINGLE + CT_WIDTH_COUNT,
    CT_CEILING_L2,
    CT_CEILING_LLC,
    CT_CEILING_MEMORY_READ,
    /* Bytes that are read or written, with the lines that stores read first. */
    CT_CEILING_MEMORY,
    /* FLOPs on 128 bits of doubles without fused multiply-adds, whose ratio to those with them holds for all
     * widths. */
    CT_CEILING_UNFUSED,
    CT_CEILING_COUNT,
} CtCeiling;

/* All zeros if nothing is known. A rate is 0 where it was not measured. */
typedef struct {
    double one[CT_CEILING_COUNT];
    double all[CT_CEILING_COUNT];
    double llc_size;  /* the bytes of the last level that one thread could really keep, or 0 */
    unsigned threads; /* in `all`, a core each */
    bool was_busy;    /* other work ran meanwhile, so the true ceilings may be higher */
} CtCeilings;

/* "double-256", "memory". */
const char *ct_ceiling_name(CtCeiling ceiling);

static inline bool ct_ceiling_is_bandwidth(CtCeiling ceiling)
{
    return ceiling >= CT_CEILING_L1 && ceiling <= CT_CEILING_MEMORY;
}

/* The rate that each of so many threads can have while they all run; NAN if it is not known. */
double ct_ceiling_per_thread(const CtCeilings *ceilings, CtCeiling ceiling, double threads);

/* As literals: "ceiling_threads=2,ceiling_l1=...". The caller frees them. */
char *ct_ceilings_to_literals(const CtCeilings *ceilings);

/* Passes over the other literals, and over what it cannot read. */
CtCeilings ct_ceilings_from_literals(const char *literals);

/* For a name without its '#'. */
bool ct_is_ceiling_literal(const char *name);
