/* The kernel's totals give a thread's time running and ready, and the rest of its life it was blocked. The
 * totals are up to date only while it is off the CPU, so that is when the rest is worked out.
 *
 * A wait certainly went on from the first to the last time that it was seen. The rest of the blocked time is
 * the ends of those waits, and the waits that were not seen. If the kernel's count of waits shows that there
 * were none of those, the ends are certain too. Otherwise each wait claims the interval between two looks. */
#include "collect/wall/polled_account.h"

#include "base/clock.h"

static const uint64_t LONGEST_TICK = 10 * CT_NS_PER_MS; /* by which a running thread's total lags */

typedef struct {
    CtWallSite *site; /* NULL if there is no such wait */
    uint64_t start;
    uint64_t from; /* what came before has been written */
    uint64_t to;
    uint64_t weight;    /* of the look that found it */
    unsigned open_ends; /* that are not certain */
    uint64_t seen_for;
} Wait;

typedef struct {
    CtAccount account;
    uint64_t accounted; /* the time that the thread's states add up to */
    uint64_t balanced;  /* when the blocked time was last worked out */
    uint64_t observed;
    uint64_t run_time, ready_time, waits;
    Wait wait; /* the one that it was in when it was balanced */
    bool is_waiting;
} Polled;

static void extend_wait(Polled *polled, uint64_t to)
{
    if (!polled->wait.site || to <= polled->wait.to)
        return;
    polled->accounted += to - polled->wait.to;
    polled->wait.to = polled->balanced = to;
}

static void write_wait(Wait *wait)
{
    ct_wall_site_charge(wait->site, (CtWallCharge){wait->from, wait->to, wait->to - wait->from});
    wait->from = wait->to;
}

static void end_wait(Polled *polled)
{
    Wait *wait = &polled->wait;
    if (!wait->site)
        return;
    CtTimePiece piece = {wait->from, wait->to, wait->to - wait->from};
    uint64_t weight = wait->weight * wait->open_ends / 2;
    if (wait->to - wait->start >= MAX(ct_long_wait(wait->to), wait->weight)) {
        write_wait(wait);
        piece.blocked = 0;
    } else {
        weight = wait->weight + wait->seen_for;
    }
    ct_account_pool_wait(&polled->account, 0, &piece, wait->site, weight);
    g_clear_pointer(&wait->site, ct_wall_site_release);
}

/* For an observation whose totals are up to date. `site` is that of a new wait, or NULL. */
static void balance(Polled *polled, uint64_t time, const CtThreadObservation *observation, CtWallSite *site)
{
    CtAccount *account = &polled->account;
    uint64_t rest = time - MIN(polled->accounted, time), from = MIN(polled->balanced, time - rest);
    polled->accounted += rest;
    bool is_certain = polled->waits && observation->waits == polled->waits + 1;
    unsigned ends = (polled->wait.site != NULL) + (site != NULL);
    /* Time that ptrace or a hypervisor took is in none of the kernel's totals. */
    uint64_t held = is_certain && ends == 0 ? rest : MIN(observation->held, rest);
    ct_account_pool_ready(account, 0, from, time, held, account->latest);
    rest -= held;

    uint64_t end = is_certain && ends > 0 ? rest / ends : 0;
    polled->wait.to += end;
    polled->wait.open_ends += !is_certain;
    end_wait(polled);
    ct_account_pool_wait(account, 0, &(CtTimePiece){from, time, is_certain ? 0 : rest}, NULL, 0);
    polled->wait =
        (Wait){ct_wall_site_acquire(site), time - end, time - end, time, observation->weight, !is_certain};
    polled->waits = observation->waits;
    polled->balanced = time;
}

static void observe(CtAccount *account, uint64_t time, const CtThreadObservation *observation,
                    CtWallSite *site)
{
    Polled *polled = (Polled *)account;
    if (polled->wait.site)
        polled->wait.seen_for += observation->waited_until - MIN(polled->wait.to, observation->waited_until);
    extend_wait(polled, observation->waited_until);
    uint64_t running = observation->run_time - MIN(polled->run_time, observation->run_time);
    uint64_t ready = observation->ready_time - MIN(polled->ready_time, observation->ready_time);
    polled->run_time += running;
    polled->ready_time += ready;
    polled->accounted += running + ready;
    account->running += running;
    ct_account_pool_ready(account, 0, MIN(polled->observed, time - MIN(ready, time)), time, ready,
                          account->latest);
    polled->observed = time;
    if (observation->state == CT_STATE_READY)
        ct_time_pool_claim(account->ready[0], time, site, observation->weight);
    if (observation->is_stop || site)
        balance(polled, time, observation, observation->is_stop ? NULL : site);
    polled->is_waiting = polled->wait.site && (site || observation->is_same_wait);
    if (observation->is_same_wait && polled->wait.site &&
        ct_wait_is_due(polled->wait.start, polled->wait.from, polled->wait.to))
        write_wait(&polled->wait);
}

/* The stop that took it has been observed. */
static void sample(CtAccount *account G_GNUC_UNUSED, uint64_t time G_GNUC_UNUSED,
                   uint64_t period G_GNUC_UNUSED)
{
}

/* The totals of a thread that has gone cannot be read, so it is taken to have gone on as it was. */
static void catch_up(CtAccount *account, uint64_t time, bool is_end)
{
    Polled *polled = (Polled *)account;
    if (!is_end)
        return;
    uint64_t unseen = time - MIN(MAX(polled->observed, polled->accounted), time);
    if (polled->is_waiting) {
        extend_wait(polled, polled->wait.to + unseen);
    } else {
        unseen = MIN(unseen + LONGEST_TICK, time - MIN(polled->accounted, time));
        double ready_part =
            (double)polled->ready_time / (double)MAX(polled->ready_time + polled->run_time, 1);
        uint64_t ready = (uint64_t)(ready_part * (double)unseen);
        ct_account_pool_ready(account, 0, time - unseen, time, ready, account->latest);
        account->running += unseen - ready;
        polled->accounted += unseen;
    }
    balance(polled, time, &(CtThreadObservation){0}, NULL);
}

static void clear(CtAccount *account)
{
    ct_wall_site_release(((Polled *)account)->wait.site);
}

CtAccount *ct_polled_account_new(CtAccounts *accounts, pid_t pid, pid_t tid, uint64_t time,
                                 const CtThreadObservation *first)
{
    static const CtAccountMethods methods = {observe, sample, catch_up, clear};
    Polled *polled = ct_account_new(sizeof *polled, &methods, accounts, pid, tid);
    uint64_t age = first->run_time + first->ready_time;
    if (time < accounts->start + age) { /* it is older than the measuring */
        double earlier = 1 - (double)(time - accounts->start) / (double)age;
        polled->run_time = (uint64_t)(earlier * (double)first->run_time);
        polled->ready_time = (uint64_t)(earlier * (double)first->ready_time);
    }
    age = MIN(MAX(age, first->age), time - accounts->start);
    polled->accounted = polled->balanced = polled->observed = polled->account.charged = time - age;
    return &polled->account;
}
