/* Writes machine code into the cache, and with it the pieces that say what state the program is in
 * throughout. */
#pragma once

#include "exact/runtime/cache.h"
#include "exact/runtime/plan.h"

enum {
    CT_PIECE_LIMIT = 16 * CT_PLAN_LIMIT,
    CT_JUMP_SIZE = 5,
};

typedef struct {
    uint8_t *at;
    CtPiece state; /* holds before each instruction that is emitted next */
    CtPiece pieces[CT_PIECE_LIMIT];
    size_t piece_count;
} CtEmitter;

void ct_emit(CtEmitter *emitter, const void *bytes, size_t size);
#define CT_EMIT(emitter, ...)                                                                                \
    ct_emit(emitter, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))
#define CT_LE32(value)                                                                                       \
    (uint8_t)(value), (uint8_t)((value) >> 8), (uint8_t)((value) >> 16), (uint8_t)((value) >> 24)

/* None of these changes the flags. */
void ct_emit_nops(CtEmitter *emitter, size_t size);
void ct_emit_constant(CtEmitter *emitter, CtRegister to, uint64_t value);
void ct_emit_load(CtEmitter *emitter, CtRegister to, uint32_t context_offset);
void ct_emit_store(CtEmitter *emitter, uint32_t context_offset, CtRegister from);
void ct_emit_add(CtEmitter *emitter, CtRegister to, CtRegister other);

/* Frees the registers in a set of bits for the translation's own use, and gives them back. */
void ct_emit_spill(CtEmitter *emitter, unsigned registers);
void ct_emit_restore(CtEmitter *emitter, unsigned registers);

/* The 32 bits that end an instruction and lead to `target`. */
void ct_emit_distance(CtEmitter *emitter, const void *target);

/* Pads so that a jump's 32-bit operand, `opcode_size` bytes on, can later be replaced in one store. */
void ct_emit_align_jump(CtEmitter *emitter, size_t opcode_size);

/* One of the program's instructions, which goes on to the next, changed only as far as its new place demands.
 * The state's offset advances by `advance` once it has run. */
void ct_emit_instruction(CtEmitter *emitter, const uint8_t *code, const CtStep *step, unsigned advance);

/* Loads the target of an indirect jump or call into r11. */
void ct_emit_target(CtEmitter *emitter, const uint8_t *code, const CtStep *step);
