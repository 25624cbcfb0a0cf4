#include "collect/wall/account.h"

#include "base/clock.h"
#include "collect/session/unmeasured.h"

enum {
    /* A thread's samples may lag this many periods behind its time before any counts as missing. */
    SLACK_PERIODS = 4,
    SLICES_PER_RUN = 1000,
    LONG_WAITS_PER_SLICE = 5,
    PARTS_PER_WAIT = 8,
    /* Waits of up to a millisecond are seen by chance. If none of a class was, those of a near one stand in.
     */
    SELDOM_SEEN_CLASSES = 8,
    NEIGHBOURING_CLASSES = 3,
};

static const uint64_t SHORTEST_SLICE = 10 * CT_NS_PER_MS, LONGEST_SLICE = 250 * CT_NS_PER_MS;
static const uint64_t SHORTEST_PART = 500 * CT_NS_PER_MS, LONGEST_PART = 30 * CT_NS_PER_SECOND;

void *ct_account_new(size_t size, const CtAccountMethods *methods, CtAccounts *accounts, pid_t pid, pid_t tid)
{
    CtAccount *account = g_malloc0(size);
    *account = (CtAccount){methods, accounts, pid, tid, .ready = {ct_time_pool_new(), ct_time_pool_new()}};
    return account;
}

void ct_account_free(CtAccount *account)
{
    account->methods->clear(account);
    ct_wall_site_release(account->sampled);
    ct_wall_site_release(account->latest);
    ct_wall_site_release(account->call);
    for (int place = 0; place < CT_UNKNOWN_PLACE_COUNT; place++)
        ct_wall_site_release(account->unknown[place]);
    for (int class = 0; class < CT_WAIT_CLASSES; class ++)
        g_clear_pointer(&account->waits[class], ct_time_pool_free);
    for (int class = 0; class < CT_READY_CLASSES; class ++)
        ct_time_pool_free(account->ready[class]);
    g_free(account);
}

CtWallSite *ct_account_new_unknown(const CtAccount *account, CtUnknownPlace place, CtState state)
{
    static const char *const names[] = {"[kernel]", "[unsampled]", "[unseen wait]"};
    CtAccounts *accounts = account->accounts;
    CtWallSites *sites = &accounts->sites;
    if (!accounts->locations[place])
        accounts->locations[place] = ct_unmeasured_location(
            sites->writer, names[place], place == CT_IN_KERNEL ? CT_MODULE_KERNEL : CT_MODULE_UNKNOWN);
    return ct_wall_site_new_at(sites, ct_ingest_thread(sites->ingest, account->pid, account->tid),
                               accounts->locations[place], state, account->latest);
}

CtWallSite *ct_account_unknown(CtAccount *account, CtUnknownPlace place)
{
    g_autoptr(CtWallSite) site = ct_account_new_unknown(account, place, CT_STATE_OTHER);
    if (!account->unknown[place] || !ct_wall_site_equal(site, account->unknown[place]))
        ct_wall_site_set(&account->unknown[place], site);
    return account->unknown[place];
}

static void charge_running(CtAccount *account, CtWallSite *site, uint64_t from, uint64_t to, uint64_t amount)
{
    ct_wall_site_charge(site, (CtWallCharge){from, to, amount, CT_STATE_RUNNING});
    account->running -= amount;
}

/* A timer that may not sample the kernel skips the beats that fall there. */
static void charge_unsampled(CtAccount *account, uint64_t time, uint64_t amount)
{
    CtUnknownPlace place = account->accounts->sees_kernel ? CT_UNSAMPLED : CT_IN_KERNEL;
    uint64_t from =
        amount > account->accounts->period ? MIN(account->charged, time - MIN(amount, time)) : time;
    bool is_in_call = account->call && from <= account->call_until;
    charge_running(account, is_in_call ? account->call : ct_account_unknown(account, place), from, time,
                   amount);
    account->in_kernel += amount;
    account->has_run_unsampled = true;
    account->charged = time;
}

