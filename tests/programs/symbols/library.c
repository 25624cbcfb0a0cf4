/* Spends its time in the C library's pow and memcpy. */
#include <math.h>
#include <string.h>

#include "work.h"

static char from[4096], to[sizeof from];
static volatile size_t size = sizeof from;
static volatile double base = 300;

int main(void)
{
    FOR_SECONDS(0.15)
    for (int i = 0; i < 20; i++) {
        base = pow(base, 1.0001) / 2 + 100;
        memcpy(to, from, size);
        __asm__ volatile("" : : "r"(to), "r"(from) : "memory");
    }
}
