/* Work that no backward branch drives: first recursion, then a loop that keeps the flags live throughout. */
__attribute__((noinline, optimize("O1"))) static long recurse(int depth)
{
    return depth < 2 ? depth : recurse(depth - 1) + recurse(depth - 2);
}

__attribute__((noinline)) static long carry(long iterations)
{
    long sum = 0;
    __asm__ volatile("stc; 1: adc $0, %0; dec %1; jnz 1b" : "+r"(sum), "+r"(iterations) : : "cc");
    return sum;
}

int main(void)
{
    volatile int depth = 30;
    long total = 0;
    for (int round = 0; round < 4; round++)
        total += recurse(depth) + carry(10000000);
    return total != 4 * (832040 + 1);
}
