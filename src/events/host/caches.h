/* The data caches of this machine's CPUs. */
#pragma once

#include <stdint.h>

typedef enum {
    CT_HOST_L1,
    CT_HOST_L2,
    CT_HOST_L3,
    CT_HOST_CACHE_COUNT,
} CtHostCacheLevel;

typedef struct {
    uint64_t size;    /* in bytes; 0 if there is no such level, or if it is not known */
    unsigned ways;    /* or 0 */
    int first_sharer; /* the lowest of the CPUs that share it, which tells one such cache from another */
} CtHostCache;

CtHostCache ct_host_cache(int cpu, CtHostCacheLevel level);
