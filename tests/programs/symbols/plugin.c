/* A library whose one busy function is named when it is built. */
#include "work.h"

static __attribute__((noinline)) void NAME(double seconds)
{
    FOR_SECONDS(seconds)
    SPIN(STEPS);
}

void run(double seconds);
void run(double seconds)
{
    NAME(seconds);
}
