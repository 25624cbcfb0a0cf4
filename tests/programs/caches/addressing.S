/* Each function reads 16,384 lines once, in a stretch of its own, by another way of making an address. */
    .macro function name
    .type \name, @function
\name:
    lea memory + stretch * (2 << 20)(%rip), %rdi
    .set stretch, stretch + 1
    .endm
    .macro end name
    ret
    .size \name, . - \name
    .pushsection .data
    .quad \name
    .popsection
    .endm
    .set stretch, 0
    .set LINES, 16384

    .data
functions:
    .text
function backwards
    lea 64 * (LINES - 1)(%rdi), %rcx
1:  mov (%rcx), %eax
    sub $64, %rcx
    cmp %rdi, %rcx
    jae 1b
end backwards

function step_in_a_register
    mov $128, %r11d
    lea 128 * LINES(%rdi), %rsi
1:  add %r11, %rdi
    mov -128(%rdi), %eax
    cmp %rsi, %rdi
    jne 1b
end step_in_a_register

function base_in_the_frame
    mov %rdi, -8(%rsp)
    movq $8, -16(%rsp)
    xor %ecx, %ecx
1:  mov -8(%rsp), %rdx
    mov (%rdx, %rcx, 8), %eax
    add -16(%rsp), %rcx
    cmp $8 * LINES, %rcx
    jne 1b
end base_in_the_frame

function pointer_kept_in_the_frame
    mov %rdi, -8(%rsp)
    mov $LINES, %ecx
1:  mov -8(%rsp), %rdx
    mov (%rdx), %eax
    addq $64, -8(%rsp)
    dec %rcx
    jnz 1b
end pointer_kept_in_the_frame

function base_in_a_variable
    mov %rdi, base(%rip)
    xor %r11d, %r11d
1:  imul $8, %r11, %rdx
    shl $3, %rdx
    add base(%rip), %rdx
    mov (%rdx), %eax
    inc %r11
    cmp $LINES, %r11
    jne 1b
end base_in_a_variable

function base_by_the_frame_pointer
    push %rbp
    mov %rsp, %rbp
    mov %rdi, -8(%rbp)
    xor %ecx, %ecx
1:  mov -8(%rbp), %rdx
    mov (%rdx, %rcx, 8), %eax
    add $8, %rcx
    cmp $8 * LINES, %rcx
    jne 1b
    pop %rbp
end base_by_the_frame_pointer

function rbp_as_any_register
    push %rbp
    mov %rdi, %rbp
    mov $LINES, %ecx
1:  add $64, %rbp
    jz 1b
    mov -64(%rbp), %eax
    dec %ecx
    jnz 1b
    pop %rbp
end rbp_as_any_register

function short_index
    xor %ecx, %ecx
1:  movslq %ecx, %rdx
    mov (%rdi, %rdx), %eax
    add $64, %ecx
    cmp $64 * LINES, %ecx
    jne 1b
end short_index

/* The high byte is rax's, though its number is that of rsp. */
function high_byte
    xor %esi, %esi
1:  xor %eax, %eax
    mov (%rdi, %rax), %edx
    mov $1, %ah
    mov -192(%rdi, %rax), %edx
    sub $-128, %rdi
    add $2, %esi
    cmp $LINES, %esi
    jne 1b
end high_byte

function across_lines
    mov $LINES / 2, %ecx
1:  movups 56(%rdi), %xmm0
    add $256, %rdi
    dec %ecx
    jnz 1b
end across_lines

/* These touch less than a vector, or nothing. */
function to_the_end_of_lines
    mov $LINES, %ecx
1:  movhps 56(%rdi), %xmm0
    movss 60(%rdi), %xmm1
    nopl 64(%rdi)
    prefetcht0 64(%rdi)
    lea 64(%rdi), %rax
    sub $-128, %rdi
    dec %ecx
    jnz 1b
end to_the_end_of_lines

function by_fs
    mov %rdi, %rsi
    sub %fs:0, %rsi
    mov $LINES / 2, %ecx
1:  mov %fs:(%rsi), %eax
    mov (%rdi), %eax
    mov %fs:64(%rsi), %eax
    sub $-128, %rsi
    sub $-128, %rdi
    dec %ecx
    jnz 1b
end by_fs

function one_string_at_a_time
    mov %rdi, %rsi
    mov $8 * LINES, %ecx
1:  lodsq
    dec %ecx
    jnz 1b
end one_string_at_a_time

function scanning
    mov $1, %eax
    mov $8 * LINES, %ecx
    repne scasq
end scanning

function storing_downwards
    lea 64 * LINES - 8(%rdi), %rdi
    mov $8 * LINES, %ecx
    std
    rep stosq
    cld
end storing_downwards

    .globl main
    .type main, @function
main:
    push %rbx
    lea functions(%rip), %rbx
1:  call *(%rbx)
    add $8, %rbx
    cmpq $0, (%rbx)
    jne 1b
    pop %rbx
    xor %eax, %eax
    ret
    .size main, . - main

    .data
    .quad 0
base:
    .quad 0
    .bss
    .balign 4096
memory:
    .skip stretch * (2 << 20)
    .section .note.GNU-stack, "", @progbits
