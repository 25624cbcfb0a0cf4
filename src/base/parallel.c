#include "base/parallel.h"

#include <sched.h>

#include "base/thread.h"

enum {
    /* One thread takes all that they make, so more would only wait, on a login node that others share. */
    MOST_THREADS = 8,
    WAITING_PER_THREAD = 2,
};

typedef struct {
    bool is_ready;
    void *made;
} Slot;

typedef struct {
    const CtParallelWork *work;
    GMutex lock;
    GCond changed;
    guint count; /* falls to `begun` on a stop */
    guint begun;
    guint taken;
    guint window;
    Slot slots[MOST_THREADS * WAITING_PER_THREAD];
} Queue;

/* With the lock held: makes the next item if there is room for one, and otherwise waits for a change. */
static void make_or_wait(Queue *queue)
{
    if (queue->begun == queue->count || queue->begun == queue->taken + queue->window) {
        g_cond_wait(&queue->changed, &queue->lock);
        return;
    }
    guint index = queue->begun++;
    g_mutex_unlock(&queue->lock);
    void *made = queue->work->make(index, queue->work->data);
    g_mutex_lock(&queue->lock);
    queue->slots[index % queue->window] = (Slot){true, made};
    g_cond_broadcast(&queue->changed);
}

static void *make_all(void *data)
{
    Queue *queue = data;
    g_mutex_lock(&queue->lock);
    while (queue->begun < queue->count)
        make_or_wait(queue);
    g_mutex_unlock(&queue->lock);
    return NULL;
}

static bool take_next(Queue *queue)
{
    g_mutex_lock(&queue->lock);
    guint index = queue->taken;
    Slot *slot = &queue->slots[index % queue->window];
    while (!slot->is_ready)
        make_or_wait(queue);
    void *made = slot->made;
    *slot = (Slot){0};
    queue->taken++;
    g_cond_broadcast(&queue->changed);
    g_mutex_unlock(&queue->lock);
    return queue->work->take(index, made, queue->work->data);
}

guint ct_parallel_cpus(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : MOST_THREADS;
}

bool ct_parallel_run(guint count, const CtParallelWork *work)
{
    guint thread_count = count > 1 ? MIN(MIN(ct_parallel_cpus(), MOST_THREADS), count) : 1;
    Queue queue = {work, .count = count, .window = thread_count * WAITING_PER_THREAD};
    g_mutex_init(&queue.lock);
    g_cond_init(&queue.changed);
    GThread *threads[MOST_THREADS] = {0};
    for (guint i = 1; i < thread_count; i++)
        threads[i] = ct_thread_new("reader", make_all, &queue, NULL);

    bool goes_on = true;
    for (guint index = 0; index < count && goes_on; index++)
        goes_on = take_next(&queue);

    g_mutex_lock(&queue.lock);
    queue.count = queue.begun;
    g_cond_broadcast(&queue.changed);
    g_mutex_unlock(&queue.lock);
    for (guint i = 1; i < thread_count; i++)
        if (threads[i])
            g_thread_join(threads[i]);
    for (guint i = 0; i < queue.window; i++)
        if (queue.slots[i].made && work->drop)
            work->drop(queue.slots[i].made);
    g_cond_clear(&queue.changed);
    g_mutex_clear(&queue.lock);
    return goes_on;
}
