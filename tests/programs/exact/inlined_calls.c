/* Functions that are small enough for a region to inline, and whose cost depends on a caller outside it. The
 * argument is the period of a timer's signal in microseconds, or 0. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static volatile double source, sink;
static volatile int trips = 32;

/* 3 instructions, or 23 if it is heavy. */
void work(int is_heavy);
__asm__(".text; .type work, @function; work:\n"
        "test %edi, %edi; jz 1f; .rept 20; inc %eax; .endr; 1: ret\n"
        ".size work, . - work");

KEPT void rare(void)
{
    for (int i = 0; i < 200; i++)
        sink = source + 1;
}

/* Its call of `rare` leaves the region. */
KEPT void pair(int is_heavy, int trip)
{
    work(0);
    work(is_heavy);
    if (is_heavy && trip == 0)
        rare();
    sink = 0;
}

KEPT void sweep(int is_heavy)
{
    for (int i = 0; i < trips; i++) {
        work(is_heavy);
        pair(is_heavy, i);
    }
}

KEPT void light(void)
{
    sweep(0);
    sink = 0;
}

KEPT void heavy(void)
{
    sweep(1);
    sink = 0;
}

static void on_alarm(int number)
{
    (void)number;
}

int main(int argc, char **argv)
{
    unsigned period = strtoul(argv[argc - 1], NULL, 10);
    signal(SIGALRM, on_alarm);
    ualarm(period, period);
    for (int i = 0; i < 50000; i++) {
        light();
        heavy();
    }
    ualarm(0, 0);
    return 0;
}
