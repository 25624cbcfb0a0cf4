/* Stands for a library that was built for another C library. Whoever loads it ends at once. */
__attribute__((constructor)) static void fail(void)
{
    __builtin_trap();
}
