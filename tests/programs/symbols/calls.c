/* Spends its time in the way that its argument names. */
#include <fcntl.h>
#include <immintrin.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "work.h"

long grid[16];
__thread long per_thread[4];
volatile double input = 0.5;
void *volatile block;
volatile int rare = 1;

static __attribute__((noinline)) void globals(void)
{
    per_thread[1]++;
    for (int i = 0; i < STEPS; i++) {
        ((volatile long *)grid)[8]++;
        input = exp(input) * 0.25;
        block = malloc(32);
        free(block);
    }
}

static __attribute__((noinline)) void intrinsics(void)
{
    __m128d value = _mm_set1_pd(input);
    for (int i = 0; i < STEPS; i++)
        value = _mm_sqrt_pd(value); /* the intrinsic's line */
    input = _mm_cvtsd_f64(value);
}

static __attribute__((cold, noinline)) void complain(void)
{
    rare = 1;
}

static __attribute__((noinline)) void mostly_cold(void)
{
    if (rare) {
        complain();
        SPIN(STEPS);
    }
    grid[0]++;
}

static void system_calls(void)
{
    static char buffer[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    if (read(fd, buffer, sizeof buffer) < 0)
        exit(1);
    close(fd);
}

static void read_clock(void)
{
    struct timespec now;
    for (int i = 0; i < STEPS; i++)
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

int main(int count, char **words)
{
    const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"globals", globals},
                {"intrinsics", intrinsics},
                {"cold", mostly_cold},
                {"kernel", system_calls},
                {"vdso", read_clock}};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (strcmp(words[count - 1], ways[i].name) == 0)
            FOR_SECONDS(0.2)
    ways[i].run();
    return 0;
}
