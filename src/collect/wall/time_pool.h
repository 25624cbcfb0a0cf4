/* Time off the CPU whose amount is known, but whose place is only sampled. The time comes in pieces, and the
 * samples as claims on it. They are settled in short windows, going through both in order, so that each claim
 * gets its share of the window's total and a place is never given time from long before or after it was seen.
 */
#pragma once

#include "collect/wall/site.h"

typedef struct {
    uint64_t from, to;
    uint64_t blocked; /* the time, in two parts */
    uint64_t ready;
    CtWallSite *site; /* which gets what no other claims; or NULL */
} CtTimePiece;

typedef struct CtTimePool CtTimePool;

CtTimePool *ct_time_pool_new(void);
void ct_time_pool_free(CtTimePool *pool);

/* A piece is joined to the one before it, as long as they cover no more than `slice`. */
void ct_time_pool_add(CtTimePool *pool, const CtTimePiece *piece, uint64_t slice);

/* A claim with no site leaves its share to the pieces' own. Claims come in order of time. */
void ct_time_pool_claim(CtTimePool *pool, uint64_t time, CtWallSite *site, uint64_t weight);

/* The site of the claim that is nearest to that stretch of time, if it is near enough to stand for it; or
 * NULL. */
CtWallSite *ct_time_pool_nearest(const CtTimePool *pool, uint64_t from, uint64_t to);

/* Gives the site for time that has no claim and no site of its own. */
typedef CtWallSite *CtUnclaimedSite(uint64_t from, uint64_t to, void *data);

/* Charges the pieces whose claims will have come by `now`, or with UINT64_MAX all. `unclaimed` may be NULL if
 * every piece has a site. */
void ct_time_pool_settle(CtTimePool *pool, uint64_t now, CtUnclaimedSite *unclaimed, void *data);
