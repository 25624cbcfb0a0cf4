/* Two kinds of thread, four of each, spread their time over sixteen functions under a large frame. */
#include <pthread.h>

#include "work.h"

#define EACH(DO)                                                                                             \
    DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(a) DO(b) DO(c) DO(d) DO(e) DO(f)
#define DEFINE(name) WORK(work_##name)
#define CALL(name) work_##name(20000);

enum {
    THREADS = 8,
};

EACH(DEFINE)

WHOLE static void large(void)
{
    char array[LARGE_FRAME_BYTES];
    KEEP(array);
    EACH(CALL)
    KEEP(array);
}

WHOLE static void *run_even(void *unused)
{
    pthread_setname_np(pthread_self(), "even");
    while (cpu_seconds() < 2)
        large();
    return unused;
}

WHOLE static void *run_odd(void *unused)
{
    pthread_setname_np(pthread_self(), "odd");
    while (cpu_seconds() < 2)
        large();
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, i % 2 ? run_odd : run_even, NULL) != 0)
            return 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
