/* Functions that differ only in their names. Each does exactly one FLOP for each step. */
#pragma once

#define WORK(name)                                                                                           \
    __attribute__((noinline)) static void name(long steps)                                                   \
    {                                                                                                        \
        static const char unlike_the_others[] = #name;                                                       \
        volatile double sum = 0;                                                                             \
        for (long i = 0; i < steps; i++)                                                                     \
            sum = sum + 1;                                                                                   \
        __asm__ volatile("" : : "r"(unlike_the_others));                                                     \
    }
