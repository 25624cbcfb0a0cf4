/* Every instruction that touches a watched word has a label, and runs ROUNDS times. A watchpoint fires
 * after it, wherever control went next. The calls run on a stack of their own, at a known address. */
#define FUNCTION(name) .type name, @function; name:
#define END(name) .size name, . - name

        .intel_syntax noprefix
        .text
        .globl main
FUNCTION(main)
        push rbx
        push rbp
        mov rbp, rsp
        mov ebx, ROUNDS
1:      lea rsp, [rip + return_slot + 8]
call_direct:
        call leaf
        lea rax, [rip + other_leaf]
call_indirect:
        call rax
        mov ecx, 3
call_to_loop_head:
        call countdown
call_tail_caller:
        call tail_caller
call_stub:
        call getpid@PLT
        lea rsp, [rip + return_slot - 8]
        call stores
        call switcher
        call pointer_jumper
        dec ebx
        jnz 1b
        mov rsp, rbp
        pop rbp
        pop rbx
        xor eax, eax
        ret
END(main)

FUNCTION(leaf)
        xor eax, eax
return_of_leaf:
        ret
END(leaf)

FUNCTION(other_leaf)
        xor eax, eax
return_of_other_leaf:
        ret
END(other_leaf)

FUNCTION(countdown)
        dec ecx
        jnz countdown
return_of_countdown:
        ret
END(countdown)

FUNCTION(tail_caller)
        xor eax, eax
        jmp leaf
END(tail_caller)

FUNCTION(stores)
        nop
store_plain:
        mov [rip + word_written], rbx
        test ebx, ebx
        jz 1f
store_before_join:
        mov [rip + word_written], rbx
1:      lea rdi, [rip + word_written]
        mov ecx, 1
store_repeated:
        rep stosq
        ret
END(stores)

FUNCTION(switcher)
        xor eax, eax
jump_through_table:
        jmp [pointers + rax * 8]
        .p2align 4
case_zero:
        ret
END(switcher)

FUNCTION(pointer_jumper)
        xor eax, eax
jump_to_function:
        jmp [rip + pointers + 8]
END(pointer_jumper)

        .data
        .p2align 3
pointers:
        .quad case_zero, leaf
word_written:
        .quad 0
        .skip 4096
return_slot:
        .quad 0

        .section .note.GNU-stack, "", @progbits
