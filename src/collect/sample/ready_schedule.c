#include "collect/sample/ready_schedule.h"

#include "base/clock.h"

static const uint64_t WANTED_TIME = CT_NS_PER_SECOND;
/* Samples tell where a thread is preempted, so holds are rare until one finds a yield. */
static const uint64_t USUAL_INTERVAL = 40 * CT_NS_PER_MS, YIELDING_INTERVAL = 3 * CT_NS_PER_MS;
static const uint64_t YIELDING_TIME = 5 * CT_NS_PER_SECOND;
static const uint64_t KERNEL_INTERVAL = 10 * CT_NS_PER_MS;
static const uint64_t KERNEL_TIME = 5 * CT_NS_PER_SECOND; /* so as to be there for a model's next output */
static const double JITTER = 0.9;

CtReadySchedule ct_ready_schedule(void)
{
    return (CtReadySchedule){g_array_new(false, false, sizeof(CtWantedThread))};
}

void ct_ready_schedule_clear(CtReadySchedule *schedule)
{
    g_array_unref(schedule->wanted);
}

void ct_ready_schedule_remove(CtReadySchedule *schedule, pid_t tid)
{
    uint64_t now = ct_perf_now();
    for (guint i = schedule->wanted->len; i-- > 0;) {
        const CtWantedThread *thread = &g_array_index(schedule->wanted, CtWantedThread, i);
        if (thread->tid == tid || thread->until <= now)
            g_array_remove_index_fast(schedule->wanted, i);
    }
}

void ct_ready_schedule_add(CtReadySchedule *schedule, pid_t pid, pid_t tid, CtHoldReason reason)
{
    uint64_t now = ct_perf_now();
    if (reason == CT_HOLD_MAY_YIELD || (reason == CT_HOLD_IN_KERNEL && now >= schedule->in_kernel_until))
        schedule->due = 0;
    if (reason == CT_HOLD_IN_KERNEL)
        schedule->in_kernel_until = now + KERNEL_TIME;
    ct_ready_schedule_remove(schedule, tid);
    uint64_t until = MAX(now + WANTED_TIME, schedule->in_kernel_until);
    g_array_append_vals(schedule->wanted, &(CtWantedThread){pid, tid, until}, 1);
}

bool ct_ready_schedule_next_turn(CtReadySchedule *schedule, uint64_t *wait)
{
    ct_ready_schedule_remove(schedule, 0);
    *wait = schedule->due - MIN(schedule->due, ct_perf_now());
    return schedule->wanted->len > 0;
}

CtWantedThread ct_ready_schedule_start_turn(CtReadySchedule *schedule, uint64_t *weight)
{
    uint64_t now = ct_perf_now();
    *weight = MIN(now - schedule->started, 2 * USUAL_INTERVAL) * schedule->wanted->len;
    schedule->started = now;
    return g_array_index(schedule->wanted, CtWantedThread, g_random_int_range(0, (int)schedule->wanted->len));
}

void ct_ready_schedule_end_turn(CtReadySchedule *schedule, bool was_yielding)
{
    uint64_t now = ct_perf_now();
    if (was_yielding)
        schedule->yielding_until = now + YIELDING_TIME;
    uint64_t interval = now < schedule->yielding_until    ? YIELDING_INTERVAL
                        : now < schedule->in_kernel_until ? KERNEL_INTERVAL
                                                          : USUAL_INTERVAL;
    schedule->due = now + (uint64_t)((double)interval * g_random_double_range(1 - JITTER, 1 + JITTER));
}
