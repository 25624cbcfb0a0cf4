/* Spends three quarters of its time in one function and a quarter in another, finely interleaved. */
#include "work.h"

#ifndef HEAVY
#define HEAVY heavy
#define LIGHT light
#endif
#ifndef LINKAGE
#define LINKAGE __attribute__((noinline))
#endif

#ifdef DISCARDED
/* The linker drops this, but its line table stays behind at address 0, long enough to cover the real code. */
#define TEN(x) x x x x x x x x x x
void discarded(void);
void discarded(void)
{
    TEN(TEN(TEN(__asm__ volatile(".loc 1 9000\n nop\n .loc 1 9001\n .skip 7, 0x90");)))
}
#endif

static LINKAGE void HEAVY(long steps)
{
    SPIN(3 * steps);
}

static LINKAGE void LIGHT(long steps)
{
    SPIN(steps);
}

int main(void)
{
    /* Rounds of one length could fall into step with the timer. */
    unsigned chance = 1;
    FOR_SECONDS(0.33)
    {
        chance = chance * 1664525 + 1013904223;
        long steps = STEPS / 2 + (chance >> 16) % STEPS;
        HEAVY(steps);
        LIGHT(steps);
    }
    return 0;
}
