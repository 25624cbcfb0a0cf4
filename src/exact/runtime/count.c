#include "exact/runtime/count.h"

enum {
    RCX = CT_SPILL(CT_RCX),
    CHARGED_TOGETHER = 256,
};

uint32_t ct_count_offset(const CtEmitter *out, unsigned block)
{
    return CT_CONTEXT_COUNTERS + (out->first_block + block) * sizeof(uint64_t);
}

void ct_count_block(CtEmitter *out)
{
    uint32_t counter = ct_count_offset(out, out->state.block);
    CT_EMIT(out, CT_PREFIX_GS, 0x48, 0xff, 0x04, 0x25, CT_LE32(counter)); /* incq %gs:counter */
    out->state.flags |= CT_PIECE_COUNTED;
}

void ct_count_block_through(CtEmitter *out, CtRegister spare)
{
    uint32_t counter = ct_count_offset(out, out->state.block);
    ct_emit_load(out, spare, counter);
    CT_EMIT(out, CT_REX | CT_REX_W | (spare >= CT_R8 ? CT_REX_R | CT_REX_B : 0), 0x8d,
            0x40 | (spare & 7) << 3 | (spare & 7), 1); /* lea 1(spare), spare */
    ct_emit_store(out, counter, spare);
    out->state.flags |= CT_PIECE_COUNTED;
}

/* If every execution charged the budget, each would wait for the one before, so the block charges for many at
 * once whenever its count's low bits are all 0. */
void ct_count_charge(CtEmitter *out, unsigned charge, unsigned copies)
{
    CT_EMIT(out, CT_PREFIX_GS, 0xf6, 0x04, 0x25, CT_LE32(ct_count_offset(out, out->state.block)),
            CHARGED_TOGETHER / copies - 1, /* testb $mask, %gs:counter */
            0x0f, 0x84, CT_LE32(0));       /* jz */
    out->charges[out->charge_count++] = (CtCharge){out->state, out->at, charge * CHARGED_TOGETHER};
}

static void emit_charge_detour(CtEmitter *out, const CtCharge *charge)
{
    int32_t distance = (int32_t)(out->at - charge->resume);
    memcpy(charge->resume - sizeof distance, &distance, sizeof distance);
    out->state = charge->state;
    CT_EMIT(out, CT_PREFIX_GS, 0x81, 0x2c, 0x25, CT_LE32(offsetof(CtContext, budget)),
            CT_LE32(charge->amount), /* subl $amount, %gs:budget */
            0x0f, 0x88);             /* js */
    ct_emit_link_operand(out, CT_LINK_INTERVAL, 0);
    CT_EMIT(out, CT_OPCODE_JUMP);
    ct_emit_distance(out, charge->resume);
}

void ct_count_block_and_charge(CtEmitter *out, unsigned charge)
{
    uint32_t budget = offsetof(CtContext, budget);
    ct_emit_spill(out, RCX);
    ct_count_block_through(out, CT_RCX);
    CT_EMIT(out, CT_PREFIX_GS, 0x8b, 0x0c, 0x25, CT_LE32(budget), /* mov %gs:budget, %ecx */
            0x8d, 0x49, -charge,                                  /* lea -charge(%rcx), %ecx */
            CT_PREFIX_GS, 0x89, 0x0c, 0x25, CT_LE32(budget),      /* mov %ecx, %gs:budget */
            0x0f, 0xc9, 0x0f, 0xb6, 0xc9,                         /* bswap %ecx; movzbl %cl, %ecx */
            CT_OPCODE_JRCXZ, 0);
    uint8_t *in_credit = out->at;
    ct_emit_restore(out, RCX);
    CT_EMIT(out, CT_OPCODE_JUMP);
    ct_emit_link_operand(out, CT_LINK_INTERVAL, 0);
    ct_emit_spill(out, RCX);
    ct_emit_land(out, in_credit);
    ct_emit_restore(out, RCX);
}

void ct_count_finish(CtEmitter *out)
{
    for (size_t i = 0; i < out->charge_count; i++)
        emit_charge_detour(out, &out->charges[i]);
}
