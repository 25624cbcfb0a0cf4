/* Prints the nanoseconds of CPU time that each of so many markers takes. */
#include <clocktick.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int count, char **arguments)
{
    long markers = count > 1 ? strtol(arguments[1], NULL, 10) : 1000000;
    clocktick_begin("time_step");
    double start = cpu_time();
    for (long i = 0; i < markers; i += 2) {
        clocktick_begin("shortwave_radiation");
        clocktick_end("shortwave_radiation");
    }
    printf("%f\n", (cpu_time() - start) / (double)markers);
    clocktick_end("time_step");
    return 0;
}
