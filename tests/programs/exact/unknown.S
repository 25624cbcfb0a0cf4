/* Runs the instruction BYTES 100 times, and exits with 7. */
    .globl _start, unknown
    .type _start, @function
_start:
    mov $100, %ecx
unknown:
    .byte BYTES
    dec %ecx
    jnz unknown
    mov $60, %eax
    mov $7, %edi
    syscall
    .size _start, . - _start
    .section .note.GNU-stack, "", @progbits
