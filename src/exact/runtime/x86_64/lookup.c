/* An indirect branch puts its target in r11 and jumps through a table, by the target's low 16 bits, to a
 * landing pad. A pad checks that r11 is its own address, and otherwise passes it on to the next pad or the
 * runtime. The check is `lea` and `jrcxz` or `loop`, so the flags are never touched.
 *
 * A call pushes the program's own return address and jumps, and a return is an indirect jump. Keeping them
 * paired for the return predictor takes twice the code, which costs most programs more than it saves. */
#include "exact/runtime/x86_64/lookup.h"

#include <cpuid.h>

enum {
    OPCODE_LOOP = 0xe2,
};

/* On AMD's processors `loop` is one operation, and on Intel's seven. */
static bool has_fast_loop(void)
{
    static unsigned vendor;
    unsigned unused;
    if (!vendor)
        __cpuid(0, unused, vendor, unused, unused);
    return vendor == signature_AMD_ebx;
}

/* The jump by which a pad passes on a target that is not its own. Gives where it starts. */
static uint32_t emit_pass(CtEmitter *out)
{
    ct_emit_align_jump(out, 1);
    uint32_t start = ct_emit_place(out);
    CT_EMIT(out, CT_OPCODE_JUMP);
    ct_emit_distance(out, ct_gate_miss);
    return start;
}

/* Where `loop` is fast the pass goes above the pad, and a match takes no jump. */
void ct_lookup_pad(CtEmitter *out, uint64_t address)
{
    uint8_t flags = out->state.flags;
    out->state.spilled = CT_SPILL_LOOKUP;
    out->state.flags = CT_PIECE_LOOKING;
    uint32_t pass = has_fast_loop() ? emit_pass(out) : 0;
    CtCacheEntry *pad = ct_emit_entry(out, CT_ENTRY_PAD, address);
    if (has_fast_loop()) {
        ct_emit_difference(out, CT_R11, address - 1);
        CT_EMIT(out, OPCODE_LOOP, pass - (ct_emit_place(out) + 2));
    } else {
        ct_emit_difference(out, CT_R11, address);
        CT_EMIT(out, CT_OPCODE_JRCXZ, 0);
        uint8_t *matched = out->at;
        pass = emit_pass(out);
        ct_emit_land(out, matched);
    }
    pad->pass_at = (int8_t)(pass + 1 - pad->host);
    out->state.flags = flags;
    ct_emit_restore(out, CT_SPILL_LOOKUP);
    pad->body_at = ct_emit_place(out) - pad->host;
}

/* One store, since the return's load could not be forwarded from two halves. */
void ct_lookup_push(CtEmitter *out, const CtDecoded *step)
{
    uint64_t address = ct_step_end(step);
    if (address <= INT32_MAX) {
        CT_EMIT(out, 0x68, CT_LE32(address)); /* push $address */
    } else {
        CT_EMIT(out, 0xff, 0x35); /* push literal(%rip) */
        ct_emit_distance(out, ct_cache_literal(address));
    }
    out->state.flags |= CT_PIECE_PUSHED;
}

void ct_lookup_pop(CtEmitter *out, const CtDecoded *step)
{
    uint32_t size = step->shape.immediate + sizeof(uint64_t);
    if (size <= INT8_MAX)
        CT_EMIT(out, 0x48, 0x8d, 0x64, 0x24, size); /* lea size(%rsp), %rsp */
    else
        CT_EMIT(out, 0x48, 0x8d, 0xa4, 0x24, CT_LE32(size));
}

static void load_return_address(CtEmitter *out)
{
    CT_EMIT(out, 0x4c, 0x8b, 0x1c, 0x24); /* mov (%rsp), %r11 */
}

void ct_lookup_begin(CtEmitter *out, const uint8_t *code, const CtDecoded *step)
{
    ct_emit_spill(out, CT_SPILL_LOOKUP);
    if (step->shape.kind != CT_SHAPE_RETURN)
        ct_emit_target(out, code, step);
}

void ct_lookup_remember(CtEmitter *out, uint32_t block)
{
    _Static_assert(CT_HISTORY_LENGTH * sizeof(uint64_t) == 256, "a byte is an offset into a history");
    uintptr_t history = (uintptr_t)ct_cache_history(block);
    CT_EMIT(out, 0x8d, 0x0c, 0xcd, CT_LE32(0),   /* lea (, %rcx, 8), %ecx */
            0x0f, 0xb6, 0xc9,                    /* movzbl %cl, %ecx */
            0x4c, 0x89, 0x99, CT_LE32(history)); /* mov %r11, history(%rcx) */
}

void ct_lookup_end(CtEmitter *out, const CtDecoded *step)
{
    uint8_t flags = out->state.flags;
    if (step->shape.kind == CT_SHAPE_CALL_INDIRECT) {
        ct_lookup_push(out, step);
    } else if (step->shape.kind == CT_SHAPE_RETURN && step->shape.immediate) {
        load_return_address(out);
        ct_lookup_pop(out, step);
    } else if (step->shape.kind == CT_SHAPE_RETURN) {
        CT_EMIT(out, 0x41, 0x5b); /* pop %r11 */
    }
    out->state.flags = CT_PIECE_LOOKING;
    uintptr_t table = (uintptr_t)ct_cache_pad_table();
    CT_EMIT(out, 0x41, 0x0f, 0xb7, 0xcb,       /* movzwl %r11w, %ecx */
            0xff, 0x24, 0xcd, CT_LE32(table)); /* jmp *table(, %rcx, 8) */
    out->state.flags = flags;
}

uint8_t *ct_lookup_check(CtEmitter *out, const uint8_t *code, const CtDecoded *step, uint64_t expected,
                         CtPiece *missed)
{
    ct_lookup_begin(out, code, step);
    if (step->shape.kind == CT_SHAPE_RETURN)
        load_return_address(out);
    ct_emit_difference(out, CT_R11, expected);
    CT_EMIT(out, CT_OPCODE_JRCXZ, CT_JUMP_SIZE, CT_OPCODE_JUMP, CT_LE32(0));
    uint8_t *jump_end = out->at;
    *missed = out->state;
    ct_emit_restore(out, CT_SPILL_LOOKUP);
    return jump_end;
}

void ct_lookup_compare(CtEmitter *out, int32_t offset, uint64_t expected, uint8_t *jump_ends[2])
{
    for (int half = 0; half < 2; half++, offset += sizeof(uint32_t), expected >>= 32) {
        if (offset <= INT8_MAX)
            CT_EMIT(out, 0x81, 0x7c, 0x24, offset, CT_LE32(expected)); /* cmpl $expected, offset(%rsp) */
        else
            CT_EMIT(out, 0x81, 0xbc, 0x24, CT_LE32(offset), CT_LE32(expected));
        CT_EMIT(out, 0x0f, 0x85, CT_LE32(0)); /* jne */
        jump_ends[half] = out->at;
    }
}
