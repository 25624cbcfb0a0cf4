/* many_threads THREADS MILLISECONDS: the threads all run at once, each for that much CPU time. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "work.h"

enum {
    STACK_SIZE = 256 << 10,
    TURNS = 100000,
};

static pthread_barrier_t gate;
static long nanoseconds;

WORK(work)

WHOLE static void *run(void *unused)
{
    pthread_barrier_wait(&gate);
    for (struct timespec used = {0}; used.tv_sec * 1000000000 + used.tv_nsec < nanoseconds;) {
        work(TURNS);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int count = atoi(argv[1]);
    nanoseconds = atol(argv[2]) * 1000000;
    pthread_t threads[count];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_SIZE);
    pthread_barrier_init(&gate, NULL, count);
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small, run, NULL) != 0)
            return 1;
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}
