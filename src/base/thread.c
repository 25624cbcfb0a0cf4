#include "base/thread.h"

#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"

enum {
    STACK_SIZE = 1024 * 1024,
    SHORTEST_SLICE = 100000, /* nanoseconds */
};

/* The kernel's struct sched_attr, whose header clashes with the C library's. */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
} Scheduling;

static void keep_threads_small(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1); /* each further arena reserves 64 MiB */
}

/* pthread_create gives EAGAIN for either lack. */
static const char *limit_in_the_way(void)
{
    if (!ct_memory_has_room(2 * (size_t)STACK_SIZE))
        return "memory ('ulimit -v' or 'ulimit -d')";
    return "processes and threads ('ulimit -u', or the cgroup's pids.max)";
}

GThread *ct_thread_new(const char *name, GThreadFunc function, void *data, GError **error)
{
    keep_threads_small();
    GThread *thread = g_thread_try_new(name, function, data, NULL);
    if (!thread)
        ct_fail(error, CT_ERROR_SYSTEM, "cannot start a thread: the limit on %s is too low.",
                limit_in_the_way());
    return thread;
}

void ct_thread_ask_for_low_latency(void)
{
    setpriority(PRIO_PROCESS, gettid(), PRIO_MIN);
    Scheduling scheduling = {0};
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0) != 0)
        return;
    scheduling.runtime = SHORTEST_SLICE;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}
