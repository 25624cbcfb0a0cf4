/* two_callers WORK_A WORK_B: a function with a large frame is called in turn from two callers at the same
 * depth, and does work that tells which. With -DBY_POINTER they call it through a pointer; with -DLIBRARY
 * this is the function alone, and with -DUSE_LIBRARY all the rest. */
#include <stdlib.h>

#include "work.h"

void large(int for_b, long count);

#ifndef USE_LIBRARY
WORK(work_for_a)
WORK(work_for_b)

WHOLE void large(int for_b, long count)
{
    char array[LARGE_FRAME_BYTES];
    KEEP(array);
    if (for_b)
        work_for_b(count);
    else
        work_for_a(count);
    KEEP(array);
}
#endif

#ifndef LIBRARY
#ifdef BY_POINTER
static void (*volatile pointer)(int, long) = large;
#define large pointer
#endif

WHOLE static void caller_a(long count)
{
    large(0, count);
    KEEP(0);
}

WHOLE static void caller_b(long count)
{
    large(1, count);
    KEEP(0);
}

int main(int argc, char **argv)
{
    while (argc == 3 && has_time_left()) {
        caller_a(atol(argv[1]));
        caller_b(atol(argv[2]));
    }
}
#endif
