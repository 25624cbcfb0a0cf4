/* Decides which of a thread's references L1 is shown. They are cut into spans, each about long enough to fill
 * the cache. A burst is a span that is measured, after the one before it has warmed the cache.
 *
 * Each span has its own chance of being a burst, which is fixed before it starts, and its misses count for
 * the inverse of that. The chance is higher in a young thread, and after a span that had a large part of the
 * thread's misses so far, as the sampled sets of L2 suggest. So code that misses a lot gets its bursts,
 * however short it is. */
#pragma once

#include "exact/runtime/simulation/caches.h"

enum {
    CT_BURST_STRATA = 32,
};

typedef struct {
    uint64_t references; /* in this span, for the caller to add to */
    uint64_t longest;    /* references that end it */
    uint64_t most_misses;
    bool is_shown;
    CtBurst next;
    uint64_t age, missed;              /* references and likely misses before it */
    uint64_t chances[CT_BURST_STRATA]; /* their sums, with 32 bits of fraction */
    uint64_t turns;                    /* of loops */
} CtBursts;

/* For the function below. It also decides when the outer levels start to be sampled. */
void ct_bursts_advance(CtBursts *bursts, CtThreadCaches *caches, CtReferenceTag tag);

/* Whether L1 is to be shown the next few references, of which `tag` is the first's. */
static inline bool ct_bursts_show_next(CtBursts *bursts, CtThreadCaches *caches, CtReferenceTag tag)
{
    if (bursts->references >= bursts->longest || caches->likely_l1_misses >= bursts->most_misses)
        ct_bursts_advance(bursts, caches, tag);
    return bursts->is_shown;
}
