/* Two phases, which print the CPU time that they took: a chain of divisions, which a translator leaves alone,
 * and a storm of indirect calls, which it does not. */
#include <stdio.h>
#include <time.h>

static volatile double seed = 3;

__attribute__((noipa)) static void divide(void)
{
    double value = seed;
    for (int i = 0; i < 20000000; i++)
        value = 1 + 7 / (1 + 7 / (1 + 7 / (1 + 7 / value)));
    seed = value;
}

__attribute__((noipa)) static long descend(long depth)
{
    static long (*volatile next)(long) = descend;
    return depth ? next(depth - 1) + 1 : 0;
}

int main(void)
{
    char line[80] = "";
    fgets(line, sizeof line, stdin);
    clock_t start = clock();
    divide();
    clock_t middle = clock();
    for (int i = 0; i < 10000000; i++)
        descend(10);
    printf("%ld %ld %s", (middle - start) * 1000, (clock() - middle) * 1000, line);
    return 3;
}
