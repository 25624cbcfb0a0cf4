/* Loops of exactly two instructions a turn.
 *     loops count N    N turns: 2N instructions
 *     loops split N    3N turns in `three_quarters` and N in `one_quarter`, interleaved */
#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 7
};

static inline __attribute__((always_inline)) void turn(long turns)
{
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: dec %0\n jne 1b" : "+r"(turns) : : "cc");
#endif
}

__attribute__((noinline)) void three_quarters(long turns)
{
    turn(3 * turns);
}

__attribute__((noinline)) void one_quarter(long turns)
{
    turn(turns);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    long turns = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "count") == 0) {
        turn(turns);
        return EXIT_SUCCESS;
    }
    for (int round = 0; round < ROUNDS; round++) {
        three_quarters(turns / ROUNDS);
        one_quarter(turns / ROUNDS);
    }
    return EXIT_SUCCESS;
}
