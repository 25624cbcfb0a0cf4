/* Time off the CPU whose amount is known, but whose place is only sampled. The time comes in pieces, and the
 * samples as claims on it. Settling goes through both in order, so that each claim gets its share of the
 * total and the time stays when it was. */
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

/* A claim with no site leaves its share to the pieces' own. */
void ct_time_pool_claim(CtTimePool *pool, CtWallSite *site, uint64_t weight);

/* The start of the earliest piece that has not been settled, or UINT64_MAX. */
uint64_t ct_time_pool_start(const CtTimePool *pool);

/* Whether it has claims, if only from earlier. */
bool ct_time_pool_is_claimed(const CtTimePool *pool);

/* Whether it has enough claims of its own to be settled. */
bool ct_time_pool_is_ripe(const CtTimePool *pool);

/* Charges all the pieces. `otherwise` gets what has no site, and may be NULL if there is no such time. */
void ct_time_pool_settle(CtTimePool *pool, CtWallSite *otherwise);

/* Claims that have been settled serve again until new ones come, unless they are dropped. */
void ct_time_pool_drop_claims(CtTimePool *pool);

/* For a pool that has no claims: takes those of `other`. */
void ct_time_pool_copy_claims(CtTimePool *pool, const CtTimePool *other);
