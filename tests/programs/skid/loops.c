/* Loops in which one instruction takes nearly all the time, and code with names to show. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#include "mix.h"

enum {
    NODES = 1 << 22,
    STEPS = 100000,
    STRIDE = 1664525, /* 1 modulo 4, so that the walk visits every node */
};

static void *nodes[NODES];
uint64_t grand_total;
__thread uint64_t thread_total;

__attribute__((noipa)) static void *chase(void *node, long steps)
{
    do
        node = *(void **)node; /* the load */
    while (--steps);
    return node;
}

__attribute__((noipa)) static uint64_t divide(uint64_t value, uint64_t divisor, long steps)
{
    uint64_t high = divisor - 1;
    do
        __asm__ volatile("div %2" : "+a"(value), "+d"(high) : "r"(divisor) : "cc");
    while (--steps);
    return value;
}

__attribute__((noipa)) static void scramble(long steps)
{
    uint64_t value = grand_total;
    for (long i = 0; i < steps; i++)
        value = mix(value, steps + i); /* the inlined call */
    grand_total = value;
    thread_total += rand();
}

static int within_budget(clock_t start)
{
    return clock() - start < CLOCKS_PER_SEC / 4;
}

int main(void)
{
    for (size_t i = 0; i < NODES; i++)
        nodes[i] = &nodes[(i * STRIDE + 1) % NODES];
    void *node = nodes;
    for (clock_t start = clock(); within_budget(start);)
        node = chase(chase(node, STEPS), STEPS);
    for (clock_t start = clock(); within_budget(start);)
        grand_total += divide(1, UINT64_MAX / 3, STEPS);
    for (clock_t start = clock(); within_budget(start);)
        scramble(STEPS);
    return 0;
}
