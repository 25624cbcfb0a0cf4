/* An indirect branch puts its target in r11 and jumps through a table, by the target's low 16 bits, to a
 * landing pad. A pad checks that r11 is its own address, and otherwise passes it on to the next pad or the
 * runtime. The check is `lea` and `jrcxz` or `loop`, so the flags are never touched.
 *
 * A call pushes the program's own return address and jumps, and a return is an indirect jump. Keeping them
 * paired for the return predictor takes twice the code, which costs most programs more than it saves. */
#include "exact/runtime/lookup.h"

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
    CtEntry *pad = &out->entries[out->entry_count++];
    *pad = (CtEntry){.address = address, .host = ct_emit_place(out), .kind = CT_ENTRY_PAD};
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

void ct_lookup_jump(CtEmitter *out)
{
    out->state.flags = CT_PIECE_LOOKING;
    CT_EMIT(out, 0x41, 0x0f, 0xb7, 0xcb,                      /* movzwl %r11w, %ecx */
            0xff, 0x24, 0xcd, CT_LE32(ct_cache_pad_table())); /* jmp *table(, %rcx, 8) */
}

void ct_lookup_return(CtEmitter *out, const CtStep *step)
{
    if (step->shape.immediate) {
        CT_EMIT(out, 0x4c, 0x8b, 0x1c, 0x24,                                 /* mov (%rsp), %r11 */
                0x48, 0x8d, 0xa4, 0x24, CT_LE32(step->shape.immediate + 8)); /* lea n(%rsp), %rsp */
    } else {
        CT_EMIT(out, 0x41, 0x5b); /* pop %r11 */
    }
    uint8_t flags = out->state.flags;
    ct_lookup_jump(out);
    out->state.flags = flags;
}

/* One store, since the return's load could not be forwarded from two halves. */
static void emit_push(CtEmitter *out, uint64_t address)
{
    if (address <= INT32_MAX) {
        CT_EMIT(out, 0x68, CT_LE32(address)); /* push $address */
    } else {
        CT_EMIT(out, 0xff, 0x35); /* push literal(%rip) */
        ct_emit_distance(out, ct_cache_literal(address));
    }
}

void ct_lookup_call(CtEmitter *out, const CtStep *step)
{
    uint8_t flags = out->state.flags;
    emit_push(out, ct_step_end(step));
    out->state.flags |= CT_PIECE_PUSHED;
    if (step->shape.kind == CT_SHAPE_CALL)
        ct_emit_link(out, CT_LINK_BRANCH, step->target);
    else
        ct_lookup_jump(out);
    out->state.flags = flags;
    out->state.offset += step->shape.length;
    ct_lookup_pad(out, ct_step_end(step));
}