/* In whole periods where it can be, since equal values take no room. */
void ct_account_charge_excess(CtAccount *account, uint64_t time)
{
    uint64_t period = account->accounts->period;
    if (!account->accounts->are_irregular && account->running / period > SLACK_PERIODS)
        charge_unsampled(account, time, (account->running / period - SLACK_PERIODS) * period);
}

void ct_account_sample(CtAccount *account, uint64_t time, uint64_t period, CtWallSite *site)
{
    const CtAccounts *accounts = account->accounts;
    account->methods->sample(account, time, period);
    uint64_t amount = MIN(account->running, period);
    if (accounts->sees_kernel && account->running >= 2 * period && !accounts->are_irregular)
        amount = 2 * period;
    charge_running(account, site, time, time, amount);
    ct_account_charge_excess(account, time);
    account->charged = time;
    ct_wall_site_set(&account->sampled, site);
    ct_wall_site_set(&account->latest, site);
}

static uint64_t slice_at(uint64_t time)
{
    return CLAMP(time / SLICES_PER_RUN, SHORTEST_SLICE, LONGEST_SLICE);
}

uint64_t ct_long_wait(uint64_t time)
{
    return slice_at(time) / LONG_WAITS_PER_SLICE;
}

bool ct_wait_is_due(uint64_t start, uint64_t from, uint64_t to)
{
    return to >= from + CLAMP((from - start) / PARTS_PER_WAIT, SHORTEST_PART, LONGEST_PART);
}

void ct_account_pool_wait(CtAccount *account, unsigned class, const CtTimePiece *piece, CtWallSite *site,
                          uint64_t weight)
{
    if (!account->waits[class])
        account->waits[class] = ct_time_pool_new();
    CtTimePool *pool = account->waits[class];
    ct_time_pool_add(pool, piece, slice_at(piece->to));
    if (site)
        ct_time_pool_claim(pool, piece->to, site, weight);
}

void ct_account_pool_ready(CtAccount *account, unsigned class, uint64_t from, uint64_t to, uint64_t amount,
                           CtWallSite *site)
{
    CtTimePiece piece = {from, to, .ready = amount, .site = site};
    if (amount > 0 && !site)
        piece.site = ct_account_unknown(account, CT_UNSAMPLED);
    ct_time_pool_add(account->ready[class], &piece, slice_at(to));
}

typedef struct {
    CtAccount *account;
    int class;
} Class;

static CtWallSite *place_unseen(uint64_t from, uint64_t to, void *data)
{
    const Class *own = data;
    CtTimePool *const *waits = own->account->waits;
    CtWallSite *site = NULL;
    for (int distance = 1; own->class < SELDOM_SEEN_CLASSES && distance <= NEIGHBOURING_CLASSES; distance++)
        for (int other = own->class + distance; other >= MAX(own->class - distance, 0); other -= 2 * distance)
            site = site || !waits[other] ? site : ct_time_pool_nearest(waits[other], from, to);
    return site ?: ct_account_unknown(own->account, CT_UNSEEN_WAIT);
}

/* What is left at the end is less than a few periods, and is taken to be like what came before. */
static void charge_rest(CtAccount *account, uint64_t time)
{
    bool is_brief = account->running <= SLACK_PERIODS * account->accounts->period;
    if (account->sampled && is_brief && (account->accounts->sees_kernel || !account->has_run_unsampled))
        charge_running(account, account->sampled, time, time, account->running);
    else if (account->has_run_unsampled)
        charge_unsampled(account, time, account->running);
    else if (account->running > 0)
        charge_running(account, ct_account_unknown(account, CT_UNSAMPLED), time, time, account->running);
}

void ct_account_flush(CtAccount *account, uint64_t time, bool is_end)
{
    account->methods->catch_up(account, time, is_end);
    ct_account_charge_excess(account, time);
    if (is_end)
        charge_rest(account, time);
    for (int class = 0; class < CT_WAIT_CLASSES; class ++)
        if (account->waits[class])
            ct_time_pool_settle(account->waits[class], is_end ? UINT64_MAX : time, place_unseen,
                                &(Class){account, class});
    for (int class = 0; class < CT_READY_CLASSES; class ++)
        ct_time_pool_settle(account->ready[class], is_end ? UINT64_MAX : time, NULL, NULL);
}
