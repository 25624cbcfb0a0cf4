#include "hazard.h"

int main(void)
{
    long sum, returned_to;
    __asm__ volatile(
        "sub $256, %%rsp; call 3f; 4: mov -8(%%rsp), %1; lea 4b(%%rip), %0; sub %0, %1\n"
        "mov $-16, %%rcx; 1: mov %%rcx, (%%rsp, %%rcx, 8); inc %%rcx; jnz 1b\n"
        "lea 2f(%%rip), %0; jmp *%0; 3: ret; 2: mov $39, %%eax; syscall\n"
        "xor %0, %0; mov $-16, %%rcx; 1: add (%%rsp, %%rcx, 8), %0; inc %%rcx; jnz 1b; add $256, %%rsp"
        : "=&r"(sum), "=&r"(returned_to)
        :
        : "rax", "rcx", "r11", "memory");
    assert(sum == -136 && returned_to == 0);
}
