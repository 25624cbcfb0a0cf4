#include "collect/sample/wait_watcher.h"

#include <sys/prctl.h>

#include "base/clock.h"
#include "base/thread.h"
#include "collect/perf/perf.h"
#include "collect/ptrace/wait_poller.h"

typedef struct {
    enum {
        ADD,
        REMOVE,
        START,
        STOP
    } kind;
    pid_t pid, tid;
} Message;

struct CtWaitWatcher {
    int64_t clock_offset;
    GThread *thread;
    GAsyncQueue *messages;
    GAsyncQueue *observations;

    /* The watching thread's. */
    CtStackReader *reader; /* these two are NULL without call stacks */
    CtMaps *maps;
    CtWaitPoller *poller;
    uint64_t due; /* 0 until the start */
    bool is_over;
};

static void keep(const CtRecord *observation, void *data)
{
    CtWaitWatcher *watcher = data;
    CtRecord *copy = ct_record_copy(observation, &(size_t){0});
    copy->time -= watcher->clock_offset;
    g_async_queue_push(watcher->observations, copy);
}

static void follow_maps(const CtRecord *record, void *reader)
{
    ct_stack_reader_follow(reader, record);
}

static void obey(CtWaitWatcher *watcher, const Message *message)
{
    if (message->kind == ADD) {
        ct_wait_poller_add(watcher->poller, message->pid, message->tid);
    } else if (message->kind == REMOVE) {
        ct_wait_poller_remove(watcher->poller, message->tid);
        if (watcher->maps && message->tid == message->pid && ct_maps_forget(watcher->maps, message->pid))
            ct_stack_reader_follow(watcher->reader,
                                   &(CtRecord){CT_RECORD_EXIT, .pid = message->pid, .tid = message->tid});
    } else if (message->kind == START) {
        watcher->due = ct_perf_now();
    } else {
        watcher->is_over = true;
    }
}

static void *run(void *data)
{
    CtWaitWatcher *watcher = data;
    /* A look that came late, or with the program's own timers, would favour the starts and ends of waits. */
    ct_thread_ask_for_low_latency();
    prctl(PR_SET_TIMERSLACK, 1);
    while (!watcher->is_over) {
        uint64_t wait = watcher->due - MIN(watcher->due, ct_perf_now());
        g_autofree Message *message = watcher->due
                                          ? g_async_queue_timeout_pop(watcher->messages, wait / CT_NS_PER_US)
                                          : g_async_queue_pop(watcher->messages);
        if (message)
            obey(watcher, message);
        else
            watcher->due = ct_wait_poller_poll(watcher->poller);
    }
    return NULL;
}

CtWaitWatcher *ct_wait_watcher_new(bool stacks, GError **error)
{
    CtWaitWatcher *watcher = g_new0(CtWaitWatcher, 1);
    watcher->clock_offset = ct_perf_clock_offset();
    watcher->messages = g_async_queue_new_full(g_free);
    watcher->observations = g_async_queue_new_full(g_free);
    watcher->reader = stacks ? ct_stack_reader_new() : NULL;
    watcher->maps = stacks ? ct_maps_new(follow_maps, watcher->reader) : NULL;
    watcher->poller =
        ct_wait_poller_new(&(CtWaitPollerOptions){watcher->maps, watcher->reader, false, keep, watcher});
    watcher->thread = ct_thread_new("clocktick-waits", run, watcher, error);
    if (!watcher->thread)
        g_clear_pointer(&watcher, ct_wait_watcher_free);
    return watcher;
}

void ct_wait_watcher_free(CtWaitWatcher *watcher)
{
    ct_wait_watcher_stop(watcher);
    g_clear_pointer(&watcher->thread, g_thread_join);
    ct_wait_poller_free(watcher->poller);
    g_clear_pointer(&watcher->maps, ct_maps_free);
    g_clear_pointer(&watcher->reader, ct_stack_reader_free);
    g_async_queue_unref(watcher->observations);
    g_async_queue_unref(watcher->messages);
    g_free(watcher);
}

static void post(CtWaitWatcher *watcher, Message message)
{
    g_async_queue_push(watcher->messages, g_memdup2(&message, sizeof message));
}

void ct_wait_watcher_add(CtWaitWatcher *watcher, pid_t pid, pid_t tid)
{
    post(watcher, (Message){ADD, pid, tid});
}

void ct_wait_watcher_follow(CtWaitWatcher *watcher, const CtRecord *record)
{
    if (record->kind == CT_RECORD_FORK || record->kind == CT_RECORD_EXEC)
        post(watcher, (Message){ADD, record->pid, record->tid});
    else if (record->kind == CT_RECORD_EXIT)
        post(watcher, (Message){REMOVE, record->pid, record->tid});
}

void ct_wait_watcher_start(CtWaitWatcher *watcher)
{
    post(watcher, (Message){START});
}

void ct_wait_watcher_stop(CtWaitWatcher *watcher)
{
    g_async_queue_push_front(watcher->messages, g_memdup2(&(Message){STOP}, sizeof(Message)));
}

CtRecord *ct_wait_watcher_take(CtWaitWatcher *watcher)
{
    return g_async_queue_try_pop(watcher->observations);
}

bool ct_wait_watcher_was_refused(const CtWaitWatcher *watcher)
{
    return ct_wait_poller_was_refused(watcher->poller);
}
