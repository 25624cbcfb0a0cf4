/* Uses known amounts of what the OS counts. Usage: consume STEP..., where a step is a word and a number.
 * `child N` runs the steps after it in N children, one at a time; `thread N` likewise in N threads at once.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void spin(long milliseconds)
{
    struct timespec now = {0};
    while (now.tv_sec * 1000 + now.tv_nsec / 1000000 < milliseconds)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
}

static void touch(long pages)
{
    long page = getpagesize();
    volatile char *memory = mmap(NULL, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
    for (long i = 0; i < pages; i++)
        memory[i * page] = 1;
}

/* Reads that many megabytes, and writes each twice. */
static void copy(long megabytes)
{
    static char buffer[1000000];
    int zero = open("/dev/zero", O_RDWR);
    for (long i = 0; i < megabytes; i++)
        if (read(zero, buffer, sizeof buffer) < 0 || write(zero, buffer, sizeof buffer) < 0 ||
            write(zero, buffer, sizeof buffer) < 0)
            exit(1);
}

static void print_usage(void)
{
    struct rusage own, children;
    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &children);
#define BOTH(field) (own.field + children.field)
    dprintf(STDOUT_FILENO, "%f %ld %ld\n",
            BOTH(ru_utime.tv_sec) + BOTH(ru_stime.tv_sec) +
                (BOTH(ru_utime.tv_usec) + BOTH(ru_stime.tv_usec)) / 1e6,
            BOTH(ru_minflt) + BOTH(ru_majflt), BOTH(ru_nvcsw) + BOTH(ru_nivcsw));
}

static void *run_steps(void *data);

static void run_children(long count, char **steps)
{
    for (long i = 0; i < count; i++) {
        if (fork() == 0)
            _exit(run_steps(steps) != NULL);
        wait(NULL);
    }
}

static void run_threads(long count, char **steps)
{
    pthread_t threads[count];
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run_steps, steps);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* The step `end` ends a child or thread, and its parent goes on from there. */
static void *run_steps(void *data)
{
    for (char **step = data; step[0] && strcmp(step[0], "end") != 0; step += 2) {
        long amount = atol(step[1]);
        if (!strcmp(*step, "spin"))
            spin(amount);
        else if (!strcmp(*step, "touch"))
            touch(amount);
        else if (!strcmp(*step, "copy"))
            copy(amount);
        else if (!strcmp(*step, "nap"))
            usleep(1000 * amount);
        else if (!strcmp(*step, "yield"))
            while (amount--)
                usleep(20);
        else if (!strcmp(*step, "read"))
            getchar();
        else if (!strcmp(*step, "disown"))
            signal(SIGCHLD, SIG_IGN);
        else if (!strcmp(*step, "usage"))
            print_usage();
        else {
            (strcmp(*step, "child") ? run_threads : run_children)(amount, step + 2);
            while (step[2] && strcmp(*step, "end") != 0)
                step += 2;
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    return argc % 2 == 0 || run_steps(argv + 1);
}
