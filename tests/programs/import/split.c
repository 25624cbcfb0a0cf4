/* Spends three quarters of its time under one caller of `spin`, and a quarter under another. */
#include <time.h>

static volatile unsigned long sink;

__attribute__((noipa)) static void spin(int milliseconds)
{
    clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
    while (clock() < end)
        for (int i = 0; i < 200000; i++)
            sink += i;
}

__attribute__((noipa)) static void three_parts(void)
{
    spin(90);
    sink++;
}

__attribute__((noipa)) static void one_part(void)
{
    spin(30);
    sink++;
}

int main(void)
{
    three_parts();
    one_part();
    return 0;
}
