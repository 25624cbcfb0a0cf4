#include "exact/runtime/x86_64/count.h"

enum {
    RCX = CT_SPILL(CT_RCX),
    RAX_AND_RCX = CT_SPILL(CT_RAX) | RCX,
    BUDGET = offsetof(CtContext, budget),
};

uint32_t ct_count_offset(uint32_t counter)
{
    return CT_CONTEXT_COUNTERS + counter * sizeof(uint64_t);
}

static void mark_raised(CtEmitter *out, const CtIncrement *increment)
{
    out->state.position = increment->position;
    out->state.flags = increment->flags;
}

static void emit_interval_link(CtEmitter *out, uint32_t counter)
{
    CtLink link = {
        .translation = out->number, .position = out->state.position, .counter = counter - out->first_counter};
    ct_emit_link_operand(out, CT_LINK_INTERVAL, link.target);
}

void ct_count_mark(CtEmitter *out, uint32_t counter)
{
    int32_t mark = CT_CONTEXT_MARKS + (int32_t)(counter / CT_COUNTER_GROUP);
    CT_EMIT(out, CT_PREFIX_GS, 0xc6, 0x04, 0x25, CT_LE32(mark), 1); /* movb $1, %gs:mark */
}

static void emit_charge(CtEmitter *out, uint32_t counter, int32_t amount)
{
    CT_EMIT(out, CT_PREFIX_GS, 0x81, 0x2c, 0x25, CT_LE32(BUDGET),
            CT_LE32(amount), /* subl $amount, %gs:budget */
            0x0f, 0x88);     /* js */
    emit_interval_link(out, counter);
}

/* If every pass charged the budget, each would wait for the one before, so many are charged at once whenever
 * the count's low bits are all 0. At the longest period only the low byte is raised, which gives that test
 * for nothing, and the detour carries. */
void ct_count(CtEmitter *out, const CtIncrement *increment)
{
    uint32_t counter = ct_count_offset(increment->counter);
    bool is_bytewise = increment->charge && increment->period == CT_LONGEST_PERIOD;
    if (increment->marks)
        ct_count_mark(out, increment->counter);
    if (is_bytewise)
        CT_EMIT(out, CT_PREFIX_GS, 0xfe, 0x04, 0x25, CT_LE32(counter)); /* incb %gs:counter */
    else
        CT_EMIT(out, CT_PREFIX_GS, 0x48, 0xff, 0x04, 0x25, CT_LE32(counter)); /* incq %gs:counter */
    mark_raised(out, increment);
    if (!increment->charge)
        return;
    if (increment->period == 1) {
        emit_charge(out, increment->counter, increment->charge);
        return;
    }
    if (is_bytewise)
        out->state.flags |= CT_PIECE_CARRYING;
    else
        CT_EMIT(out, CT_PREFIX_GS, 0xf6, 0x04, 0x25, CT_LE32(counter), increment->period - 1); /* testb */
    CT_EMIT(out, 0x0f, 0x84, CT_LE32(0));                                                      /* jz */
    out->state.flags &= ~CT_PIECE_CARRYING;
    int32_t amount = increment->charge * (int32_t)increment->period;
    out->charges[out->charge_count++] =
        (CtCharge){out->state, out->at, amount, increment->counter, is_bytewise};
}

void ct_count_finish(CtEmitter *out)
{
    for (const CtCharge *charge = out->charges; charge < out->charges + out->charge_count; charge++) {
        ct_emit_aim(charge->resume, out->at);
        out->state = charge->state;
        if (charge->carries) {
            uint32_t counter = ct_count_offset(charge->counter);
            out->state.flags |= CT_PIECE_CARRYING;
            CT_EMIT(out, CT_PREFIX_GS, 0x48, 0x81, 0x04, 0x25, CT_LE32(counter),
                    CT_LE32(CT_LONGEST_PERIOD)); /* addq $256, %gs:counter */
            out->state = charge->state;
        }
        emit_charge(out, charge->counter, charge->amount);
        CT_EMIT(out, CT_OPCODE_JUMP);
        ct_emit_distance(out, charge->resume);
    }
}

