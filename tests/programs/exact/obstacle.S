/* Makes a far return, to the same code segment, and exits with 7. */
    .globl _start, obstacle
_start:
    mov %cs, %eax
    push %rax
    lea 1f(%rip), %rax
    push %rax
obstacle:
    lretq
1:  mov $60, %eax
    mov $7, %edi
    syscall
    .section .note.GNU-stack, "", @progbits
