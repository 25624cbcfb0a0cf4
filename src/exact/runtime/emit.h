/* Writes machine code into the cache, and with it the pieces that say what state the program is in
 * throughout. */
#pragma once

#include "exact/runtime/cache.h"
#include "exact/runtime/plan.h"

enum {
    CT_PIECE_LIMIT = 16 * CT_PLAN_LIMIT,
    CT_JUMP_SIZE = 5,
    CT_OPCODE_JRCXZ = 0xe3,
    CT_OPCODE_JUMP = 0xe9,
};

/* A block's way of charging the budget, which is seldom taken and so is written after the last block. */
typedef struct {
    CtPiece state;
    uint8_t *resume;
    uint32_t amount;
} CtCharge;

/* What has been written of one fragment. */
typedef struct {
    uint32_t first_block;
    uint8_t *at;
    CtPiece state; /* holds before each instruction that is emitted next */
    CtPiece pieces[CT_PIECE_LIMIT];
    size_t piece_count;
    CtEntry entries[2 * CT_PLAN_LIMIT + 1];
    size_t entry_count;
    CtLink links[4 * CT_PLAN_LIMIT + 1];
    size_t link_count;
    CtCharge charges[CT_PLAN_LIMIT];
    size_t charge_count;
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

/* Leaves rcx 0 if `held` is `value`. */
void ct_emit_difference(CtEmitter *emitter, CtRegister held, uint64_t value);

/* Frees the registers in a set of bits for the translation's own use, and gives them back. */
void ct_emit_spill(CtEmitter *emitter, unsigned registers);
void ct_emit_restore(CtEmitter *emitter, unsigned registers);

/* The 32 bits that end an instruction and lead to `target`. */
void ct_emit_distance(CtEmitter *emitter, const void *target);

/* Pads so that a jump's 32-bit operand, `opcode_size` bytes on, can later be replaced in one store. */
void ct_emit_align_jump(CtEmitter *emitter, size_t opcode_size);

/* Where the next byte goes, from the start of the cache. */
uint32_t ct_emit_place(const CtEmitter *emitter);

/* Aims the short jump that ends at `after` here. */
void ct_emit_land(const CtEmitter *emitter, uint8_t *after);

/* Jumps that the cache aims: the operand alone, a whole jump, and one on the condition in the low four bits
 * of `opcode`. */
void ct_emit_link_operand(CtEmitter *emitter, CtLinkKind kind, uint64_t target);
void ct_emit_link(CtEmitter *emitter, CtLinkKind kind, uint64_t target);
void ct_emit_branch(CtEmitter *emitter, uint8_t opcode, uint64_t target);

/* One of the program's instructions, which goes on to the next, changed only as far as its new place demands.
 * The state's offset advances by `advance` once it has run. */
void ct_emit_instruction(CtEmitter *emitter, const uint8_t *code, const CtStep *step, unsigned advance);

/* Loads the target of an indirect jump or call into r11. */
void ct_emit_target(CtEmitter *emitter, const uint8_t *code, const CtStep *step);
