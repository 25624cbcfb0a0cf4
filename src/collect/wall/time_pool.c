#include "collect/wall/time_pool.h"

#include "base/clock.h"
#include "base/order.h"

/* A piece with less time than this takes in the next, even if that has another site. */
static const uint64_t SMALLEST_PIECE = 250 * CT_NS_PER_US;
static const uint64_t WINDOW = 100 * CT_NS_PER_MS;
static const uint64_t MARGIN = 5 * CT_NS_PER_MS;     /* within which a claim is the window's own */
static const uint64_t REACH = 100 * CT_NS_PER_MS;    /* of a claim, to a window that has none */
static const uint64_t LATENESS = 700 * CT_NS_PER_MS; /* of pieces and claims */
/* Rare waits are seldom seen. Time between two claims of one site goes to it, if the second comes this soon.
 */
static const uint64_t PATIENCE = 4 * CT_NS_PER_SECOND;

typedef struct {
    CtWallSite *site;
    uint64_t weight;
    uint64_t time;
} Claim;

/* Of one piece. */
typedef struct {
    CtWallSite *site;
    uint64_t amount;
} Share;

/* Pieces that are settled together, and the claims that they are divided among. */
typedef struct {
    const CtTimePiece *pieces;
    guint piece_count;
    uint64_t from, to;
    const Claim *claims;
    guint claim_count;
} Window;

struct CtTimePool {
    GArray *pieces;
    GArray *claims;
};

static void clear_piece(void *piece)
{
    ct_wall_site_release(((CtTimePiece *)piece)->site);
}

static void clear_claim(void *claim)
{
    ct_wall_site_release(((Claim *)claim)->site);
}

CtTimePool *ct_time_pool_new(void)
{
    CtTimePool *pool = g_new0(CtTimePool, 1);
    pool->pieces = g_array_new(false, false, sizeof(CtTimePiece));
    pool->claims = g_array_new(false, false, sizeof(Claim));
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

void ct_time_pool_claim(CtTimePool *pool, uint64_t time, CtWallSite *site, uint64_t weight)
{
    if (weight == 0 || ct_wall_site_is_paused(site))
        return;
    g_array_append_vals(pool->claims, &(Claim){ct_wall_site_acquire(site), weight, time}, 1);
}

static guint claims_before(const CtTimePool *pool, uint64_t time)
{
    return CT_PARTITION_POINT(i, pool->claims->len, g_array_index(pool->claims, Claim, i).time < time);
}

static uint64_t distance_of(const Claim *claim, uint64_t from, uint64_t to)
{
    return claim->time < from ? from - claim->time : claim->time - MIN(to, claim->time);
}

static const Claim *nearest_claim(const CtTimePool *pool, uint64_t from, uint64_t to)
{
    const Claim *nearest = NULL;
    guint next = claims_before(pool, from);
    for (guint i = MAX(next, 1) - 1; i <= next && i < pool->claims->len; i++) {
        const Claim *claim = &g_array_index(pool->claims, Claim, i);
        if (distance_of(claim, from, to) <= (nearest ? distance_of(nearest, from, to) : REACH))
            nearest = claim;
    }
    return nearest;
}

CtWallSite *ct_time_pool_nearest(const CtTimePool *pool, uint64_t from, uint64_t to)
{
    const Claim *claim = nearest_claim(pool, from, to);
    return claim ? claim->site : NULL;
}

static Window window_from(const CtTimePool *pool, guint first)
{
    const CtTimePiece *pieces = &g_array_index(pool->pieces, CtTimePiece, first);
    Window window = {pieces, 1, pieces->from, pieces->to};
    while (first + window.piece_count < pool->pieces->len &&
           pieces[window.piece_count].to <= window.from + WINDOW)
        window.to = pieces[window.piece_count++].to;
    return window;
}

/* False if it is to wait for a later one. Pieces that have sites of their own need none. */
static bool find_claims(const CtTimePool *pool, uint64_t now, Window *window)
{
    guint first = claims_before(pool, window->from - MIN(MARGIN, window->from));
    guint end = claims_before(pool, window->to + MARGIN);
    const Claim *claims = (Claim *)pool->claims->data;
    window->claims = end > first ? claims + first : nearest_claim(pool, window->from, window->to);
    window->claim_count = end > first ? end - first : window->claims != NULL;
    if (window->claims || window->pieces->site || first == 0)
        return true;
    if (first == pool->claims->len)
        return now > window->to + PATIENCE;
    window->claims = &claims[first];
    window->claim_count = claims[first].site && claims[first - 1].site &&
                          ct_wall_site_equal(claims[first].site, claims[first - 1].site);
    return true;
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

static void settle_window(const Window *window, CtWallSite *otherwise)
{
    const Claim *claims = window->claims;
    guint count = window->claim_count;
    double total = 0, weights = 0;
    for (guint i = 0; i < window->piece_count; i++)
        total += (double)amount_of(&window->pieces[i]);
    for (guint i = 0; i < count; i++)
        weights += (double)claims[i].weight;

    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(Share));
    guint next = 0;
    CtWallSite *claimant = NULL;
    uint64_t owed = 0; /* to that claimant. The last takes whatever is left */
    for (const CtTimePiece *piece = window->pieces; piece < window->pieces + window->piece_count; piece++) {
        g_array_set_size(shares, 0);
        for (uint64_t left = amount_of(piece), paid; left > 0; left -= paid, owed -= paid) {
            for (; owed == 0; next++) {
                claimant = next < count ? claims[next].site : NULL;
                owed =
                    next + 1 < count ? (uint64_t)(total * (double)claims[next].weight / weights) : UINT64_MAX;
            }
            paid = MIN(left, owed);
            add_share(shares, claimant ?: piece->site ?: otherwise, paid);
        }
        charge_shares(piece, shares);
    }
}

void ct_time_pool_settle(CtTimePool *pool, uint64_t now, CtUnclaimedSite *unclaimed, void *data)
{
    guint settled = 0;
    uint64_t open_from = now - MIN(now, LATENESS + WINDOW);
    while (settled < pool->pieces->len) {
        Window window = window_from(pool, settled);
        if (window.to + LATENESS > now || !find_claims(pool, now, &window)) {
            open_from = MIN(open_from, window.from);
            break;
        }
        settle_window(&window,
                      unclaimed && !window.claim_count ? unclaimed(window.from, window.to, data) : NULL);
        settled += window.piece_count;
    }
    if (settled > 0)
        g_array_remove_range(pool->pieces, 0, settled);
    /* Other pools may yet ask for the nearest. */
    guint old = claims_before(pool, open_from - MIN(open_from, PATIENCE));
    if (old > 1)
        g_array_remove_range(pool->claims, 0, old - 1);
}
