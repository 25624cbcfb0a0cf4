/* Writes machine code into the cache, and with it the pieces that say what state the program is in
 * throughout. */
#pragma once

#include "exact/runtime/cache/cache.h"
#include "exact/runtime/cache/patch.h"
#include "exact/runtime/plan/decode.h"

enum {
    CT_PIECE_LIMIT = 12000,
    CT_OPCODE_JRCXZ = 0xe3,
    CT_OPCODE_SHORT_JUMP = 0xeb,
};

/* A way of charging the budget, which is seldom taken and so is written after the last block. */
typedef struct {
    CtPiece state;
    uint8_t *resume;
    int32_t amount;
    uint32_t counter;
    bool carries; /* the counter's low byte has wrapped */
} CtCharge;

/* What has been written of one translation. */
typedef struct {
    uint32_t number;
    uint32_t host;
    uint32_t first_counter;
    uint8_t *at;
    CtPiece state; /* holds before each instruction that is emitted next */
    size_t piece_count;
    size_t counter_count;
    size_t entry_count;
    size_t link_count;
    size_t charge_count;
    CtPiece pieces[CT_PIECE_LIMIT];
    CtCounterUse counters[CT_TRANSLATION_ITEMS];
    CtCacheEntry entries[CT_TRANSLATION_ITEMS];
    CtLink links[CT_TRANSLATION_ITEMS];
    CtCharge charges[CT_TRANSLATION_ITEMS];
} CtEmitter;

/* Starts a translation at the cache's end. There is one at a time. NULL if there is no room. */
CtEmitter *ct_emit_begin(void);

/* Its record in the journal, with the CtTranslationRecord and the pieces filled in, and room for `before` and
 * `after` bytes on either side of those pieces. NULL if there is no room. */
void *ct_emit_record(const CtEmitter *emitter, CtJournalKind kind, size_t before, size_t after);

/* Adds it to the cache and the journal. The record may not be read afterwards. */
void ct_emit_end(const CtEmitter *emitter, const CtTranslationRecord *record,
                 const CtDependencies *dependencies);

/* Gives the number of a new counter. */
uint32_t ct_emit_counter(CtEmitter *emitter, CtCounterKind kind, int instructions);

/* Lets code be entered here. */
CtCacheEntry *ct_emit_entry(CtEmitter *emitter, CtEntryKind kind, uint64_t address);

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

/* Aims the jump that ends at `after`, which no thread can reach yet. */
void ct_emit_aim(uint8_t *after, const void *target);

/* Makes the next instruction, of five bytes or more, a CT_LINK_GUARD. */
void ct_emit_guard(CtEmitter *emitter);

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
void ct_emit_instruction(CtEmitter *emitter, const uint8_t *code, const CtDecoded *step, unsigned advance);

/* Loads the target of an indirect jump or call into r11. */
void ct_emit_target(CtEmitter *emitter, const uint8_t *code, const CtDecoded *step);
