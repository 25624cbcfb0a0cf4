/* The switches give the length of every wait, and observations give the places of some. The chance that a
 * wait is seen depends on its length, so those that are not seen are divided among the seen ones of about the
 * same length.
 *
 * No record tells when a thread is woken, only when it next runs. The kernel's total of its time in line for
 * a CPU, less the times that it was preempted, is how much of its waits came after the waking. So a wait that
 * has ended is kept until an observation brings that total.
 *
 * A thread is preempted where it runs, which its samples show. One that gives up its CPU after a brief run
 * may be yielding in a loop instead, so that time is pooled apart.
 *
 * Where samples may not fall in the kernel, a thread that is much there is held at random times. A hold that
 * finds it in a system call gives that call its time in the kernel up to the next that does. Each call then
 * gets its share on average. No hold can find a page fault, so the time of those is left without a place. */
#include "collect/wall/switched_account.h"

#include "base/clock.h"

enum {
    MOST_ENDED = 4096,
    SHORTEST_CLASS_BITS = 13,
    RUNNING_PER_UNSEEN = 10, /* a thread that is preempted or in the kernel for less is never held */
};

/* A thread that was preempted just before it was held gave way to the recorder itself. */
static const uint64_t OWN_PREEMPTION = 50 * CT_NS_PER_US;
static const uint64_t MUCH_PREEMPTED = 10 * CT_NS_PER_MS, REQUEST_INTERVAL = 20 * CT_NS_PER_MS;
static const uint64_t BRIEF_RUN = 100 * CT_NS_PER_US;
static const uint64_t JUST_PREEMPTED = 500 * CT_NS_PER_US;
static const uint64_t MUCH_IN_KERNEL = 10 * CT_NS_PER_MS, CALL_LIFETIME = 300 * CT_NS_PER_MS;
static const uint64_t DEAREST_FAULT = 100 * CT_NS_PER_US;
static const uint64_t LONGEST_KEPT = 500 * CT_NS_PER_MS;

typedef struct {
    uint64_t start;
    uint64_t from;    /* what came before has been written */
    uint64_t to;      /* 0 while it goes on */
    CtWallSite *site; /* NULL unless it was seen */
    uint64_t weight;
} Wait;

typedef struct {
    CtAccount account;
    CtState state; /* running, ready, other for any wait, or none */
    uint64_t since;
    Wait wait;           /* the present one */
    GArray *ended;       /* of Wait */
    uint64_t ready_time; /* how much of the kernel's total is accounted for */
    bool knows_ready_time;
    uint64_t switched_in;
    bool ran_briefly;         /* before it was last switched out */
    uint64_t preempted;       /* lately: it wears off */
    uint64_t requested;       /* a hold */
    uint64_t in_kernel_noted; /* how much of the account's has led to a request, or has worn off */
    uint64_t in_kernel_at_hold, faults_at_hold;
} Switched;

static void clear_wait(void *wait)
{
    g_clear_pointer(&((Wait *)wait)->site, ct_wall_site_release);
}

static void charge_wait(Switched *switched, const Wait *wait, uint64_t ready)
{
    uint64_t length = wait->to - wait->start, woken = wait->to - ready;
    unsigned class = MIN(g_bit_storage((woken - wait->start) >> SHORTEST_CLASS_BITS), CT_WAIT_CLASSES - 1);
    CtTimePiece piece = {wait->from, wait->to, woken - wait->from, ready};
    if (wait->site && length >= ct_long_wait(wait->to)) {
        ct_wall_site_charge(wait->site, (CtWallCharge){wait->from, woken, piece.blocked});
        ct_wall_site_charge(wait->site, (CtWallCharge){woken, wait->to, ready, CT_STATE_READY});
        piece.blocked = piece.ready = 0;
    }
    ct_account_pool_wait(&switched->account, class, &piece, wait->site, MAX(length, wait->weight));
}

static uint64_t excess_of(const Wait *wait, uint64_t limit)
{
    return wait->to - wait->from - MIN(limit, wait->to - wait->from);
}

/* A few waits have most of the time in line, and that makes them the longest. So this finds the length beyond
 * which the waits have `ready` between them. */
static uint64_t longest_blocked(const Wait *waits, guint count, uint64_t ready)
{
    for (uint64_t limit = 0;;) {
        uint64_t excess = 0, longer = 0;
        for (guint i = 0; i < count; i++) {
            excess += excess_of(&waits[i], limit);
            longer += excess_of(&waits[i], limit) > 0;
        }
        if (excess <= ready + longer)
            return limit;
        limit += (excess - ready) / longer;
    }
}

