/* The AArch64 side of this folder's headers. Only this folder includes it.
 * Every instruction is one 32-bit word. */
#pragma once

#include "isa/classify.h"
#include "isa/disassemble.h"

/* Bits `high` down to `low`, as the architecture manual numbers them. */
static inline uint32_t ct_aarch64_bits(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & (UINT32_MAX >> (31 - high + low));
}

/* False if there are too few bytes. */
bool ct_aarch64_word(const uint8_t *code, size_t size, uint32_t *word);

bool ct_aarch64_decode(const uint8_t *code, size_t size, uint64_t address, CtInstruction *instruction);
bool ct_aarch64_classify(const uint8_t *code, size_t size, CtWork *work);
char *ct_aarch64_text(const uint8_t *code, size_t size, uint64_t address, const char *name);
const char *ct_aarch64_text_problem(void);

/* The mnemonic, a space and the operands, for the caller to free; NULL if the instruction is not known.
 * `extension` is left alone unless the instruction is newer than Armv8.0. */
char *ct_aarch64_spell(uint32_t word, uint64_t address, const char **extension);

/* The same, for the instructions of data/aarch64.txt alone. */
char *ct_aarch64_spell_by_pattern(uint32_t word, const char **extension);
