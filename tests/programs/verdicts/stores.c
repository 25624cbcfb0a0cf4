/* A loop that reads no memory, and waits only for stores that miss the caches. */
#include <stdint.h>
#include <time.h>

enum {
    CELLS = 1 << 23,
    STEPS = 100000,
};

static volatile double cells[CELLS];

__attribute__((noinline)) static uint64_t scatter(uint64_t state)
{
    for (int i = 0; i < STEPS; i++) {
        state = state * 6364136223846793005U + 1;
        cells[(state >> 32) % CELLS] = i;
    }
    return state;
}

int main(void)
{
    uint64_t state = scatter(1);
    for (clock_t end = 4 * clock() + CLOCKS_PER_SEC / 4; clock() < end;)
        state = scatter(state);
    return 0;
}