/* Those that had ended by `time`, of which `ready` came after their wakings. */
static void charge_ended(Switched *switched, uint64_t time, uint64_t ready)
{
    const Wait *ended = (Wait *)switched->ended->data;
    guint count = 0;
    while (count < switched->ended->len && ended[count].to <= time)
        count++;
    uint64_t limit = longest_blocked(ended, count, ready);
    for (guint i = 0; i < count; i++)
        charge_wait(switched, &ended[i], excess_of(&ended[i], limit));
    if (count > 0)
        g_array_remove_range(switched->ended, 0, count);
}

static void note_preemption(Switched *switched, uint64_t time)
{
    const CtAccount *account = &switched->account;
    switched->preempted += time - switched->since;
    if (switched->preempted < MUCH_PREEMPTED || time < switched->requested + REQUEST_INTERVAL)
        return;
    switched->preempted = 0;
    switched->requested = time;
    account->accounts->request_hold(account->pid, account->tid,
                                    switched->ran_briefly ? CT_HOLD_MAY_YIELD : CT_HOLD_PREEMPTED,
                                    account->accounts->data);
}

static void note_running(Switched *switched, uint64_t length)
{
    CtAccount *account = &switched->account;
    account->running += length;
    switched->preempted -= MIN(switched->preempted, length / RUNNING_PER_UNSEEN);
    if (!account->accounts->sees_kernel && account->in_kernel - switched->in_kernel_noted >= MUCH_IN_KERNEL) {
        switched->in_kernel_noted = account->in_kernel;
        account->accounts->request_hold(account->pid, account->tid, CT_HOLD_IN_KERNEL,
                                        account->accounts->data);
    }
    switched->in_kernel_noted =
        MIN(switched->in_kernel_noted + length / RUNNING_PER_UNSEEN, account->in_kernel);
}

static void enter(Switched *switched, uint64_t time, CtState state)
{
    CtAccount *account = &switched->account;
    switched->since = MAX(switched->since, account->accounts->start);
    time = MAX(time, switched->since);
    if (switched->state == CT_STATE_RUNNING) {
        note_running(switched, time - switched->since);
    } else if (switched->state == CT_STATE_READY) {
        ct_account_pool_ready(account, switched->ran_briefly, switched->since, time, time - switched->since,
                              switched->ran_briefly || !account->sampled ? account->latest
                                                                         : account->sampled);
        switched->ready_time += time - switched->since;
        note_preemption(switched, time);
    } else if (switched->state == CT_STATE_OTHER) {
        switched->wait.to = time;
        g_array_append_val(switched->ended, switched->wait);
    }
    switched->state = state;
    switched->since = time;
    switched->wait = (Wait){time, time};
    if (switched->ended->len >= MOST_ENDED)
        charge_ended(switched, time, 0);
}

/* The first record of a thread that was there before measuring tells what it has been doing. */
static void assume(Switched *switched, CtState state)
{
    if (switched->state == CT_STATE_NONE)
        enter(switched, switched->since, state);
}

void ct_switched_account_switch(CtAccount *account, uint64_t time, CtState state)
{
    Switched *switched = (Switched *)account;
    assume(switched, state == CT_STATE_RUNNING ? CT_STATE_OTHER : CT_STATE_RUNNING);
    enter(switched, time, state);
    if (state == CT_STATE_RUNNING)
        switched->switched_in = time;
    else
        switched->ran_briefly = time - switched->switched_in < BRIEF_RUN;
}

static void sample(CtAccount *account, uint64_t time, uint64_t period G_GNUC_UNUSED)
{
    assume((Switched *)account, CT_STATE_RUNNING);
    enter((Switched *)account, time, CT_STATE_RUNNING);
}

/* An observation may come after the switch that ended its wait. NULL if it fell in none. */
static Wait *wait_at(Switched *switched, uint64_t time)
{
    assume(switched, CT_STATE_OTHER);
    if (time >= switched->since && switched->state != CT_STATE_OTHER) /* a record was lost */
        enter(switched, time, CT_STATE_OTHER);
    if (time >= switched->since)
        return &switched->wait;
    for (guint i = switched->ended->len; i-- > 0;) {
        Wait *wait = &g_array_index(switched->ended, Wait, i);
        if (wait->start <= time)
            return time <= wait->to ? wait : NULL;
    }
    return NULL;
}

