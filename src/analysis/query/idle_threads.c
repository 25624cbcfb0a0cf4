#include "analysis/query/idle_threads.h"

#include "base/notes.h"

enum {
    LEAST_SLEEPERS = 4, /* fewer that only sleep may well be what the user is looking for */
};

static const double IDLE_SHARE = 0.9; /* of a thread's life, less its time in line for a CPU */
static const double SHOWN_SHARE = 0.005;

typedef struct {
    double life, awaiting, asleep;
} Thread;

struct CtIdleThreads {
    GArray *threads; /* of the present result, by id */
    bool has_sleepers;
    guint count;
    double left_out;
    double kept[CT_STATE_COUNT];
};

bool ct_idle_threads_are_omitted(const CtQuery *query, const CtKeyList *keys, const CtFilter *filter)
{
    const CtKeySet of_runs = CT_KEY_BIT(CT_KEY_RANK) | CT_KEY_BIT(CT_KEY_HOST) | CT_KEY_BIT(CT_KEY_RESULT);
    const CtKeySet showing = CT_KEY_BIT(CT_KEY_THREAD) | CT_KEY_BIT(CT_KEY_TID) |
                             CT_KEY_BIT(CT_KEY_ACTIVITY) | CT_KEY_BIT(CT_KEY_TOTAL) |
                             (query->buckets ? 0 : CT_KEY_BIT(CT_KEY_STATE)); /* a timeline's usual strips */
    return query->omits_idle && !(query->by && keys->asked & showing) &&
           !(ct_filter_keys(filter) & ~of_runs) && !ct_query_has_under(query) && !query->callers &&
           !query->within && !query->analysis;
}

CtIdleThreads *ct_idle_threads_new(void)
{
    CtIdleThreads *idle = g_new0(CtIdleThreads, 1);
    idle->threads = g_array_new(false, true, sizeof(Thread));
    return idle;
}

void ct_idle_threads_free(CtIdleThreads *idle)
{
    g_array_unref(idle->threads);
    g_free(idle);
}

static bool awaits_work(const Thread *thread)
{
    return thread->awaiting > IDLE_SHARE * thread->life;
}

static bool sleeps(const Thread *thread)
{
    return thread->asleep > IDLE_SHARE * thread->life;
}

void ct_idle_threads_find(CtIdleThreads *idle, CtResult *result, CtId event)
{
    g_array_set_size(idle->threads, 0);
    g_array_set_size(idle->threads, ct_result_count(result, CT_THREADS) + 1);
    Thread *threads = (Thread *)idle->threads->data;
    g_autoptr(GPtrArray) entries = ct_tally(result, event, &(CtScope){CT_IDLE_THREADS_NEEDS});
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        const CtThread *about = ct_result_thread(result, entry->key.thread);
        if (entry->key.state == CT_STATE_READY ||
            about->tid == about->pid) /* a process's first is never idle */
            continue;
        Thread *thread = &threads[entry->key.thread];
        thread->life += entry->value;
        thread->awaiting += entry->key.flags & CT_SAMPLE_AWAITS_WORK ? entry->value : 0;
        thread->asleep += entry->key.state == CT_STATE_SLEEP ? entry->value : 0;
    }
    guint sleepers = 0;
    for (guint id = 0; id < idle->threads->len; id++)
        sleepers += sleeps(&threads[id]);
    idle->has_sleepers = sleepers >= LEAST_SLEEPERS;
    for (guint id = 0; id < idle->threads->len; id++)
        idle->count += awaits_work(&threads[id]) || (idle->has_sleepers && sleeps(&threads[id]));
}

bool ct_idle_threads_take(CtIdleThreads *idle, const CtPoint *point)
{
    const Thread *thread = &g_array_index(idle->threads, Thread, point->key.thread);
    bool is_idle = point->key.state != CT_STATE_RUNNING &&
                   (awaits_work(thread) || (idle->has_sleepers && sleeps(thread)));
    *(is_idle ? &idle->left_out : &idle->kept[point->key.state]) += point->value;
    return is_idle;
}

static void add_states(const CtIdleThreads *idle, CtTable *table)
{
    static const char *const phrases[CT_STATE_COUNT] = {NULL,        "running", "waiting for a CPU", "asleep",
                                                        "on a lock", "in I/O",  "in other waits"};
    double total = 0;
    for (CtState state = CT_STATE_RUNNING; state < CT_STATE_COUNT; state++)
        total += idle->kept[state];
    g_autoptr(GString) line = g_string_new(NULL);
    for (CtState state = CT_STATE_RUNNING; state < CT_STATE_COUNT; state++)
        if (idle->kept[state] > SHOWN_SHARE * total)
            g_string_append_printf(line, "%s%.0f%% %s", line->len ? ", " : "",
                                   100 * idle->kept[state] / total, phrases[state]);
    if (line->len > 0)
        ct_notes_add(table->title, "Threads' time: %s", line->str);
}

void ct_idle_threads_describe(const CtIdleThreads *idle, CtTable *table)
{
    if (!table->axis.buckets)
        add_states(idle, table);
    if (idle->left_out > 0)
        ct_notes_add(table->notes,
                     "%u idle thread%s only waited for work, so %.2f s of wall-clock is left out. "
                     "'clocktick report --by thread,state' includes it.",
                     idle->count, idle->count == 1 ? "" : "s", idle->left_out / 1e9);
}
