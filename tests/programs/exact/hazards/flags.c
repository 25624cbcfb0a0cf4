#include "hazard.h"

int main(void)
{
    for (long wanted = 0; wanted < 0x1000; wanted++) {
        long flags = wanted & 0xcd5; /* the arithmetic ones and direction */
        long seen = 0;
        __asm__ volatile("lea -128(%%rsp), %%rsp; push %1; popf; jmp 1f; 3: ret; 1: shl %%cl, %0; call 3b\n"
                         "lea 2f(%%rip), %0; jmp *%0; 2: pushf; pop %0; cld; lea 128(%%rsp), %%rsp"
                         : "+&r"(seen)
                         : "r"(flags), "c"(0));
        assert((seen & 0xcd5) == flags);
    }
}
