/* Work after a catch, in a forked child too, and at the bottom of a recursion that is too deep to store. */
#include <sys/wait.h>
#include <unistd.h>

#define KEPT extern "C" __attribute__((noipa))

static volatile double sink;

KEPT void work(int count)
{
    for (int i = 0; i < count; i++)
        sink = sink + 1;
}

KEPT void fail(int depth)
{
    if (depth == 0)
        throw depth;
    if (depth > 0)
        fail(depth - 1);
    sink = 0;
}

KEPT void recover()
{
    try {
        fail(4);
    } catch (int) {
        work(3000);
    }
    sink = 0;
}

KEPT void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    else
        work(3000000);
    sink = 0;
}

KEPT void split()
{
    if (fork() == 0) {
        work(3000000);
        _exit(0);
    }
    wait(nullptr);
    sink = 0;
}

int main()
{
    for (int i = 0; i < 1000; i++)
        recover();
    descend(5000);
    split();
}
