/* Shapes of graph in which the counts of blocks do, and do not, determine how often a loop was entered. */
    .intel_syntax noprefix
#define FUNCTION(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name

/* The loop starts at the first instruction, so only its calls enter it. */
FUNCTION(at_entry)
    dec edi
    jnz at_entry
    ret
END(at_entry)

/* No block lies on the edge into the loop, but one lies on the edge past it. */
FUNCTION(by_difference)
    test edi, edi
    jz 2f
1:  dec edi
    jnz 1b
    ret
2:  ret
END(by_difference)

/* Skipping the loop and leaving it end in the same block. Passes of 0 and 6 count as passes of 3 and 3 do. */
FUNCTION(undetermined)
    test edi, edi
    jz 2f
1:  dec edi
    jnz 1b
2:  ret
END(undetermined)

/* A computed jump lands in the middle of a block of the loop. */
FUNCTION(by_table)
    lea rax, [rip + 2f]
    jmp rax
1:  nop
2:  dec edi
    jnz 1b
    ret
END(by_table)

#define CALL(name, passes) mov edi, passes; call name
FUNCTION(main)
    push rax
    CALL(at_entry, 4)
    CALL(at_entry, 5)
    CALL(by_difference, 0)
    CALL(by_difference, 6)
    CALL(by_difference, 1)
    CALL(undetermined, 0)
    CALL(undetermined, 6)
    CALL(by_table, 1)
    pop rax
    xor eax, eax
    ret
END(main)
    .section .note.GNU-stack, "", @progbits
