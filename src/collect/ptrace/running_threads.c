#include "collect/ptrace/running_threads.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/perf/perf.h"

enum {
    SLEEPERS_PER_ROUND = 8,
    MOST_IDS_TO_TRY = 4096,
    MOST_ROUNDS_UNSEEN = 256,
};

static const uint64_t BUSY_TIME = 100 * CT_NS_PER_MS;
static const uint64_t LISTING_INTERVAL = 100 * CT_NS_PER_MS;

/* An id that has been given out, but cannot be read in /proc: not yet, or no longer. */
typedef struct {
    pid_t id;
    unsigned rounds;
} Unseen;

struct CtRunningThreads {
    CtRunningThreadsVisitor visitor;
    pid_t signal_probe;
    GHashTable *threads; /* by id */
    GPtrArray *busy;
    GQueue sleepers;
    int64_t newest_id;
    GArray *unseen;
    uint64_t next_listing;
};

CtPolledThread *ct_running_threads_find(const CtRunningThreads *running_threads, pid_t tid)
{
    return g_hash_table_lookup(running_threads->threads, GINT_TO_POINTER(tid));
}

static void add_thread(CtRunningThreads *running_threads, pid_t pid, pid_t tid)
{
    if (pid == running_threads->signal_probe || ct_running_threads_find(running_threads, tid))
        return;
    CtPolledThread *thread = g_new(CtPolledThread, 1);
    *thread = (CtPolledThread){.pid = pid, .tid = tid, .busy_until = ct_perf_now() + BUSY_TIME};
    g_hash_table_insert(running_threads->threads, GINT_TO_POINTER(tid), thread);
    g_ptr_array_add(running_threads->busy, thread);
    running_threads->visitor.found(thread, running_threads->visitor.data);
}

CtRunningThreads *ct_running_threads_new(pid_t launched, pid_t signal_probe, CtRunningThreadsVisitor visitor)
{
    CtRunningThreads *running_threads = g_new(CtRunningThreads, 1);
    *running_threads = (CtRunningThreads){.visitor = visitor,
                                          .signal_probe = signal_probe,
                                          .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                          .busy = g_ptr_array_new(),
                                          .newest_id = ct_process_newest_id(),
                                          .unseen = g_array_new(false, false, sizeof(Unseen))};
    add_thread(running_threads, launched, launched);
    return running_threads;
}

void ct_running_threads_free(CtRunningThreads *running_threads)
{
    g_array_unref(running_threads->unseen);
    g_queue_clear(&running_threads->sleepers);
    g_ptr_array_unref(running_threads->busy);
    g_hash_table_unref(running_threads->threads);
    g_free(running_threads);
}

/* False if it could not be read. */
static bool consider(CtRunningThreads *running_threads, pid_t id)
{
    CtTaskStat stat;
    if (!ct_task_stat(id, id, &stat))
        return false;
    if (stat.parent != getpid() && !ct_running_threads_find(running_threads, stat.parent))
        return true;
    pid_t pid = ct_process_status(id, "Tgid");
    if (pid > 0)
        add_thread(running_threads, pid, id);
    return pid > 0;
}

/* On a busy machine a fork can take many rounds to appear. Most such ids have gone, so the tries thin out. */
static void reconsider_unseen(CtRunningThreads *running_threads)
{
    Unseen *all = (Unseen *)running_threads->unseen->data;
    guint kept = 0;
    for (guint i = 0; i < running_threads->unseen->len; i++) {
        unsigned rounds = ++all[i].rounds;
        bool is_due = (rounds & (rounds - 1)) == 0;
        if (!(is_due && consider(running_threads, all[i].id)) && rounds < MOST_ROUNDS_UNSEEN)
            all[kept++] = all[i];
    }
    g_array_set_size(running_threads->unseen, kept);
}

static void list_everything(CtRunningThreads *running_threads)
{
    g_autoptr(GArray) family = ct_process_family(getpid());
    for (guint i = 1; i < family->len; i++) {
        pid_t pid = g_array_index(family, CtProcess, i).id;
        g_autoptr(GArray) tids = ct_process_threads(pid);
        for (guint t = 0; t < tids->len; t++)
            add_thread(running_threads, pid, g_array_index(tids, pid_t, t));
    }
}

/* Ids are given out in order, so the new threads are among those since the last round. */
static void find_newcomers(CtRunningThreads *running_threads, uint64_t now)
{
    reconsider_unseen(running_threads);
    int64_t newest = ct_process_newest_id();
    if (newest > 0 && newest >= running_threads->newest_id &&
        newest - running_threads->newest_id <= MOST_IDS_TO_TRY) {
        for (pid_t id = running_threads->newest_id + 1; id <= newest; id++)
            if (!consider(running_threads, id))
                g_array_append_vals(running_threads->unseen, &(Unseen){id}, 1);
    } else if (newest > 0 || now >= running_threads->next_listing) {
        list_everything(running_threads);
        running_threads->next_listing = now + LISTING_INTERVAL;
    }
    if (newest > 0)
        running_threads->newest_id = newest;
}

static void remove_thread(CtRunningThreads *running_threads, const CtPolledThread *thread)
{
    running_threads->visitor.gone(thread, running_threads->visitor.data);
    g_hash_table_remove(running_threads->threads, GINT_TO_POINTER(thread->tid));
}

static void look_at_sleepers(CtRunningThreads *running_threads, uint64_t now)
{
    for (guint left = MIN(running_threads->sleepers.length, SLEEPERS_PER_ROUND); left > 0; left--) {
        CtPolledThread *thread = g_queue_pop_head(&running_threads->sleepers);
        CtTaskSchedule schedule;
        if (ct_task_schedule(thread->pid, thread->tid, &schedule) && schedule.time == thread->seen_time) {
            g_queue_push_tail(&running_threads->sleepers, thread);
        } else {
            thread->seen_time = schedule.time;
            thread->busy_until = now + BUSY_TIME;
            g_ptr_array_add(running_threads->busy, thread);
        }
    }
}

void ct_running_threads_find_new(CtRunningThreads *running_threads)
{
    find_newcomers(running_threads, ct_perf_now());
}

void ct_running_threads_poll(CtRunningThreads *running_threads)
{
    uint64_t now = ct_perf_now();
    find_newcomers(running_threads, now);
    look_at_sleepers(running_threads, now);
    for (guint i = running_threads->busy->len; i-- > 0;) {
        CtPolledThread *thread = running_threads->busy->pdata[i];
        CtTaskStat stat;
        if (!ct_task_stat(thread->pid, thread->tid, &stat)) {
            if (tgkill(thread->pid, thread->tid, 0) != 0) /* or else there was no descriptor to spare */
                remove_thread(running_threads, g_ptr_array_remove_index_fast(running_threads->busy, i));
        } else if (stat.state == 'R') {
            thread->busy_until = now + BUSY_TIME;
            running_threads->visitor.running(thread, &stat, running_threads->visitor.data);
        } else if (now > thread->busy_until) {
            g_queue_push_tail(&running_threads->sleepers,
                              g_ptr_array_remove_index_fast(running_threads->busy, i));
        }
    }
}

static void charge(void *tid G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED)
{
    CtPolledThread *thread = data;
    CtTaskSchedule schedule;
    if (ct_task_schedule(thread->pid, thread->tid, &schedule))
        thread->charged_time = schedule.time;
    thread->turns = schedule.turns;
}

void ct_running_threads_charge_all(CtRunningThreads *running_threads)
{
    ct_running_threads_find_new(running_threads);
    g_hash_table_foreach(running_threads->threads, charge, NULL);
}
