/* Two leaves that take turns, each with a caller of its own. */
#include <stdlib.h>
#include <time.h>

#define LEAF(name)                                                                                           \
    __attribute__((noipa)) static void name(void)                                                            \
    {                                                                                                        \
        for (volatile int turn = 0; turn < 20000; turn++)                                                    \
            continue;                                                                                        \
    }                                                                                                        \
    __attribute__((noipa)) static int call_##name(void)                                                      \
    {                                                                                                        \
        name();                                                                                              \
        return 1;                                                                                            \
    }

LEAF(left)
LEAF(right)

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 0;
    while (clock() < seconds * CLOCKS_PER_SEC)
        for (int calls = 0; calls < 100;)
            calls += call_left() + call_right();
    return 0;
}
