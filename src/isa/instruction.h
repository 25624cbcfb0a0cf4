/* Decodes one machine instruction: where control goes next, what it refers to and what work it does.
 * Stateless; any thread may call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Stored in results: append only. */
typedef enum {
    CT_ARCH_UNKNOWN,
    CT_ARCH_X86_64,
    CT_ARCH_AARCH64,
} CtArch;

typedef enum {
    CT_FLOW_NEXT,   /* always goes on to the next instruction */
    CT_FLOW_BRANCH, /* conditional: the target or the next instruction */
    CT_FLOW_JUMP,
    CT_FLOW_CALL,
    CT_FLOW_RETURN,
    CT_FLOW_STOP, /* traps or halts */
} CtFlow;

typedef enum {
    CT_OPERAND_NONE,
    CT_OPERAND_TARGET, /* a direct jump or call goes to `operand` */
    CT_OPERAND_DATA,   /* a pc-relative or absolute memory operand at `operand` */
    CT_OPERAND_THREAD, /* a thread-local at the signed offset `operand` from the thread pointer */
    CT_OPERAND_PAGE,   /* an `adrp` whose use was not found: somewhere in the 4 KiB from `operand` */
} CtOperandKind;

/* What control-flow analysis needs. Cheap to decode. */
typedef struct {
    uint64_t address;
    uint64_t operand;
    uint8_t length;
    CtFlow flow;
    CtOperandKind operand_kind;
    bool repeats; /* a `rep` string instruction, which an interrupt can stop half way */
    bool padding; /* a NOP or int3 of the kind that compilers align with */
} CtInstruction;

/* False if `code` does not start with an instruction that the decoder knows. What follows it in `code` may be
 * read too: AArch64 takes two instructions to make an address. */
bool ct_instruction_decode(CtArch arch, const uint8_t *code, size_t size, uint64_t address,
                           CtInstruction *instruction);
