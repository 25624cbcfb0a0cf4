/* Decides what is translated, and when. Code runs in fragments at first, and is promoted to a region once the
 * counts of closed intervals show that it is hot. Callers hold the lock. */
#pragma once

#include "exact/runtime/cache/links.h"

/* Why there is no entry: an address that cannot be fetched, or else an obstacle. */
typedef struct {
    bool faults;
    uint64_t address;
    CtObstacle obstacle;
} CtTranslationFailure;

/* The way into the code at `address`, which is translated if need be; for an indirect branch, a pad. */
CtCacheEntry *ct_tiers_find_entry(uint64_t address, bool is_indirect, CtTranslationFailure *failure);

/* Give an interval's counts in order, then promote. */
void ct_tiers_add_count(uint32_t counter, int64_t count);
void ct_tiers_promote(void);
