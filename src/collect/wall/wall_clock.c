#include "collect/wall/wall_clock.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/notes.h"
#include "collect/perf/perf.h"
#include "collect/wall/polled_account.h"
#include "collect/wall/switched_account.h"

struct CtWallClock {
    const CtSessionParts *parts;
    bool has_switches;
    CtAccounts shared;
    GHashTable *accounts; /* by tid */
    _Atomic uint64_t start;
    uint64_t latest; /* the time that the records have reached */
};

CtWallClock *ct_wall_clock_new(const CtSessionParts *parts, const CtWallClockOptions *options)
{
    CtWallClock *wall_clock = g_new(CtWallClock, 1);
    *wall_clock = (CtWallClock){
        .parts = parts,
        .has_switches = options->has_switches,
        .shared = {.period = options->period,
                   .sees_kernel = options->sees_kernel,
                   .are_irregular = !options->has_switches,
                   .request_hold = options->request_hold,
                   .data = options->data},
        .accounts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ct_account_free),
        .start = UINT64_MAX,
    };
    CtEvent event = {.run = parts->run,
                     .name = CT_WALL_CLOCK,
                     .encoding = options->has_switches ? "switches" : "ptrace",
                     .unit = "ns",
                     .scale = 1,
                     .method = CT_METHOD_SAMPLED,
                     .skid = CT_SKID_NEXT,
                     .period = options->period,
                     .frequency = CT_NS_PER_SECOND / options->period,
                     .coverage = 1};
    ct_wall_sites_init(&wall_clock->shared.sites, parts->writer, parts->ingest,
                       ct_writer_add_event(parts->writer, &event));
    return wall_clock;
}

void ct_wall_clock_free(CtWallClock *wall_clock)
{
    g_hash_table_unref(wall_clock->accounts);
    ct_wall_sites_clear(&wall_clock->shared.sites);
    g_free(wall_clock);
}

void ct_wall_clock_start(CtWallClock *wall_clock)
{
    wall_clock->start = ct_perf_now() - wall_clock->parts->origin;
}

/* Whether measuring had started by `time`. */
static bool advance(CtWallClock *wall_clock, uint64_t time)
{
    wall_clock->shared.start = wall_clock->start;
    wall_clock->latest = MAX(wall_clock->latest, time);
    return time >= wall_clock->shared.start;
}

static CtAccount *find(const CtWallClock *wall_clock, pid_t tid)
{
    return g_hash_table_lookup(wall_clock->accounts, GINT_TO_POINTER(tid));
}

static CtAccount *keep(CtWallClock *wall_clock, CtAccount *account)
{
    g_hash_table_insert(wall_clock->accounts, GINT_TO_POINTER(account->tid), account);
    return account;
}

static void end(CtWallClock *wall_clock, CtAccount *account, uint64_t time)
{
    if (account && time >= wall_clock->shared.start)
        ct_account_flush(account, time, true);
    if (account)
        g_hash_table_remove(wall_clock->accounts, GINT_TO_POINTER(account->tid));
}

static CtAccount *begin(CtWallClock *wall_clock, pid_t pid, pid_t tid, uint64_t time, CtState state)
{
    end(wall_clock, find(wall_clock, tid), time);
    bool is_measured = time >= wall_clock->shared.start;
    return keep(wall_clock, ct_switched_account_new(&wall_clock->shared, pid, tid, time,
                                                    is_measured ? state : CT_STATE_NONE));
}

void ct_wall_clock_add_thread(CtWallClock *wall_clock, pid_t pid, pid_t tid)
{
    keep(wall_clock, ct_switched_account_new(&wall_clock->shared, pid, tid, 0, CT_STATE_NONE));
}

/* The result has a new thread for each program. A thread other than the first that calls exec takes the first
 * one's id, and no record tells of the end of its own. */
static void follow_exec(CtWallClock *wall_clock, pid_t pid, uint64_t time)
{
    g_autoptr(GList) accounts = g_hash_table_get_values(wall_clock->accounts);
    for (const GList *link = accounts; link; link = link->next)
        if (((CtAccount *)link->data)->pid == pid)
            end(wall_clock, link->data, time);
    begin(wall_clock, pid, pid, time, CT_STATE_RUNNING);
}

void ct_wall_clock_follow(CtWallClock *wall_clock, const CtRecord *record, uint64_t time)
{
    if (!wall_clock->has_switches)
        return;
    bool is_measured = advance(wall_clock, time);
    CtAccount *account = find(wall_clock, record->tid);
    if (record->kind == CT_RECORD_SWITCH && is_measured) {
        account = account ?: begin(wall_clock, record->pid, record->tid, time, CT_STATE_NONE);
        ct_switched_account_switch(account, time, record->state);
    } else if (record->kind == CT_RECORD_FORK && wall_clock->parts->target->kind != CT_TARGET_THREADS) {
        begin(wall_clock, record->pid, record->tid, time, CT_STATE_READY);
    } else if (record->kind == CT_RECORD_EXEC) {
        follow_exec(wall_clock, record->pid, time);
    } else if (record->kind == CT_RECORD_EXIT) {
        end(wall_clock, account, time);
    }
}

bool ct_wall_clock_sample(CtWallClock *wall_clock, CtRawSample *sample)
{
    bool waits;
    g_autoptr(CtWallSite) site = ct_wall_site_new(&wall_clock->shared.sites, sample, 0, &waits);
    CtAccount *account = find(wall_clock, sample->tid);
    if (advance(wall_clock, sample->time) && account)
        ct_account_sample(account, sample->time, sample->period, site);
    return waits;
}

static CtWallSite *site_of(CtAccount *account, CtRawSample *place, const CtThreadObservation *observation)
{
    CtWallSites *sites = &account->accounts->sites;
    place->state = observation->state;
    if (place->state && place->address)
        return ct_wall_site_new(sites, place, observation->awaits_work ? CT_SAMPLE_AWAITS_WORK : 0,
                                &(bool){0});
    if (!place->state || place->state == CT_STATE_READY)
        return NULL;
    return ct_account_new_unknown(account, CT_UNSEEN_WAIT, place->state);
}

void ct_wall_clock_observe(CtWallClock *wall_clock, CtRawSample *place,
                           const CtThreadObservation *observation)
{
    CtAccount *account = find(wall_clock, place->tid);
    if (!advance(wall_clock, place->time) || (!account && (wall_clock->has_switches || observation->is_gone)))
        return;
    if (!account)
        account = keep(wall_clock, ct_polled_account_new(&wall_clock->shared, place->pid, place->tid,
                                                         place->time, observation));
    g_autoptr(CtWallSite) site = site_of(account, place, observation);
    if (observation->is_gone) {
        end(wall_clock, account, place->time - MIN(observation->weight / 2, place->time));
        return;
    }
    account->methods->observe(account, place->time, observation, site);
    if (site)
        ct_wall_site_set(&account->latest, site);
}

void ct_wall_clock_account(CtWallClock *wall_clock, bool last, bool was_refused)
{
    uint64_t time = last ? wall_clock->parts->commit_time : wall_clock->latest;
    if (!advance(wall_clock, time))
        return;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, wall_clock->accounts);
    for (void *account; g_hash_table_iter_next(&iterator, NULL, &account);)
        ct_account_flush(account, time, last);
    if (last && was_refused)
        ct_notes_add(
            wall_clock->parts->notes,
            "some waits are [unseen wait], because reading where a thread waits takes a debugger's rights: "
            "a program that is not setuid, and kernel.yama.ptrace_scope at 1 or less, or 0 with -p or -t.");
}
