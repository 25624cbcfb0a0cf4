/* The ways into and out of the runtime. Until signals are blocked nothing here changes the flags or the stack
 * pointer, and recover.c knows what holds between each pair of labels: change the two together. */
#include <sys/syscall.h>

#include "exact/runtime/base/context.h"

#define SAVED(number) %gs:CT_CONTEXT_REGISTERS + 8 * number
#define SIG_BLOCK 0
#define SIG_SETMASK 2

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

/* The registers that a system call takes or destroys, but for rax, rcx and r11. */
.macro for_call_registers operation
    \operation %rdx, 2
    \operation %rsi, 6
    \operation %rdi, 7
    \operation %r10, 10
.endm

.macro for_other_registers operation
    \operation %rbx, 3
    \operation %rbp, 5
    \operation %r8, 8
    \operation %r9, 9
    \operation %r12, 12
    \operation %r13, 13
    \operation %r14, 14
    \operation %r15, 15
.endm

.macro save register, number
    mov \register, SAVED(\number)
.endm

.macro load register, number
    mov SAVED(\number), \register
.endm

.macro load_from_rax register, number
    mov 8 * \number(%rax), \register
.endm

/* Takes the new set in rsi and room for the old one in rdx. */
.macro change_mask how
    mov $SYS_rt_sigprocmask, %eax
    mov $\how, %edi
    mov $8, %r10d
    syscall
.endm

    .section .rodata
    .balign 8
every_signal:
    .quad -1

    .text
label _start
    mov %rsp, %rdi
    call ct_start

/* r11 holds an indirect branch's target. The program's r11 and rcx are in the context. */
label ct_gate_miss
    movl $CT_EXIT_MISS, %gs:CT_CONTEXT_EXIT
    mov %r11, %gs:CT_CONTEXT_PC
    jmp ct_gate_enter_spilled

/* Every register is the program's, and it is at the context's `pc`. */
label ct_gate_detour
    movl $CT_EXIT_DETOUR, %gs:CT_CONTEXT_EXIT

/* From here `exit` says where the program is. */
label ct_gate_enter
    save %r11, 11
    save %rcx, 1
label ct_gate_enter_spilled
    save %rax, 0
    for_call_registers save
label ct_gate_enter_blocking
    lea every_signal(%rip), %rsi
    mov %gs:CT_CONTEXT_SELF, %rdx
    lea CT_CONTEXT_MASK(%rdx), %rdx
    change_mask SIG_BLOCK
label ct_gate_entered
    for_other_registers save
    save %rsp, 4
    mov %gs:CT_CONTEXT_SELF, %rsp
    pushfq
    popq %gs:CT_CONTEXT_FLAGS
    testl $0x40400, %gs:CT_CONTEXT_FLAGS /* direction and alignment checking */
    jz ct_gate_dispatch
    pushq $0
    popfq
label ct_gate_dispatch
    mov %gs:CT_CONTEXT_SELF, %rsp
    mov %rsp, %rdi
    call ct_dispatch

label ct_gate_leave
    mov %gs:CT_CONTEXT_SELF, %rsi
    add $CT_CONTEXT_MASK, %rsi
    xor %edx, %edx
    pushq %gs:CT_CONTEXT_FLAGS
    popfq
    for_other_registers load
    load %rsp, 4
    change_mask SIG_SETMASK
/* The program is at `resume`, with the registers that are loaded below still in the context. */
label ct_gate_leaving
    for_call_registers load
    load %rax, 0
    load %rcx, 1
    load %r11, 11
    jmp *%gs:CT_CONTEXT_RESUME
label ct_gate_left

/* The handler of every signal. The stack pointer is at the kernel's frame. */
label ct_gate_signal
    lea every_signal(%rip), %rsi
    lea -8(%rsp), %rdx
    change_mask SIG_BLOCK
label ct_gate_signal_blocked
    mov %rsp, %rdi
    sub $8, %rsp
    mov (%rsp), %rsi
    pushq $0 /* the kernel leaves alignment checking on */
    popfq
    call ct_signal_arrived

label ct_gate_native
    mov %rdi, %rax
    mov %ss, %ecx
    push %rcx
    pushq 8 * 4(%rax)
    pushq CT_CONTEXT_FLAGS(%rax)
    mov %cs, %ecx
    push %rcx
    pushq CT_CONTEXT_PC(%rax)
    for_call_registers load_from_rax
    for_other_registers load_from_rax
    load_from_rax %rcx, 1
    load_from_rax %r11, 11
    load_from_rax %rax, 0
    iretq

/* The runtime makes all its other calls here, so that seccomp.c can tell them from the program's. */
label ct_syscall
    mov %rdi, %rax
    mov %rsi, %rdi
    mov %rdx, %rsi
    mov %rcx, %rdx
    mov %r8, %r10
    mov %r9, %r8
    mov 8(%rsp), %r9
    syscall
label ct_syscall_made
    ret

label ct_gate_prctl_in_child
    mov %rsi, %r9
    xor %esi, %esi
    mov $SYS_clone, %eax
    syscall
    test %rax, %rax
    jz 1f
    ret
1:  mov (%r9), %rdi
    mov 8(%r9), %rsi
    mov 16(%r9), %rdx
    mov 24(%r9), %r10
    mov 32(%r9), %r8
    mov $SYS_prctl, %eax
    syscall
    mov %eax, %edi
    mov $SYS_exit, %eax
    syscall

/* These make the program's own system calls, whose time in the kernel is not the translator's. */
    .section program_calls, "ax"
label ct_gate_syscall
    mov %rdi, %rax
    mov %rsi, %r11
    mov (%r11), %rdi
    mov 8(%r11), %rsi
    mov 16(%r11), %rdx
    mov 24(%r11), %r10
    mov 32(%r11), %r8
    mov 40(%r11), %r9
    syscall
    ret

label ct_gate_sigreturn
    mov %rdi, %rsp
    mov $SYS_rt_sigreturn, %eax
    syscall

label ct_gate_exit
    movl $0, (%rdi)
    mov %rsi, %rdi
    mov $SYS_exit, %eax
    syscall

label ct_gate_clone
    push %rbx
    mov %rdi, %rbx
    mov %rdi, %rax
    for_call_registers load_from_rax
    load_from_rax %r8, 8
    load_from_rax %rax, 0
    mov %rsp, %r9
    syscall
    test %rax, %rax
    jz 1f
    pop %rbx
    ret
1:  cmp %rsp, %r9
    je 2f
    mov %rsp, 8 * 4(%rbx)
2:  mov %rbx, %rsp
    mov %rbx, %rdi
    call ct_thread_begin

    .section .note.GNU-stack, "", @progbits
