/* Turns the program's code into code that does the same and counts its blocks. This is the seam between what
 * chooses code and counters, and what knows the processor. Callers hold the lock. Each function adds to the
 * cache and the journal, and gives false if there is no room. */
#pragma once

#include "exact/runtime/cache/links.h"
#include "exact/runtime/plan/fragment.h"
#include "exact/runtime/plan/region.h"

bool ct_translate_fragment(CtFragment *fragment, bool with_pad);

/* Its layout and counters have been chosen. Threads go to it from then on. */
bool ct_translate_region(const CtRegion *region);

/* A pad for code that has been translated without one. */
bool ct_translate_pad(const CtCacheEntry *entry);

/* A site's pad for one target. It is not connected. */
bool ct_translate_edge(unsigned site, const CtCacheEntry *target);
