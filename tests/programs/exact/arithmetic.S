/* Counts that are known by arithmetic: test_exact.py has the sums. */
    .globl _start
    .type _start, @function
_start:
    mov $1000, %ebx
1:  movsd value(%rip), %xmm0
    addsd %xmm0, %xmm1
    mulpd %xmm0, %xmm2
    movups %xmm2, buffer(%rip)
    call leaf
    dec %ebx
    jnz 1b
    lea value(%rip), %rsi
    lea buffer(%rip), %rdi
    mov $5, %ecx
    rep movsq
    lea text(%rip), %rdi
    mov $-1, %rcx
    xor %eax, %eax
    repne scasb
#ifdef WIDE
    kxnorw %k1, %k1, %k1
    vfmadd231pd buffer(%rip), %zmm1, %zmm2{%k1}
#endif
    mov $60, %eax
    xor %edi, %edi
    syscall
    .size _start, . - _start

    .type leaf, @function
leaf:
    nop /* and on into the next function, within one block */
    .size leaf, . - leaf
    .type tail, @function
tail:
    ret
    .size tail, . - tail

    .data
value: .fill 5, 8, 0
text: .asciz "abcdef"
buffer: .fill 64
    .section .note.GNU-stack, "", @progbits
