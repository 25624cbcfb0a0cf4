/* Calls, through pointers, assembly with no unwind tables that treats the stack as BLAS kernels do. The first
 * realigns it and keeps the old pointer in rbx. Both use rbp for data, which the caller needs to be unwound.
 */
#include "work.h"

#define KERNEL(name, prologue, epilogue)                                                                     \
    void name(long count);                                                                                   \
    __asm__(".text; .type " #name ", @function\n" #name ":" prologue "mov %rdi, %rbp; 1: dec %rbp; jnz 1b;"  \
            "jmp 2f; ud2; 2:" epilogue "ret; .size " #name ", . - " #name)

KERNEL(
    work_realigned,
    "sub $96, %rsp; mov %rbx, (%rsp); mov %rbp, 8(%rsp); mov %rsp, %rbx; sub $40000, %rsp; and $-4096, %rsp;",
    "mov %rbx, %rsp; mov (%rsp), %rbx; mov 8(%rsp), %rbp; add $96, %rsp;");
KERNEL(work_pushed, "push %rbp; push %r12; sub $256, %rsp;", "add $256, %rsp; pop %r12; pop %rbp;");

static void (*volatile kernels[])(long) = {work_realigned, work_pushed};

WHOLE static void multiply(int size)
{
    char array[size];
    KEEP(array);
    kernels[0](1000000);
    kernels[1](1000000);
    KEEP(array);
}

int main(int argc, char **argv)
{
    (void)argv;
    while (has_time_left())
        multiply(argc);
}
