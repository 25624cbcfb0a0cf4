/* An instruction as text. Stateless; any thread may call. */
#pragma once

#include "isa/instruction.h"

/* What stands for the mnemonic of an AArch64 instruction that has no spelling. Its class and flow are known.
 */
#define CT_UNKNOWN_WORD ".inst"

enum {
    CT_MNEMONIC_WIDTH = 7, /* operands line up after all but long mnemonics */
};

/* Only x86 has two. */
typedef enum {
    CT_SYNTAX_INTEL,
    CT_SYNTAX_ATT,
} CtSyntax;

/* As in "addsd xmm0, qword ptr [grid+0x40]". `name`, unless NULL, stands in for the address that
 * CtInstruction.operand gives. The caller frees the text with g_free. NULL if `code` does not start with an
 * instruction that the decoder knows. */
char *ct_instruction_text(CtArch arch, const uint8_t *code, size_t size, uint64_t address, CtSyntax syntax,
                          const char *name);

/* Why most of the architecture's instructions have no spelling, fit for the user; or NULL, as is usual. */
const char *ct_instruction_text_problem(CtArch arch);
