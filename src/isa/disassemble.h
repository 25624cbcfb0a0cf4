/* An instruction as text. Stateless; any thread may call. */
#pragma once

#include "isa/instruction.h"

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
