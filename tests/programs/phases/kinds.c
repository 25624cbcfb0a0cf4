/* kinds ROUNDS MILLIONS [KINDS]: in each round, that many million instructions of scalar, then vector, then
 * integer work. The loops are assembly so that their lengths are known. */
#include <stdlib.h>

#define LOOP(body, iterations)                                                                               \
    __asm__ volatile("1:" body "sub $1, %0; jnz 1b"                                                          \
                     : "+r"(iterations)                                                                      \
                     :                                                                                       \
                     : "xmm0", "xmm1", "xmm2", "rax", "rdx", "cc")

__attribute__((noinline)) static void scalar_work(long instructions)
{
    long iterations = instructions / 5;
    LOOP("addsd %%xmm2, %%xmm0; mulsd %%xmm2, %%xmm1; movsd %%xmm2, %%xmm1;", iterations);
}

__attribute__((noinline)) static void vector_work(long instructions)
{
    long iterations = instructions / 4;
    LOOP("addpd %%xmm2, %%xmm0; maxpd %%xmm2, %%xmm1;", iterations);
}

__attribute__((noinline)) static void integer_work(long instructions)
{
    long iterations = instructions / 20;
    LOOP(".rept 9; add $3, %%rax; xor %%rax, %%rdx; .endr;", iterations);
}

int main(int argc, char **argv)
{
    long instructions = (long)(atof(argv[2]) * 1e6);
    int kinds = argc > 3 ? atoi(argv[3]) : 3;
    __asm__ volatile("pxor %%xmm0, %%xmm0; pxor %%xmm1, %%xmm1; pxor %%xmm2, %%xmm2"
                     :
                     :
                     : "xmm0", "xmm1", "xmm2");
    for (int round = atoi(argv[1]); round > 0; round--) {
        scalar_work(instructions);
        if (kinds > 1)
            vector_work(instructions);
        if (kinds > 2)
            integer_work(instructions);
    }
    return 0;
}
