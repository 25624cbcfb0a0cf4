/* Works in rounds, with a thread, a child, a signal and a large write in each, and aborts if one goes wrong.
 * A line on its input makes it rest, and the end of its input makes it execute a program that says "intact".
 * After each round it adds to ./progress: its pid, the monotonic clock, the rounds so far, the calls of
 * `step`, the page faults in `touch`, its first thread's CPU time, and all its page faults. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    STEPS = 1000000,
    PAGES = 4,
    TRANSFER = 256 << 10,
    PAUSE_MS = 10,
};

static int ends[2];
static volatile sig_atomic_t handled;

static void require(int condition)
{
    if (!condition)
        abort();
}

__attribute__((noipa)) static void step(void)
{
}

__attribute__((noipa)) static void touch(volatile char *memory, long page)
{
    for (long i = 0; i < PAGES; i++)
        memory[i * page] = 1;
}

static void count_signal(int number)
{
    handled += number == SIGUSR1;
}

static void *receive(void *unused)
{
    static char buffer[TRANSFER];
    for (long done = 0, part; done < TRANSFER; done += part)
        require((part = read(ends[0], buffer, TRANSFER - done)) > 0);
    return unused;
}

static void transfer(void)
{
    static const char buffer[TRANSFER];
    pthread_t reader;
    require(pthread_create(&reader, NULL, receive, NULL) == 0);
    for (long done = 0, part; done < TRANSFER; done += part)
        require((part = write(ends[1], buffer, TRANSFER - done)) > 0);
    pthread_join(reader, NULL);
}

static void work(long round)
{
    for (int i = 0; i < STEPS; i++)
        step();
    long page = getpagesize();
    char *memory = mmap(NULL, PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    touch(memory, page);
    munmap(memory, PAGES * page);
    transfer();
    if (fork() == 0)
        _exit(0);
    int status;
    require(wait(&status) > 0 && status == 0);
    require(raise(SIGUSR1) == 0 && handled == round);
}

static long nanoseconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long faults(int whose)
{
    struct rusage usage;
    getrusage(whose, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

int main(void)
{
    FILE *progress = fopen("progress", "we");
    require(progress && pipe(ends) == 0);
    signal(SIGUSR1, count_signal);
    for (long round = 1; poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, PAUSE_MS) == 0; round++) {
        work(round);
        fprintf(progress, "%d %ld %ld %ld %ld %ld %ld\n", getpid(), nanoseconds(CLOCK_MONOTONIC), round,
                round * STEPS, round * PAGES, nanoseconds(CLOCK_THREAD_CPUTIME_ID),
                faults(RUSAGE_SELF) + faults(RUSAGE_CHILDREN));
        fflush(progress);
    }
    puts("resting");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    execlp("echo", "echo", "intact", NULL);
    return 1;
}
