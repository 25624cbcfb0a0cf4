/* recursion steady|varying|thread: work_at_N runs under exactly N frames of `descend`, which together are
 * far larger than a sample's copy of the stack. */
#include <pthread.h>

#include "work.h"

WORK(work_at_400)
WORK(work_at_700)
WORK(work_at_1000)

static const int depths[] = {1000, 400, 700};

WHOLE void descend(int depth, int bottom)
{
    char array[200];
    KEEP(array);
    if (depth < bottom)
        descend(depth + 1, bottom);
    else if (depth == 400)
        work_at_400(30000);
    else if (depth == 700)
        work_at_700(30000);
    else
        work_at_1000(30000);
    KEEP(array);
}

WHOLE static void *repeat(void *varies)
{
    for (int turn = 0; has_time_left(); turn++)
        descend(1, depths[varies ? turn % 3 : 0]);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc != 2)
        return 2;
    if (strcmp(argv[1], "thread") != 0)
        return repeat(strcmp(argv[1], "varying") == 0 ? argv : NULL) != NULL;
    return pthread_create(&thread, NULL, repeat, argv) || pthread_join(thread, NULL);
}
