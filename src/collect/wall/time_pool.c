#include "collect/wall/time_pool.h"

#include "base/clock.h"

enum {
    RIPE_CLAIMS = 32,
};

/* A piece with less time than this takes in the next, even if that has another site. */
static const uint64_t SMALLEST_PIECE = 250 * CT_NS_PER_US;

typedef struct {
    CtWallSite *site;
    uint64_t amount; /* a claim's weight, or the nanoseconds of a piece that go to the site */
} Share;

struct CtTimePool {
    GArray *pieces;
    GArray *claims; /* of Share */
    bool has_spent_claims;
};

static void clear_piece(void *piece)
{
    ct_wall_site_release(((CtTimePiece *)piece)->site);
}

static void clear_claim(void *claim)
{
    ct_wall_site_release(((Share *)claim)->site);
}

CtTimePool *ct_time_pool_new(void)
{
    CtTimePool *pool = g_new0(CtTimePool, 1);
    pool->pieces = g_array_new(false, false, sizeof(CtTimePiece));
    pool->claims = g_array_new(false, false, sizeof(Share));
    g_array_set_clear_func(pool->pieces, clear_piece);
    g_array_set_clear_func(pool->claims, clear_claim);
    return pool;
}

void ct_time_pool_free(CtTimePool *pool)
{
    g_array_unref(pool->pieces);
    g_array_unref(pool->claims);
    g_free(pool);
}

static uint64_t amount_of(const CtTimePiece *piece)
{
    return piece->blocked + piece->ready;
}

void ct_time_pool_add(CtTimePool *pool, const CtTimePiece *piece, uint64_t slice)
{
    if (amount_of(piece) == 0)
        return;
    guint count = pool->pieces->len;
    CtTimePiece *last = count > 0 ? &g_array_index(pool->pieces, CtTimePiece, count - 1) : NULL;
    bool is_alike =
        last && (last->site == piece->site || amount_of(last) + amount_of(piece) < SMALLEST_PIECE);
    if (is_alike && piece->to <= last->from + slice) {
        last->from = MIN(last->from, piece->from);
        last->to = MAX(last->to, piece->to);
        last->blocked += piece->blocked;
        last->ready += piece->ready;
        return;
    }
    ct_wall_site_acquire(piece->site);
    g_array_append_vals(pool->pieces, piece, 1);
}

void ct_time_pool_claim(CtTimePool *pool, CtWallSite *site, uint64_t weight)
{
    if (weight == 0 || ct_wall_site_is_paused(site))
        return;
    if (pool->has_spent_claims)
        g_array_set_size(pool->claims, 0);
    pool->has_spent_claims = false;
    g_array_append_vals(pool->claims, &(Share){ct_wall_site_acquire(site), weight}, 1);
}

uint64_t ct_time_pool_start(const CtTimePool *pool)
{
    return pool->pieces->len > 0 ? g_array_index(pool->pieces, CtTimePiece, 0).from : UINT64_MAX;
}

bool ct_time_pool_is_claimed(const CtTimePool *pool)
{
    return pool->claims->len > 0;
}

bool ct_time_pool_is_ripe(const CtTimePool *pool)
{
    return !pool->has_spent_claims && pool->claims->len >= RIPE_CLAIMS;
}

static void add_share(GArray *shares, CtWallSite *site, uint64_t amount)
{
    for (guint i = 0; i < shares->len; i++) {
        Share *share = &g_array_index(shares, Share, i);
        if (ct_wall_site_equal(share->site, site)) {
            share->amount += amount;
            return;
        }
    }
    g_array_append_vals(shares, &(Share){site, amount}, 1);
}

static void charge_shares(const CtTimePiece *piece, const GArray *shares)
{
    double ready_part = (double)piece->ready / (double)amount_of(piece);
    for (guint i = 0; i < shares->len; i++) {
        const Share *share = &g_array_index(shares, Share, i);
        uint64_t ready = MIN((uint64_t)((double)share->amount * ready_part), share->amount);
        ct_wall_site_charge(share->site, (CtWallCharge){piece->from, piece->to, share->amount - ready});
        ct_wall_site_charge(share->site, (CtWallCharge){piece->from, piece->to, ready, CT_STATE_READY});
    }
}

void ct_time_pool_settle(CtTimePool *pool, CtWallSite *otherwise)
{
    const Share *claims = (Share *)pool->claims->data;
    guint count = pool->claims->len;
    double total = 0, weights = 0;
    for (guint i = 0; i < pool->pieces->len; i++)
        total += (double)amount_of(&g_array_index(pool->pieces, CtTimePiece, i));
    for (guint i = 0; i < count; i++)
        weights += (double)claims[i].amount;

    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(Share));
    guint next = 0;
    CtWallSite *claimant = NULL;
    uint64_t owed = count > 0 ? 0 : UINT64_MAX; /* to that claimant. The last takes whatever is left */
    for (guint i = 0; i < pool->pieces->len; i++) {
        const CtTimePiece *piece = &g_array_index(pool->pieces, CtTimePiece, i);
        g_array_set_size(shares, 0);
        for (uint64_t left = amount_of(piece), paid; left > 0; left -= paid, owed -= paid) {
            for (; owed == 0; next++) {
                claimant = claims[next].site;
                owed =
                    next + 1 < count ? (uint64_t)(total * (double)claims[next].amount / weights) : UINT64_MAX;
            }
            paid = MIN(left, owed);
            add_share(shares, claimant ?: piece->site ?: otherwise, paid);
        }
        charge_shares(piece, shares);
    }
    g_array_set_size(pool->pieces, 0);
    pool->has_spent_claims = true;
}

void ct_time_pool_drop_claims(CtTimePool *pool)
{
    g_array_set_size(pool->claims, 0);
}

void ct_time_pool_copy_claims(CtTimePool *pool, const CtTimePool *other)
{
    for (guint i = 0; i < other->claims->len; i++) {
        const Share *claim = &g_array_index(other->claims, Share, i);
        ct_time_pool_claim(pool, claim->site, claim->amount);
    }
}
