/* Executes itself so many times, each time while other threads spin. Usage: exec_storm TIMES */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 12,
};

static void *spin(void *unused)
{
    for (;;)
        sched_yield();
    return unused;
}

int main(int count, char **arguments)
{
    int left = atoi(arguments[count - 1]);
    if (left == 0)
        return puts("done") < 0;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&(pthread_t){0}, NULL, spin, NULL);
    nanosleep(&(struct timespec){.tv_nsec = (500 + left * 37 % 1500) * 1000L}, NULL);
    char next[16];
    snprintf(next, sizeof next, "%d", left - 1);
    return execl(arguments[0], arguments[0], next, NULL);
}