/* The counter's offset ends the `incb` before the `jz`, and is in the middle of the `addq`. */
void ct_count_carry(CtContext *context, const CtMachine *machine)
{
    enum {
        ZERO_FLAG = 1 << 6,
        IN_ADD = 5
    };
    const uint8_t *code = (const uint8_t *)machine->pc;
    uint32_t offset;
    memcpy(&offset, code[0] == CT_PREFIX_GS ? code + IN_ADD : code - sizeof offset, sizeof offset);
    if (machine->flags & ZERO_FLAG)
        ct_context_add_count(context, (offset - CT_CONTEXT_COUNTERS) / sizeof(uint64_t), CT_LONGEST_PERIOD);
}

void ct_count_load(CtEmitter *out, uint32_t counter, CtRegister to)
{
    ct_emit_load(out, to, ct_count_offset(counter));
}

void ct_count_through(CtEmitter *out, const CtIncrement *increment, CtRegister spare)
{
    uint32_t counter = ct_count_offset(increment->counter);
    if (increment->marks)
        ct_count_mark(out, increment->counter);
    ct_emit_load(out, spare, counter);
    CT_EMIT(out, CT_REX | CT_REX_W | (spare >= CT_R8 ? CT_REX_R | CT_REX_B : 0), 0x8d,
            0x40 | (spare & 7) << 3 | (spare & 7), 1); /* lea 1(spare), spare */
    ct_emit_store(out, counter, spare);
    mark_raised(out, increment);
}

/* The budget's top byte is 0 until it runs out. */
static void charge_through_rcx(CtEmitter *out, uint32_t counter, int32_t charge)
{
    CT_EMIT(out, CT_PREFIX_GS, 0x8b, 0x0c, 0x25, CT_LE32(BUDGET), /* mov %gs:budget, %ecx */
            0x8d, 0x89, CT_LE32(-charge),                         /* lea -charge(%rcx), %ecx */
            CT_PREFIX_GS, 0x89, 0x0c, 0x25, CT_LE32(BUDGET),      /* mov %ecx, %gs:budget */
            0x0f, 0xc9, 0x0f, 0xb6, 0xc9,                         /* bswap %ecx; movzbl %cl, %ecx */
            CT_OPCODE_JRCXZ, 0);
    uint8_t *in_credit = out->at;
    ct_emit_restore(out, RCX);
    CT_EMIT(out, CT_OPCODE_JUMP);
    emit_interval_link(out, counter);
    ct_emit_spill(out, RCX);
    ct_emit_land(out, in_credit);
}

void ct_count_keeping_flags(CtEmitter *out, const CtIncrement *increment)
{
    CtRegister spare = increment->charge ? CT_RCX : CT_R11;
    ct_emit_spill(out, CT_SPILL(spare));
    ct_count_through(out, increment, spare);
    if (increment->charge && increment->period == CT_LONGEST_PERIOD) {
        CT_EMIT(out, 0x0f, 0xb6, 0xc9, CT_OPCODE_JRCXZ, 2, CT_OPCODE_SHORT_JUMP, 0); /* movzbl %cl, %ecx */
        uint8_t *not_yet = out->at;
        charge_through_rcx(out, increment->counter, increment->charge * CT_LONGEST_PERIOD);
        ct_emit_land(out, not_yet);
    } else if (increment->charge) {
        charge_through_rcx(out, increment->counter, increment->charge);
    }
    ct_emit_restore(out, CT_SPILL(spare));
}

/* The iterations are what rcx was, less what it is. */
void ct_count_repeat(CtEmitter *out, const uint8_t *code, const CtDecoded *step, uint32_t counter)
{
    ct_count_mark(out, counter);
    ct_emit_store(out, offsetof(CtContext, repeat_count), CT_RCX);
    out->state.flags |= CT_PIECE_REPEATING;
    ct_emit_instruction(out, code, step, step->shape.length);
    ct_emit_spill(out, RAX_AND_RCX);
    ct_emit_load(out, CT_RAX, ct_count_offset(counter));
    CT_EMIT(out, 0x48, 0xf7, 0xd1,         /* not %rcx */
            0x48, 0x8d, 0x44, 0x08, 0x01); /* lea 1(%rax, %rcx), %rax */
    ct_emit_load(out, CT_RCX, offsetof(CtContext, repeat_count));
    ct_emit_add(out, CT_RAX, CT_RCX);
    ct_emit_store(out, ct_count_offset(counter), CT_RAX);
    out->state.flags &= ~CT_PIECE_REPEATING;
    ct_emit_restore(out, RAX_AND_RCX);
}
