/* Changes translated code that other threads may be running. Each change is one store within one cache line,
 * so a thread sees the old instruction or the new. */
#pragma once

#include "exact/runtime/base/context.h"

enum {
    CT_STUB_BYTES = 17,
    CT_CACHE_LINE = 64,
    CT_JUMP_SIZE = 5,
    CT_OPCODE_JUMP = 0xe9,
};

/* Where the jump with this operand leads. */
const uint8_t *ct_jump_target(const uint8_t *operand);
void ct_patch_jump(uint8_t *operand, const void *target);

/* Turns an instruction into a jump whose operand is at `operand`. */
void ct_patch_into_jump(uint8_t *operand, const void *target);

/* Writes code that enters the runtime with this exit. */
void ct_write_stub(uint8_t stub[CT_STUB_BYTES], uint32_t exit);
