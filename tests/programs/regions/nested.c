/* Usage: nested [MODE [STEPS]]. Each function is called in one region alone, which its name gives. */
#include <clocktick.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "work.h"

WORK(outside)
WORK(in_step)
WORK(in_step_physics)
WORK(in_physics)
WORK(in_worker)
WORK(in_child)
WORK(while_paused)

enum {
    ROUNDS = 10,
    PAGES = 300,
};

static long steps = 2000000;
static char *own_name;

static void *work_in_thread(void *unused)
{
    clocktick_begin("worker");
    in_worker(steps);
    clocktick_end("worker");
    return unused;
}

/* Each round has a new thread, on the stack that the last one had. */
static void nest(void)
{
    outside(ROUNDS * steps);
    for (int round = 0; round < ROUNDS; round++) {
        char name[] = "physics";
        pthread_t thread;
        clocktick_begin("step");
        pthread_create(&thread, NULL, work_in_thread, NULL);
        in_step(steps);
        clocktick_begin(name);
        memset(name, 'x', strlen(name));
        in_step_physics(2 * steps);
        clocktick_end("physics");
        pthread_join(thread, NULL);
        clocktick_end("step");
    }
    clocktick_begin("physics");
    in_physics(ROUNDS * steps);
    clocktick_end("physics");
}

static pthread_barrier_t barrier;

static void *work_in_team(void *unused)
{
    for (int round = 0; round < 2 * ROUNDS; round++) {
        pthread_barrier_wait(&barrier);
        (round % 2 ? outside : while_paused)(steps);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

/* The other thread has no markers. */
static void take_pauses(void)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, work_in_team, NULL);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        (round % 2 ? clocktick_resume : clocktick_pause)();
        pthread_barrier_wait(&barrier);
        (round % 2 ? outside : while_paused)(steps);
        pthread_barrier_wait(&barrier);
    }
    pthread_join(thread, NULL);
}

static void resume_late(void)
{
    while_paused(ROUNDS * steps);
    clocktick_resume();
    outside(ROUNDS * steps);
}

static void fork_and_exec(void)
{
    char count[32];
    snprintf(count, sizeof count, "%ld", steps);
    clocktick_begin("step");
    if (fork() == 0) {
        outside(ROUNDS * steps);
        clocktick_end("step");
        clocktick_begin("child");
        in_child(ROUNDS * steps);
        execl(own_name, own_name, "late", count, NULL);
    }
    in_step(ROUNDS * steps);
    wait(NULL);
    clocktick_end("step");
}

static void mark_late(void)
{
    outside(ROUNDS * steps);
    clocktick_begin("physics");
    in_physics(ROUNDS * steps);
    clocktick_end("physics");
}

static void unbalance(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        clocktick_begin("step");
        in_step(steps);
        clocktick_begin("physics");
        in_step_physics(steps);
        clocktick_end("step");
        outside(steps);
    }
    clocktick_end("typo");
    clocktick_begin("last");
}

static void misuse(void)
{
    char name[1000] = "\xff\033[2J";
    clocktick_begin(NULL);
    clocktick_end(NULL);
    memset(name + strlen(name), 'x', sizeof name / 2);
    clocktick_begin(name);
    in_physics(ROUNDS * steps);
    clocktick_end(name);
    for (int depth = 0; depth < 100; depth++)
        clocktick_begin("r");
    in_step(ROUNDS * steps);
    for (int depth = 0; depth < 100; depth++)
        clocktick_end("r");
    outside(ROUNDS * steps);
}

static void do_nothing(int number)
{
    (void)number;
}

/* Regions of well under a microsecond, under a stream of signals. */
static void alternate(void)
{
    signal(SIGALRM, do_nothing);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (long i = 0; i < steps; i++) {
        clocktick_begin("step");
        in_step(50);
        clocktick_end("step");
        outside(50);
    }
}

static void touch(int pages)
{
    long size = sysconf(_SC_PAGESIZE);
    for (int i = 0; i < pages; i++)
        *(volatile char *)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) = 1;
}

static void *touch_in_thread(void *unused)
{
    clocktick_begin("worker");
    touch(3 * PAGES);
    return unused;
}

static void fault(void)
{
    pthread_t thread;
    clocktick_begin("step");
    pthread_create(&thread, NULL, touch_in_thread, NULL);
    touch(PAGES);
    clocktick_begin("physics");
    touch(2 * PAGES);
    pthread_join(thread, NULL);
    clocktick_pause();
    touch(10 * PAGES);
    usleep(200000);
    clocktick_resume();
    clocktick_end("physics");
    clocktick_end("step");
    touch(4 * PAGES);
}

static void nap(void)
{
    struct timespec start, end;
    clocktick_begin("nap");
    clock_gettime(CLOCK_MONOTONIC, &start);
    usleep(400000);
    clock_gettime(CLOCK_MONOTONIC, &end);
    clocktick_end("nap");
    printf("%f\n", (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec));
    clocktick_pause();
    usleep(900000);
    clocktick_resume();
}

/* Marks before and after it has read its input. */
static void outlive(void)
{
    errno = EDOM;
    clocktick_begin("step");
    printf("%d %d\n", errno == EDOM, dup(0));
    fflush(stdout);
    getchar();
    alternate();
    clocktick_pause();
    clocktick_end("step");
    puts("done");
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"nest", nest},          {"pause", take_pauses},
                 {"resume", resume_late}, {"fork", fork_and_exec},
                 {"late", mark_late},     {"unbalance", unbalance},
                 {"misuse", misuse},      {"alternate", alternate},
                 {"fault", fault},        {"nap", nap},
                 {"outlive", outlive}};
    own_name = arguments[0];
    steps = count > 2 ? strtol(arguments[2], NULL, 10) : steps;
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(modes[i].name, count > 1 ? arguments[1] : "nest") == 0)
            modes[i].run();
    return 0;
}
