/* Work of a known size, and a clock to stop it by. */
#pragma once

#include <time.h>

/* A chain of multiplications that each wait for the last, so its speed does not depend on where it lies. */
#define SPIN(steps)                                                                                          \
    for (long step = 0, value = 3; step < (steps); step++)                                                   \
    __asm__ volatile("" : "=r"(value) : "0"(value * value * value * value))

enum {
    STEPS = 2000,
};

static inline double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

/* Runs the statement after it for so many seconds of CPU time, looking at the clock seldom. */
#define FOR_SECONDS(seconds)                                                                                 \
    for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;)                                       \
        for (int turn = 0; turn < 50; turn++)
