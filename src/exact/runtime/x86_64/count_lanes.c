/* The count is added before a group's first instruction, and also left in the context, so that it can be
 * taken back from the instructions that a signal keeps from running. Only general registers are written. */
#include "exact/runtime/x86_64/count_lanes.h"

#include <cpuid.h>

#include "exact/runtime/x86_64/count.h"

enum {
    IDLE_LANES = offsetof(CtContext, idle_lanes),
    XMM_SIZE = 16,
    BYTE_LANES = 8,
};

/* How many bits each byte has set. */
static const uint8_t *bit_counts(void)
{
    static uint8_t counts[UINT8_MAX + 1];
    if (!counts[UINT8_MAX])
        for (unsigned byte = 1; byte <= UINT8_MAX; byte++)
            counts[byte] = counts[byte / 2] + byte % 2;
    return counts;
}

/* A legacy instruction may be all that the processor has, and mixing it with VEX is slow. */
void ct_count_read_lanes(CtEmitter *out, CtMask mask, bool is_legacy)
{
    uint8_t modrm = 0xc0 | CT_RCX << 3 | (mask.number & 7);
    if (!mask.lane_size && mask.lanes <= 32) {
        CT_EMIT(out, 0xc5, mask.lanes == 32 ? 0xfb : 0xf8, 0x93, modrm); /* kmovd or kmovw */
    } else if (!mask.lane_size) {
        CT_EMIT(out, 0xc4, 0xe1, 0xfb, 0x93, modrm); /* kmovq */
    } else if (is_legacy && mask.lanes == BYTE_LANES) {
        CT_EMIT(out, 0x0f, 0xd7, modrm); /* pmovmskb, of an MMX register */
    } else if (is_legacy) {
        CT_EMIT(out, CT_PREFIX_OPERAND_SIZE, CT_REX | mask.number >> 3, 0x0f, 0xd7, modrm); /* pmovmskb */
    } else {
        bool is_ymm = mask.lanes * mask.lane_size > XMM_SIZE;
        CT_EMIT(out, 0xc4, mask.number < 8 ? 0xe1 : 0xc1, 0x78 | is_ymm << 2 | (mask.lane_size != 4),
                mask.lane_size == 1 ? 0xd7 : 0x50, modrm); /* vpmovmskb, vmovmskps or vmovmskpd */
    }
    CT_EMIT(out, 0x48, 0xf7, 0xd1); /* not %rcx */
}

static void emit_count(CtEmitter *out, unsigned lanes, uint32_t counter)
{
    if (lanes < 32)
        CT_EMIT(out, 0x81, 0xe1, CT_LE32((1U << lanes) - 1));                   /* and $lanes, %ecx */
    CT_EMIT(out, 0xf3, CT_REX | (lanes > 32 ? CT_REX_W : 0), 0x0f, 0xb8, 0xc9); /* popcnt */
    ct_emit_store(out, IDLE_LANES, CT_RCX);
    CT_EMIT(out, CT_PREFIX_GS, 0x48, 0x01, 0x0c, 0x25, CT_LE32(counter)); /* add %rcx, %gs:counter */
}

/* It looks up a byte at a time. With fewer lanes than that, the other bits are first shifted out. */
static void emit_count_keeping_flags(CtEmitter *out, unsigned lanes, uint32_t counter)
{
    ct_emit_spill(out, CT_SPILL(CT_RAX) | CT_SPILL(CT_R11));
    for (unsigned bits = lanes; bits < BYTE_LANES; bits++)
        CT_EMIT(out, 0x8d, 0x0c, 0x09); /* lea (%rcx, %rcx), %ecx */
    ct_emit_store(out, IDLE_LANES, CT_RCX);
    CT_EMIT(out, 0x4c, 0x8d, 0x1d); /* lea bit_counts(%rip), %r11 */
    ct_emit_distance(out, bit_counts());
    ct_emit_constant(out, CT_RAX, 0);
    for (unsigned byte = 0; byte * BYTE_LANES < lanes; byte++) {
        CT_EMIT(out, CT_PREFIX_GS, 0x0f, 0xb6, 0x0c, 0x25, CT_LE32(IDLE_LANES + byte), /* movzbl, to %ecx */
                0x41, 0x0f, 0xb6, 0x0c, 0x0b); /* movzbl (%r11, %rcx), %ecx */
        ct_emit_add(out, CT_RAX, CT_RCX);
    }
    ct_emit_store(out, IDLE_LANES, CT_RAX);
    ct_emit_load(out, CT_RCX, counter);
    ct_emit_add(out, CT_RAX, CT_RCX);
    ct_emit_store(out, counter, CT_RAX);
}

