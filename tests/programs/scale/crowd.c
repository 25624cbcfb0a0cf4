/* Does the same unit of work in many processes, threads or libraries, or for a long time, and prints how
 * often the one instruction of `step` ran, and how often `store` wrote to WATCHED. A unit has 1,000 and 4.
 * Usage: crowd processes|forks|threads|libraries|seconds N. The libraries, ./libN.so, are this file too. */
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    STEPS = 1000,
    STORES = 4,
    WATCHED = 0x10000000,
    AT_ONCE = 4,
    STACK_SIZE = 256 << 10,
    ROUND = 10000000, /* further steps between a long run's newcomers */
    TURN_MICROSECONDS = 1000,
    REST_MICROSECONDS = 50000,
};

static pthread_barrier_t gate;
static long further_steps;

static void require(int condition)
{
    if (!condition)
        abort();
}

__attribute__((noipa)) static void step(void)
{
}

__attribute__((noipa)) static void store(void)
{
    for (long i = 0; i < STORES; i++)
        *(volatile long *)WATCHED = i;
}

void unit(void)
{
    for (int i = 0; i < STEPS; i++)
        step();
    store();
}

static void await_child(void)
{
    int status;
    require(wait(&status) > 0 && status == 0);
}

/* Each executes `program`, or stays a fork without one. */
static long run_processes(long count, char *program)
{
    for (long i = 0; i < count + AT_ONCE; i++) {
        if (i >= AT_ONCE)
            await_child();
        pid_t child;
        if (i < count && program) {
            require(posix_spawn(&child, program, NULL, NULL, (char *[]){program, NULL}, NULL) == 0);
        } else if (i < count && fork() == 0) {
            unit();
            _exit(0);
        }
    }
    return count;
}

/* All are alive at once, but take turns, or they would keep the recorder from emptying its buffers. */
static void *work_between_gates(void *unused)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_barrier_wait(&gate);
    pthread_mutex_lock(&turn);
    unit();
    usleep(TURN_MICROSECONDS);
    pthread_mutex_unlock(&turn);
    pthread_barrier_wait(&gate);
    return unused;
}

static long run_threads(long count)
{
    pthread_t threads[count];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_SIZE);
    pthread_barrier_init(&gate, NULL, count);
    for (long i = 0; i < count; i++)
        require(pthread_create(&threads[i], &small, work_between_gates, NULL) == 0);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&gate);
    return count;
}

static long run_libraries(long count)
{
    for (long i = 0; i < count; i++) {
        char path[sizeof "./lib9223372036854775807.so"];
        snprintf(path, sizeof path, "./lib%ld.so", i);
        void *library = dlopen(path, RTLD_NOW);
        require(library != NULL);
        ((void (*)(void))dlsym(library, "unit"))();
    }
    return count;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* Threads and processes come and go, so that whatever is kept of them shows. */
static long run_for(double seconds, char *program)
{
    long units = 0;
    for (double end = now() + seconds; now() < end; further_steps += ROUND) {
        for (int i = 0; i < ROUND; i++)
            step();
        units += run_threads(1) + run_processes(1, program);
        usleep(REST_MICROSECONDS);
    }
    return units;
}

int main(int argc, char **argv)
{
    require(mmap((void *)WATCHED, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) !=
            MAP_FAILED);
    if (argc < 3) {
        unit();
        return 0;
    }
    long size = atol(argv[2]);
    long units = !strcmp(argv[1], "processes")   ? run_processes(size, argv[0])
                 : !strcmp(argv[1], "forks")     ? run_processes(size, NULL)
                 : !strcmp(argv[1], "threads")   ? run_threads(size)
                 : !strcmp(argv[1], "libraries") ? run_libraries(size)
                                                 : run_for(atof(argv[2]), argv[0]);
    printf("%ld %ld\n", units * STEPS + further_steps, units * STORES);
    return 0;
}
