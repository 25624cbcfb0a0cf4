/* Work whose name tells a test what the stack above it must be. */
#pragma once

#include <stddef.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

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

/* An emulator is slow, so its tests make the programs think that more time has passed. */
#ifndef TIME_SCALE
#define TIME_SCALE 1
#endif

enum {
    LARGE_FRAME_BYTES = 100000,
};

WHOLE __attribute__((unused)) static double cpu_seconds(void)
{
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    return TIME_SCALE * ((double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                         (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6);
}

static inline int has_time_left(void)
{
    return cpu_seconds() < 0.4;
}
