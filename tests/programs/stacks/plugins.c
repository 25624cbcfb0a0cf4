/* plugins LIBRARY...: loads each library in turn, and spends a few milliseconds in a function that the
 * library calls back. So the libraries are in the stacks, but are never where a sample falls. With -DLIBRARY
 * this is one of them. */
#include <dlfcn.h>

#include "work.h"

#ifdef LIBRARY
void call_back(void (*function)(void));

void call_back(void (*function)(void))
{
    function();
    KEEP(0);
}
#else
WORK(work)

WHOLE static void called_back(void)
{
    char array[LARGE_FRAME_BYTES];
    for (double end = cpu_seconds() + 0.008; cpu_seconds() < end;)
        work(50000);
    KEEP(array);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        ((void (*)(void (*)(void)))dlsym(dlopen(argv[i], RTLD_NOW), "call_back"))(called_back);
}
#endif