void ct_count_lanes(CtEmitter *out, const uint8_t *code, const CtDecoded *step, uint32_t block, bool marks)
{
    if (!step->lanes.counter)
        return;
    uint32_t counter = block + step->lanes.counter;
    if (marks)
        ct_count_mark(out, counter);
    else
        ct_cache_keep_marked(counter);
    CtMask mask = ct_mask_of(code, &step->shape);
    bool is_legacy = step->shape.encoding == CT_ENCODING_LEGACY; /* and so perhaps older than popcnt */
    ct_emit_spill(out, CT_SPILL(CT_RCX));
    ct_count_read_lanes(out, mask, is_legacy);
    if (step->lanes.flags_are_dead && !is_legacy)
        emit_count(out, mask.lanes, ct_count_offset(counter));
    else
        emit_count_keeping_flags(out, mask.lanes, ct_count_offset(counter));
    out->state.has_lanes = true;
    ct_emit_restore(out, out->state.spilled);
}

/* A part of the state, or NULL if it is all zeros, which the processor does not write. */
static const uint8_t *saved_part(const uint8_t *saved, unsigned part)
{
    enum {
        XSAVE_LEAF = 13,
        PARTS_IN_USE = 512,
        XMM_PART = 1,
        XMM_OFFSET = 160
    };
    unsigned offset = XMM_OFFSET, unused;
    if (part != XMM_PART)
        __cpuid_count(XSAVE_LEAF, part, unused, offset, unused, unused);
    return saved[PARTS_IN_USE] >> part & 1 ? saved + offset : NULL;
}

static bool is_active(const uint8_t *const parts[2], CtMask mask, unsigned lane)
{
    if (!mask.lane_size)
        return parts[0] &&
               parts[0][mask.number * sizeof(uint64_t) + lane / BYTE_LANES] >> lane % BYTE_LANES & 1;
    unsigned top = (lane + 1) * mask.lane_size - 1;
    const uint8_t *half = parts[top / XMM_SIZE];
    return half && half[mask.number * XMM_SIZE + top % XMM_SIZE] >> 7;
}

/* The instruction will be counted again with the mask that it has now, so that is the count to take back. */
void ct_count_lanes_left(CtContext *context, uint64_t pc, const uint8_t *saved)
{
    enum {
        XMM_PART = 1,
        YMM_PART = 2,
        OPMASK_PART = 5
    };
    if (!ct_cache_holds(pc) || !saved)
        return;
    CtPiece piece;
    ct_lock();
    ct_cache_locate(pc, &piece);
    ct_unlock();
    if (!piece.has_lanes)
        return;
    CtShape shape;
    ct_shape_decode((const uint8_t *)pc, CT_LONGEST_INSTRUCTION, &shape);
    if (!ct_mask_is_consumed(&shape))
        return;
    CtMask mask = ct_mask_of((const uint8_t *)pc, &shape);
    const uint8_t *parts[] = {saved_part(saved, mask.lane_size ? XMM_PART : OPMASK_PART),
                              saved_part(saved, YMM_PART)};
    context->idle_lanes = 0;
    for (unsigned lane = 0; lane < mask.lanes; lane++)
        context->idle_lanes += !is_active(parts, mask, lane);
}
