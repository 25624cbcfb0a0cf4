/* The x86-64 side of this folder's headers. Only this folder includes it. */
#pragma once

#include <Zydis/Zydis.h>

#include "isa/classify.h"
#include "isa/dataflow.h"
#include "isa/disassemble.h"

bool ct_x86_decode(const uint8_t *code, size_t size, uint64_t address, CtInstruction *instruction);
/* The same, quickly, for the commonest instructions. False for the rest. */
bool ct_x86_decode_common(const uint8_t *code, size_t size, uint64_t address, CtInstruction *instruction);
bool ct_x86_classify(const uint8_t *code, size_t size, CtWork *work);
bool ct_x86_dataflow(const uint8_t *code, size_t size, CtDataflow *flow);
char *ct_x86_text(const uint8_t *code, size_t size, uint64_t address, CtSyntax syntax, const char *name);

typedef struct {
    CtInstruction summary;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} CtX86Instruction;

bool ct_x86_decode_operands(const uint8_t *code, size_t size, uint64_t address,
                            CtX86Instruction *instruction);

/* Sets the operation and precision of `work`, which has its class. */
void ct_x86_find_operation(const CtX86Instruction *x86, bool is_x87, CtWork *work);

/* Static strings, spelled as compilers and processor manuals spell them. */
const char *ct_x86_mnemonic_name(ZydisMnemonic mnemonic);
const char *ct_x86_extension_name(const ZydisDecodedInstruction *decoded);
