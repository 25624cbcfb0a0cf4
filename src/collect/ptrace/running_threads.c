#include "collect/ptrace/running_threads.h"

#include <unistd.h>

#include "base/clock.h"
#include "collect/perf/perf.h"

enum {
    SLEEPERS_PER_ROUND = 8,
    MOST_IDS_TO_TRY = 4096,
};

static const uint64_t BUSY_TIME = 100 * CT_NS_PER_MS;
static const uint64_t LISTING_INTERVAL = 100 * CT_NS_PER_MS;

struct CtCensus {
    CtCensusVisitor visitor;
    pid_t witness;
    GHashTable *threads; /* by id */
    GPtrArray *busy;
    GQueue sleepers;
    int64_t newest_id;
    GArray *unseen; /* of pid_t: taken last round, but not in /proc yet, or no longer */
    uint64_t next_listing;
};

CtCensusThread *ct_census_find(const CtCensus *census, pid_t tid)
{
    return g_hash_table_lookup(census->threads, GINT_TO_POINTER(tid));
}

static void add_thread(CtCensus *census, pid_t pid, pid_t tid)
{
    if (pid == census->witness || ct_census_find(census, tid))
        return;
    CtCensusThread *thread = g_new(CtCensusThread, 1);
    *thread = (CtCensusThread){.pid = pid, .tid = tid, .busy_until = ct_perf_now() + BUSY_TIME};
    g_hash_table_insert(census->threads, GINT_TO_POINTER(tid), thread);
    g_ptr_array_add(census->busy, thread);
}

CtCensus *ct_census_new(pid_t launched, pid_t witness, CtCensusVisitor visitor)
{
    CtCensus *census = g_new(CtCensus, 1);
    *census = (CtCensus){.visitor = visitor,
                         .witness = witness,
                         .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         .busy = g_ptr_array_new(),
                         .newest_id = ct_process_newest_id(),
                         .unseen = g_array_new(false, false, sizeof(pid_t))};
    add_thread(census, launched, launched);
    return census;
}

void ct_census_free(CtCensus *census)
{
    g_array_unref(census->unseen);
    g_queue_clear(&census->sleepers);
    g_ptr_array_unref(census->busy);
    g_hash_table_unref(census->threads);
    g_free(census);
}

/* False if there is no such thread. */
static bool consider(CtCensus *census, pid_t id)
{
    CtTaskStat stat;
    if (!ct_task_stat(id, id, &stat))
        return false;
    if (stat.parent == getpid() || ct_census_find(census, stat.parent)) {
        pid_t pid = ct_process_status(id, "Tgid");
        if (pid > 0)
            add_thread(census, pid, id);
    }
    return true;
}

static void list_everything(CtCensus *census)
{
    g_autoptr(GArray) family = ct_process_family(getpid());
    for (guint i = 1; i < family->len; i++) {
        pid_t pid = g_array_index(family, CtProcess, i).id;
        g_autoptr(GArray) tids = ct_process_threads(pid);
        for (guint t = 0; t < tids->len; t++)
            add_thread(census, pid, g_array_index(tids, pid_t, t));
    }
}

/* Ids are given out in order, so the new threads are among those since the last round. */
static void find_newcomers(CtCensus *census, uint64_t now)
{
    for (guint i = 0; i < census->unseen->len; i++)
        consider(census, g_array_index(census->unseen, pid_t, i));
    g_array_set_size(census->unseen, 0);
    int64_t newest = ct_process_newest_id();
    if (newest > 0 && newest >= census->newest_id && newest - census->newest_id <= MOST_IDS_TO_TRY) {
        for (pid_t id = census->newest_id + 1; id <= newest; id++)
            if (!consider(census, id))
                g_array_append_val(census->unseen, id);
    } else if (newest > 0 || now >= census->next_listing) {
        list_everything(census);
        census->next_listing = now + LISTING_INTERVAL;
    }
    census->newest_id = newest;
}

static void remove_thread(CtCensus *census, const CtCensusThread *thread)
{
    census->visitor.gone(thread, census->visitor.data);
    g_hash_table_remove(census->threads, GINT_TO_POINTER(thread->tid));
}

static void look_at_sleepers(CtCensus *census, uint64_t now)
{
    for (guint left = MIN(census->sleepers.length, SLEEPERS_PER_ROUND); left > 0; left--) {
        CtCensusThread *thread = g_queue_pop_head(&census->sleepers);
        CtTaskSchedule schedule;
        if (ct_task_schedule(thread->pid, thread->tid, &schedule) && schedule.time == thread->seen_time) {
            g_queue_push_tail(&census->sleepers, thread);
        } else {
            thread->seen_time = schedule.time;
            thread->busy_until = now + BUSY_TIME;
            g_ptr_array_add(census->busy, thread);
        }
    }
}

void ct_census_take(CtCensus *census)
{
    uint64_t now = ct_perf_now();
    find_newcomers(census, now);
    look_at_sleepers(census, now);
    for (guint i = census->busy->len; i-- > 0;) {
        CtCensusThread *thread = census->busy->pdata[i];
        CtTaskStat stat;
        if (!ct_task_stat(thread->pid, thread->tid, &stat)) {
            remove_thread(census, g_ptr_array_remove_index_fast(census->busy, i));
        } else if (stat.state == 'R') {
            thread->busy_until = now + BUSY_TIME;
            census->visitor.running(thread, &stat, census->visitor.data);
        } else if (now > thread->busy_until) {
            g_queue_push_tail(&census->sleepers, g_ptr_array_remove_index_fast(census->busy, i));
        }
    }
}

static void charge(void *tid G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED)
{
    CtCensusThread *thread = data;
    CtTaskSchedule schedule;
    if (ct_task_schedule(thread->pid, thread->tid, &schedule))
        thread->charged_time = schedule.time;
}

void ct_census_charge_all(CtCensus *census)
{
    find_newcomers(census, ct_perf_now());
    g_hash_table_foreach(census->threads, charge, NULL);
}
