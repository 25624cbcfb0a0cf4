/* Takes steps, each a name and a number, and then prints the nanoseconds that its own clock gave each
 * function in_NAME, the main thread's life, and that thread's time on a CPU. It fails if a call is
 * interrupted. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000L
#define OWN_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define TIMED(name, ...)                                                                                     \
    do {                                                                                                     \
        long before = read_clock(CLOCK_MONOTONIC);                                                           \
        name(__VA_ARGS__);                                                                                   \
        note(#name, read_clock(CLOCK_MONOTONIC) - before);                                                   \
    } while (0)

static struct {
    const char *name;
    long time;
} timers[32];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_to_do = PTHREAD_COND_INITIALIZER;
static atomic_int is_set;
static int there[2], back[2];

static long read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void note(const char *name, long time)
{
    int i = 0;
    while (timers[i].name && strcmp(timers[i].name, name) != 0)
        i++;
    timers[i].name = name;
    timers[i].time += time;
}

static void check(int holds)
{
    if (!holds) {
        perror("waits");
        exit(1);
    }
}

static inline __attribute__((always_inline)) void nap(long time)
{
    check(nanosleep(&(struct timespec){time / (1000 * MS), time % (1000 * MS)}, NULL) == 0);
}

static inline __attribute__((always_inline)) void spin(long steps)
{
    for (long x = 1; steps > 0; steps--)
        __asm__ volatile("" : "=r"(x) : "0"(x * 3 + 1));
}

OWN_FRAME static void in_compute(long time)
{
    for (long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + time; read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        spin(200000);
}

OWN_FRAME static void in_steps(long steps)
{
    spin(steps);
}

OWN_FRAME static void in_short(void)
{
    nap(MS / 10);
}

OWN_FRAME static void in_medium(void)
{
    nap(MS);
}

OWN_FRAME static void in_sleep(long time)
{
    nap(time);
}

OWN_FRAME static void in_lock(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

OWN_FRAME static void in_read(int fd)
{
    check(read(fd, &(char){0}, 1) == 1);
}

OWN_FRAME static void in_epoll(int fd)
{
    check(epoll_wait(fd, &(struct epoll_event){0}, 1, 1) == 0);
}

OWN_FRAME static void in_child(long time)
{
    if (fork() == 0) {
        nap(time);
        _exit(0);
    }
    check(wait(NULL) > 0);
}

/* Leaves return addresses behind, for the next function's array to hold. */
OWN_FRAME static void litter(int depth)
{
    if (depth > 0)
        litter(depth - 1);
}

OWN_FRAME static void in_array(long size)
{
    char array[size];
    check(read(there[0], array, 1) == 1);
}

/* A sample's copy of the stack does not reach its caller. */
OWN_FRAME static void in_deep(long time)
{
    char array[200000];
    __asm__ volatile("" : : "r"(array));
    in_compute(time);
}

