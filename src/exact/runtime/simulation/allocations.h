/* Claims each block of the heap for the call that allocated it. Where one allocator calls another, that is
 * the outer one's caller. Frees are not followed, since the next allocation claims the memory anew. */
#pragma once

#include "exact/runtime/cache/trace.h"

enum {
    CT_RECENT_CALLERS = 256,
};

typedef struct {
    uint64_t return_address;
    uint32_t data;
} CtAllocationSite;

/* One thread's. It starts as zeros. */
typedef struct {
    uint64_t stack; /* at the start of the innermost allocator that is under way, or 0 */
    uint64_t return_address;
    uint64_t size;
    uint64_t result_at;
    bool maps;
    CtAllocationSite recent[CT_RECENT_CALLERS];
} CtAllocations;

/* It may take the lock. */
void ct_allocations_follow(CtAllocations *allocations, const CtAllocatorRecord *record);
