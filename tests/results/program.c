/* The program in the stored results. It needs no library, so that they hold only this project's code. */
enum {
    STEPS = 30000000,
    ROUNDS = 2,
};

static volatile double real = 1;
static volatile unsigned long whole = 1;

static inline unsigned long stir(unsigned long value)
{
    return value * 33 ^ value >> 7;
}

__attribute__((noinline)) static void shuffle(void)
{
    for (int i = 0; i < STEPS; i++)
        whole = stir(whole);
}

__attribute__((noinline)) static void decay(void)
{
    for (int i = 0; i < STEPS; i++)
        real = real * 0.5 + 1;
}

__attribute__((noinline)) static void simulate(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        shuffle();
        decay();
    }
}

void start(void)
{
    __asm__ volatile(".cfi_undefined rip"); /* the outermost frame */
    simulate();
    __asm__ volatile("syscall" : : "a"(231), "D"(0)); /* exit_group */
}