OWN_FRAME static void in_kernel(long time)
{
    static char buffer[1 << 20];
    int fd = open("/dev/urandom", O_RDONLY);
    for (long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + time; read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        check(read(fd, buffer, sizeof buffer) == sizeof buffer);
}

/* Its time is in the kernel too, but in no call. */
OWN_FRAME static void in_faults(long pages)
{
    char *memory = mmap(NULL, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(memory != MAP_FAILED);
    madvise(memory, pages * 4096, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++)
        memory[page * 4096] = 1;
}

OWN_FRAME static void in_yield(void)
{
    while (!is_set)
        sched_yield();
}

static void *hold_mutex(void *time)
{
    pthread_mutex_lock(&mutex);
    check(write(there[1], "", 1) == 1);
    nap((long)time);
    pthread_mutex_unlock(&mutex);
    return NULL;
}

static void *write_late(void *time)
{
    nap((long)time);
    check(write(there[1], "", 1) == 1);
    return NULL;
}

OWN_FRAME static void *await_work(void *unused)
{
    static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
    for (pthread_mutex_lock(&queue);;)
        pthread_cond_wait(&work_to_do, &queue);
    return unused;
}

OWN_FRAME static void *await_mutex(void *unused)
{
    TIMED(in_lock);
    return unused;
}

static void *compute_and_set(void *time)
{
    in_compute((long)time);
    is_set = 1;
    return NULL;
}

static void *answer(void *count)
{
    for (long i = 0; i < (long)count; i++) {
        in_read(there[0]);
        in_steps(50000);
        check(write(back[1], "", 1) == 1);
    }
    return NULL;
}

static pthread_t start(void *(*function)(void *), long argument)
{
    pthread_t thread;
    check(pthread_create(&thread, NULL, function, (void *)argument) == 0);
    return thread;
}

static void keep_to_one_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

/* The steps that repeat something `count` times. */
static void repeat(const char *step, long count)
{
    int fd = epoll_create(1);
    if (strcmp(step, "switch") == 0)
        start(answer, count);
    for (long i = 0; i < count; i++) {
        if (strcmp(step, "short") == 0) {
            TIMED(in_short);
        } else if (strcmp(step, "mixed") == 0) {
            for (int k = 0; k < 4; k++)
                TIMED(in_short);
            TIMED(in_medium);
            TIMED(in_steps, 300000);
        } else if (strcmp(step, "epoll") == 0) {
            TIMED(in_epoll, fd);
            in_steps(300000);
        } else if (strcmp(step, "switch") == 0) {
            TIMED(in_steps, 50000);
            check(write(there[1], "", 1) == 1);
            TIMED(in_read, back[0]);
        } else if (strcmp(step, "steps") == 0) {
            TIMED(in_steps, 1000000);
        } else {
            check(strcmp(step, "pool") == 0);
            start(await_work, 0);
        }
    }
}

OWN_FRAME static void take(const char *step, long number)
{
    long time = number * MS;
    if (strcmp(step, "compute") == 0) {
        TIMED(in_compute, time);
    } else if (strcmp(step, "sleep") == 0) {
        TIMED(in_sleep, time);
    } else if (strcmp(step, "lock") == 0) {
        start(hold_mutex, time);
        check(read(there[0], &(char){0}, 1) == 1);
        TIMED(in_lock);
    } else if (strcmp(step, "block") == 0) { /* another thread does nothing but wait for this one's mutex */
        pthread_mutex_lock(&mutex);
        pthread_t victim = start(await_mutex, 0);
        in_compute(time);
        pthread_mutex_unlock(&mutex);
        pthread_join(victim, NULL);
    } else if (strcmp(step, "read") == 0) {
        start(write_late, time);
        TIMED(in_read, there[0]);
    } else if (strcmp(step, "input") == 0) {
        TIMED(in_read, STDIN_FILENO);
    } else if (strcmp(step, "array") == 0) {
        start(write_late, time);
        litter(5000);
        TIMED(in_array, 200000);
    } else if (strcmp(step, "child") == 0) {
        TIMED(in_child, time);
    } else if (strcmp(step, "kernel") == 0) {
        TIMED(in_kernel, time);
    } else if (strcmp(step, "deep") == 0) {
        TIMED(in_deep, time);
    } else if (strcmp(step, "faults") == 0) {
        TIMED(in_faults, number);
    } else if (strcmp(step, "yield") == 0) {
        keep_to_one_cpu();
        start(compute_and_set, time);
        TIMED(in_yield);
    } else {
        repeat(step, number);
    }
}

int main(int count, char **words)
{
    long started = read_clock(CLOCK_MONOTONIC);
    check(pipe(there) == 0 && pipe(back) == 0);
    for (int i = 1; i + 1 < count; i += 2)
        take(words[i], atol(words[i + 1]));
    note("life", read_clock(CLOCK_MONOTONIC) - started);
    note("cpu", read_clock(CLOCK_THREAD_CPUTIME_ID));
    note("pid", getpid());
    for (int i = 0; timers[i].name; i++)
        printf("%s %ld\n", timers[i].name, timers[i].time);
    return 0;
}
