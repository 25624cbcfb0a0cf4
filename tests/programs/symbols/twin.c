/* Built once for each COUNT, from copies in different places. */
#include "divide.h"

#ifndef COUNT
#define COUNT 1
#endif

static void solve(void)
{
    DIVIDE(COUNT);
}

__attribute__((constructor, noinline)) static void start(void)
{
    solve();
    shared();
}

__attribute__((weak)) int main(void)
{
    return 0;
}