/* A thread that stays in the kernel has no samples to bring this about. */
static void charge_kernel(Switched *switched)
{
    if (switched->account.accounts->sees_kernel)
        return;
    ct_account_charge_excess(&switched->account, switched->since);
    note_running(switched, 0);
}

/* For a thread that was running. `call` is NULL if it was in none. */
static void note_call(Switched *switched, uint64_t time, uint64_t faults, CtWallSite *call)
{
    CtAccount *account = &switched->account;
    uint64_t in_faults = (faults - MIN(switched->faults_at_hold, faults)) * DEAREST_FAULT;
    if (call && !ct_wall_site_is_paused(call)) {
        ct_wall_site_set(&account->call, call);
        account->call_until = MAX(time, switched->since) + CALL_LIFETIME;
    } else if (in_faults > account->in_kernel - switched->in_kernel_at_hold) {
        ct_wall_site_set(&account->call, NULL);
    }
    switched->faults_at_hold = faults;
    switched->in_kernel_at_hold = account->in_kernel;
}

/* `time` is just before it was asked to stop. */
static void observe_hold(Switched *switched, uint64_t time, const CtThreadObservation *observation,
                         CtWallSite *site)
{
    CtAccount *account = &switched->account;
    bool is_ready = switched->state == CT_STATE_READY;
    if (is_ready && time >= switched->since + OWN_PREEMPTION)
        ct_time_pool_claim(account->ready[switched->ran_briefly], time, site, observation->weight);
    bool was_running =
        is_ready ? time < switched->since + (switched->ran_briefly ? OWN_PREEMPTION : JUST_PREEMPTED)
                 : switched->state == CT_STATE_RUNNING;
    if (was_running && !account->accounts->sees_kernel)
        note_call(switched, time, observation->faults, site);
}

static void observe(CtAccount *account, uint64_t time, const CtThreadObservation *observation,
                    CtWallSite *site)
{
    Switched *switched = (Switched *)account;
    if (observation->is_held) { /* the recorder keeps it from a CPU, so this is no wait of its own */
        if (switched->state == CT_STATE_OTHER && time >= switched->since) {
            clear_wait(&switched->wait);
            switched->state = CT_STATE_READY;
        }
        return;
    }
    if (switched->state == CT_STATE_RUNNING)
        enter(switched, time, CT_STATE_RUNNING);
    charge_kernel(switched);
    if (observation->is_stop) {
        observe_hold(switched, time, observation, site);
        return;
    }
    Wait *wait = site ? wait_at(switched, time) : NULL;
    if (wait && !wait->site) {
        wait->site = ct_wall_site_acquire(site);
        wait->weight = observation->weight;
    }
    wait = &switched->wait;
    if (observation->is_same_wait && wait->site && ct_wait_is_due(wait->start, wait->from, time)) {
        ct_wall_site_charge(wait->site, (CtWallCharge){wait->from, time, time - wait->from});
        wait->from = time;
    }
    if (!switched->knows_ready_time)
        switched->ready_time = observation->ready_time;
    switched->knows_ready_time = true;
    charge_ended(switched, time,
                 observation->ready_time - MIN(switched->ready_time, observation->ready_time));
    if (time >= switched->since || observation->ready_time > switched->ready_time)
        switched->ready_time = observation->ready_time;
}

static void catch_up(CtAccount *account, uint64_t time, bool is_end)
{
    Switched *switched = (Switched *)account;
    if (is_end)
        assume(switched, CT_STATE_OTHER);
    if (is_end || switched->state == CT_STATE_RUNNING)
        enter(switched, time, CT_STATE_RUNNING);
    charge_ended(switched, is_end ? UINT64_MAX : time - MIN(time, LONGEST_KEPT), 0);
}

static void clear(CtAccount *account)
{
    Switched *switched = (Switched *)account;
    clear_wait(&switched->wait);
    g_array_unref(switched->ended);
}

CtAccount *ct_switched_account_new(CtAccounts *accounts, pid_t pid, pid_t tid, uint64_t time, CtState state)
{
    static const CtAccountMethods methods = {observe, sample, catch_up, clear};
    Switched *switched = ct_account_new(sizeof *switched, &methods, accounts, pid, tid);
    switched->state = state;
    switched->since = switched->account.charged = time;
    switched->knows_ready_time = state == CT_STATE_READY;
    switched->ended = g_array_new(false, false, sizeof(Wait));
    g_array_set_clear_func(switched->ended, clear_wait);
    return &switched->account;
}
