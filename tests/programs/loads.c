/* Two loops that both load: one waits for memory, and the other only for its divisions. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum {
    LINKS = 1 << 22,
    TABLE = 64,
    STEPS = 100000,
};

static volatile uint64_t table[TABLE];

__attribute__((noinline)) static uint32_t chase(const uint32_t *next, uint32_t at)
{
    for (int i = 0; i < STEPS; i++)
        at = next[at];
    return at;
}

__attribute__((noinline)) static uint64_t divide(uint64_t value)
{
    for (int i = 0; i < STEPS; i++) {
        uint64_t divisor = table[i % TABLE];
        __asm__("" : "+r"(divisor)); /* keeps the load out of the division */
        value = ~value / divisor;
    }
    return value;
}

int main(int argc, char **argv)
{
    clock_t each = (clock_t)((argc > 1 ? strtod(argv[1], NULL) : 0.5) * CLOCKS_PER_SEC);
    static uint32_t next[LINKS];
    for (uint32_t i = 0; i < LINKS; i++)
        next[i] = (i * 1664525 + 1013904223) % LINKS; /* one cycle through them all */
    for (int i = 0; i < TABLE; i++)
        table[i] = 3 + i;
    uint32_t at = 0;
    uint64_t value = 1;
    for (clock_t end = clock() + each; clock() < end;)
        at = chase(next, at);
    for (clock_t end = clock() + each; clock() < end;)
        value = divide(value);
    table[0] = at + value;
    return 0;
}
