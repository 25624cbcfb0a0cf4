/* Work whose name tells a test what the stack above it must be. */
#pragma once

#include <stddef.h>
#include <string.h>
#include <time.h>

/* Keeps a function whole, under its own name. */
#ifdef __clang__
#define WHOLE __attribute__((noinline))
#else
#define WHOLE __attribute__((noipa))
#endif

/* After a call, stops it from becoming a jump; given an array, stops that from being optimised away. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

#define WORK(name)                                                                                           \
    WHOLE static void name(long count)                                                                       \
    {                                                                                                        \
        for (volatile long i = 0; i < count; i++)                                                            \
            KEEP(#name);                                                                                     \
    }

enum {
    LARGE_FRAME_BYTES = 100000,
};

static inline double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
