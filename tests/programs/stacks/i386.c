/* A 32-bit x86 program that needs no library: -m32 -nostdlib -static. */
void _start(void) /* NOLINT(bugprone-reserved-identifier) */
{
    for (volatile long i = 0; i < 100000000; i++)
        continue;
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0)); /* exit(0) */
}
