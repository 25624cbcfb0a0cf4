/* Workloads for the recorder. Each runs for an amount of its own CPU time, so load cannot change it.
 * Usage: work STEP..., where a step is a word and a number. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

volatile long watched[8];

static inline __attribute__((always_inline)) double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// NOLINTBEGIN(bugprone-macro-parentheses): it defines a function
#define SPINNER(name)                                                                                        \
    __attribute__((noipa)) void *name(void *amount)                                                          \
    {                                                                                                        \
        for (double end = milliseconds() + (long)amount; milliseconds() < end;)                              \
            for (volatile int i = 0; i < 200000; i++)                                                        \
                continue;                                                                                    \
        return NULL;                                                                                         \
    }
// NOLINTEND(bugprone-macro-parentheses)

SPINNER(early)
SPINNER(late)
SPINNER(in_thread)
SPINNER(in_child)

__attribute__((noipa)) void *store(void *count)
{
    for (long i = 0; i < (long)count; i++)
        watched[0] = i;
    return NULL;
}

__attribute__((noipa)) void touch(long pages)
{
    long page = getpagesize();
    volatile char *memory = mmap(NULL, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
    for (long i = 0; i < pages; i++)
        memory[i * page] = 1;
}

static pthread_barrier_t gate;

static void *store_after_gate(void *unused)
{
    (void)unused;
    pthread_barrier_wait(&gate);
    return store((void *)10);
}

/* Each starts the next, so that threads keep appearing while the recorder attaches. */
static void *breed(void *left)
{
    pthread_t next;
    usleep(200);
    if (left)
        pthread_create(&next, NULL, breed, (char *)left - 1);
    store_after_gate(NULL);
    if (left)
        pthread_join(next, NULL);
    return NULL;
}

static void run_thread(void *(*body)(void *), long amount)
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, (void *)amount);
    pthread_join(thread, NULL);
}

static void run_child(long amount)
{
    if (fork() == 0)
        _exit(in_child((void *)amount) != NULL);
    wait(NULL);
}

int main(int argc, char **argv)
{
    pthread_t brood;
    for (int i = 1; i + 1 < argc; i += 2) {
        const char *step = argv[i];
        long amount = atol(argv[i + 1]);
        if (!strcmp(step, "early"))
            early((void *)amount);
        else if (!strcmp(step, "late"))
            late((void *)amount);
        else if (!strcmp(step, "thread"))
            run_thread(in_thread, amount);
        else if (!strcmp(step, "child"))
            run_child(amount);
        else if (!strcmp(step, "store"))
            store((void *)amount);
        else if (!strcmp(step, "touch"))
            touch(amount);
        else if (!strcmp(step, "nap"))
            usleep(1000 * amount);
        else if (!strcmp(step, "say"))
            dprintf(STDOUT_FILENO, "%ld\n", amount);
        else if (!strcmp(step, "read"))
            getchar();
        else if (!strcmp(step, "breed") && pthread_barrier_init(&gate, NULL, amount + 1) == 0)
            pthread_create(&brood, NULL, breed, (void *)(amount - 1));
        else if (!strcmp(step, "release") && pthread_barrier_wait(&gate) <= 0)
            pthread_join(brood, NULL);
        else
            return 2;
    }
    return 0;
}
