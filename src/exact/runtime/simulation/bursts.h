/* Decides which of a thread's references L1 is shown. They are cut into strata, and each has one burst at a
 * random place, after enough references to warm the cache. A young thread's strata are no longer than a
 * burst, and they grow with its age. */
#pragma once

#include "exact/runtime/simulation/caches.h"

typedef enum {
    CT_BURST_MEASURING,
    CT_BURST_WAITING,
    CT_BURST_WARMING,
} CtBurstStage;

typedef struct {
    CtBurstStage stage;
    int64_t left;    /* references in this stage */
    uint64_t age;    /* at the end of the stratum, in the length of a burst, as are the next three */
    uint32_t length; /* of the stratum */
    uint32_t after;  /* its burst */
    uint32_t warming;
    uint32_t count;
} CtBursts;

/* Call it when `left` is not positive. It also decides when the outer levels start to be sampled. */
void ct_bursts_advance(CtBursts *bursts, CtThreadCaches *caches);
