/* Works for 60 ms at the bottom of a deep recursion, and exits at once. */
#include "work.h"

WORK(work)

WHOLE static void descend(int depth)
{
    char array[200];
    KEEP(array);
    if (depth > 1)
        descend(depth - 1);
    while (depth == 1 && cpu_seconds() < 0.06)
        work(100000);
    KEEP(array);
}

int main(void)
{
    descend(1000);
    KEEP("main");
}
