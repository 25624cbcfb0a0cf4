/* Starts that many threads, of which the nth calls `step` n thousand times. With 0, it is killed after
 * 12,345. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

__attribute__((noipa)) static void step(void)
{
}

static void *work(void *calls)
{
    for (long i = 0; i < (long)calls; i++)
        step();
    return NULL;
}

int main(int count, char **arguments)
{
    static pthread_t threads[1000];
    long wanted = strtol(arguments[count - 1], NULL, 10);
    for (long i = 0; i < wanted; i++)
        pthread_create(&threads[i], NULL, work, (void *)(1000 * (i + 1)));
    for (long i = 0; i < wanted; i++)
        pthread_join(threads[i], NULL);
    if (wanted == 0) {
        work((void *)12345);
        raise(SIGKILL);
    }
    return 0;
}
