/* A thread stops only once it has a CPU, and while it is seized no debugger can attach and no other thread is
 * read. So a turn goes to a thread that is on a CPU now: one that has just been sampled there. The CPUs take
 * turns, and all share the budgets, since threads that wait for one another are all delayed by each hold. */
#include "collect/sample/hold_schedule.h"

#include <sched.h>

#include "base/clock.h"

enum {
    PERIODS_PER_REQUEST = 500, /* so a thread is held for as long as one in this many of its samples is cut */
};

static const uint64_t LONGEST_REQUEST = 60 * CT_NS_PER_SECOND;
static const uint64_t JUST_SAMPLED = 250 * CT_NS_PER_US;
static const uint64_t SHORTEST_INTERVAL = 500 * CT_NS_PER_US;
static const double JITTER = 0.5; /* keeps out of step with a periodic program */

/* Limits something to a share of the time. */
typedef struct {
    unsigned interval_per_cost;
    uint64_t saved;   /* how much unused time counts, which lets a brief program be read often enough */
    uint64_t paid_at; /* when the costs so far will be within the share */
} Budget;

/* The stack sampler's CPU time in a turn, which is about what the held thread loses. */
static const Budget WORK = {50, CT_NS_PER_SECOND / 2};

/* The time that a thread is seized for. */
static const Budget SEIZURE = {10, 10 * CT_NS_PER_SECOND};

/* The stack sampler has put a thread on its own CPU back in line, where it may wait long. Beyond this, that
 * CPU has a turn only if no other wants one. */
static const Budget SEIZURE_ON_OWN_CPU = {50, CT_NS_PER_SECOND / 10};

typedef struct {
    guint cpu;              /* an index into the rings */
    CtWantedThread *thread; /* or NULL */
    uint64_t sampled;
} Candidate;

struct CtHoldSchedule {
    const CtRings *rings;
    uint64_t period;
    int64_t clock_offset;
    GHashTable *wanted;    /* by tid */
    uint64_t wanted_until; /* the latest of theirs */
    guint next_cpu;        /* an index into the rings */
    uint64_t due;
    uint64_t ended; /* the last turn */
    Budget work, seizure, seizure_on_own_cpu;

    /* Of the current turn. */
    uint64_t started, work_before;
    bool is_on_own_cpu;
    bool is_empty; /* no wanted thread was on a CPU */
};

CtHoldSchedule *ct_hold_schedule_new(const CtRings *rings, uint64_t period)
{
    CtHoldSchedule *schedule = g_new(CtHoldSchedule, 1);
    *schedule = (CtHoldSchedule){
        .rings = rings,
        .period = period,
        .clock_offset = ct_perf_clock_offset(),
        .wanted = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .ended = ct_perf_now(),
        .work = WORK,
        .seizure = SEIZURE,
        .seizure_on_own_cpu = SEIZURE_ON_OWN_CPU,
    };
    return schedule;
}

void ct_hold_schedule_free(CtHoldSchedule *schedule)
{
    g_hash_table_unref(schedule->wanted);
    g_free(schedule);
}

void ct_hold_schedule_add(CtHoldSchedule *schedule, pid_t pid, pid_t tid)
{
    uint64_t now = ct_perf_now();
    CtWantedThread *thread = g_hash_table_lookup(schedule->wanted, GINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new0(CtWantedThread, 1);
        g_hash_table_insert(schedule->wanted, GINT_TO_POINTER(tid), thread);
    }
    thread->pid = pid;
    thread->tid = tid;
    thread->until =
        MIN(MAX(thread->until, now) + PERIODS_PER_REQUEST * schedule->period, now + LONGEST_REQUEST);
    schedule->wanted_until = MAX(schedule->wanted_until, thread->until);
}

void ct_hold_schedule_remove(CtHoldSchedule *schedule, pid_t tid)
{
    g_hash_table_remove(schedule->wanted, GINT_TO_POINTER(tid));
}

static CtWantedThread *find_wanted(const CtHoldSchedule *schedule, pid_t tid)
{
    CtWantedThread *thread = g_hash_table_lookup(schedule->wanted, GINT_TO_POINTER(tid));
    return thread && thread->until > ct_perf_now() ? thread : NULL;
}

bool ct_hold_schedule_has(const CtHoldSchedule *schedule, pid_t tid)
{
    return find_wanted(schedule, tid) != NULL;
}

bool ct_hold_schedule_next_turn(const CtHoldSchedule *schedule, uint64_t *wait)
{
    uint64_t now = ct_perf_now();
    *wait = schedule->due - MIN(schedule->due, now);
    return g_hash_table_size(schedule->wanted) > 0 && now < schedule->wanted_until;
}

/* The wanted thread that was sampled on that CPU within the last period, if there is one. */
static Candidate candidate_on(const CtHoldSchedule *schedule, guint index)
{
    const CtRing *ring = g_array_index(schedule->rings->cpus, CtCpuRings, index).samples;
    CtSighting newest = ring ? ct_ring_newest_sample(ring) : (CtSighting){0};
    uint64_t sampled = newest.time + schedule->clock_offset;
    bool is_recent = ct_perf_now() - sampled <= MAX(schedule->period, JUST_SAMPLED);
    return (Candidate){index, is_recent ? find_wanted(schedule, newest.tid) : NULL, sampled};
}

static Candidate choose(CtHoldSchedule *schedule)
{
    const GArray *cpus = schedule->rings->cpus;
    int own_cpu = sched_getcpu();
    Candidate best = {0};
    for (guint i = 0; i < cpus->len; i++) {
        Candidate candidate = candidate_on(schedule, (schedule->next_cpu + i) % cpus->len);
        if (!candidate.thread)
            continue;
        best = candidate;
        best.thread->is_on_own_cpu = g_array_index(cpus, CtCpuRings, best.cpu).cpu == own_cpu;
        if (!best.thread->is_on_own_cpu || schedule->seizure_on_own_cpu.paid_at <= schedule->started)
            break;
    }
    return best;
}

CtWantedThread *ct_hold_schedule_start_turn(CtHoldSchedule *schedule)
{
    schedule->started = ct_perf_now();
    schedule->work_before = ct_clock_read(CLOCK_THREAD_CPUTIME_ID);
    schedule->due = 0;
    Candidate next = choose(schedule);
    schedule->is_on_own_cpu = next.thread && next.thread->is_on_own_cpu;
    schedule->is_empty = !next.thread;
    if (schedule->is_empty)
        return NULL;
    if (ct_perf_now() - next.sampled > JUST_SAMPLED) {
        schedule->next_cpu = next.cpu;
        schedule->due = next.sampled + schedule->period + JUST_SAMPLED / 8; /* just after its next sample */
        return NULL;
    }
    schedule->next_cpu = next.cpu + 1;
    return next.thread;
}

static void charge(Budget *budget, uint64_t cost, uint64_t now)
{
    budget->paid_at = MAX(budget->paid_at, now - MIN(now, budget->saved)) + cost * budget->interval_per_cost;
}

void ct_hold_schedule_end_turn(CtHoldSchedule *schedule)
{
    uint64_t now = ct_perf_now();
    /* Time in which the program sleeps or waits for a CPU earns no holds, or it would pay for them later. */
    if (schedule->is_empty)
        schedule->work.paid_at += schedule->started - schedule->ended;
    else
        charge(&schedule->work, ct_clock_read(CLOCK_THREAD_CPUTIME_ID) - schedule->work_before, now);
    charge(&schedule->seizure, now - schedule->started, now);
    if (schedule->is_on_own_cpu && schedule->seizure_on_own_cpu.paid_at <= now)
        charge(&schedule->seizure_on_own_cpu, now - schedule->started, now);
    schedule->ended = now;
    if (schedule->due)
        return;
    uint64_t paid_at = MAX(schedule->work.paid_at, schedule->seizure.paid_at);
    uint64_t interval = schedule->period / 2 / MAX(1, g_hash_table_size(schedule->wanted));
    interval = MAX(MAX(interval, SHORTEST_INTERVAL), paid_at - MIN(paid_at, now));
    schedule->due = now + (uint64_t)((double)interval * g_random_double_range(1 - JITTER, 1 + JITTER));
}
