/* Most instructions are copied. Each block gains a counter, and each branch is rewritten:
 *
 * - A direct branch is a link, which the cache aims at the target's translation.
 * - An indirect one puts its target in r11 and jumps through a table, by the target's low 16 bits, to a
 * landing pad. A pad checks that r11 is its own address, and otherwise passes it on to the next pad or the
 * runtime. The check is `lea` and `jrcxz` or `loop`, so the flags are never touched.
 * - A call pushes the program's own return address and jumps, and a return is an indirect jump. Keeping them
 * paired for the return predictor takes twice the code, which costs more than the mispredictions do. */
#include "exact/runtime/translate.h"

#include <cpuid.h>

#include "exact/runtime/emit.h"
#include "exact/runtime/journal.h"
#include "exact/runtime/syscalls.h"

enum {
    RCX = CT_SPILL(CT_RCX),
    RAX_AND_RCX = CT_SPILL(CT_RAX) | CT_SPILL(CT_RCX),
    LOOP_ALIGNMENT = 32,
    CHARGED_TOGETHER = 256,
    OPPOSITE_CONDITION = 1,
    OPCODE_LOOP = 0xe2,
    OPCODE_JRCXZ = 0xe3,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
};

/* A block's way of charging the budget, which is seldom taken and so is written after the last block. */
typedef struct {
    CtPiece state;
    uint8_t *resume;
    uint32_t amount;
} Charge;

typedef struct {
    CtEmitter out;
    CtPlan *plan;
    uint32_t first_block;
    CtBlock blocks[2 * CT_PLAN_LIMIT];
    size_t block_count;
    CtEntry entries[2 * CT_PLAN_LIMIT + 1];
    size_t entry_count;
    CtLink links[4 * CT_PLAN_LIMIT + 1];
    size_t link_count;
    Charge charges[CT_PLAN_LIMIT];
    size_t charge_count;
} Translator;

static uint32_t here(const Translator *t)
{
    return t->out.at - ct_cache_code(0);
}

/* Aims the short jump that ends at `after` here. */
static void land_short_jump(const Translator *t, uint8_t *after)
{
    after[-1] = t->out.at - after;
}

static void emit_link_operand(Translator *t, CtLinkKind kind, uint64_t target)
{
    t->links[t->link_count++] = (CtLink){.target = target, .operand = here(t), .kind = kind};
    CT_EMIT(&t->out, CT_LE32(0));
}

static void emit_link(Translator *t, CtLinkKind kind, uint64_t target)
{
    ct_emit_align_jump(&t->out, 1);
    CT_EMIT(&t->out, OPCODE_JUMP);
    emit_link_operand(t, kind, target);
}

/* The condition is the low four bits of `opcode`. */
static void emit_branch(Translator *t, uint8_t opcode, uint64_t target)
{
    ct_emit_align_jump(&t->out, 2);
    CT_EMIT(&t->out, 0x0f, 0x80 | (opcode & 0x0f));
    emit_link_operand(t, CT_LINK_BRANCH, target);
}

static uint32_t counter_offset(const Translator *t, unsigned block)
{
    return CT_CONTEXT_COUNTERS + (t->first_block + block) * sizeof(uint64_t);
}

static void emit_counter(Translator *t)
{
    uint32_t counter = counter_offset(t, t->out.state.block);
    CT_EMIT(&t->out, CT_PREFIX_GS, 0x48, 0xff, 0x04, 0x25, CT_LE32(counter)); /* incq %gs:counter */
    t->out.state.flags |= CT_PIECE_COUNTED;
}

/* For where the flags are live. `spare` has been spilled. */
static void emit_counter_through(Translator *t, CtRegister spare)
{
    uint32_t counter = counter_offset(t, t->out.state.block);
    ct_emit_load(&t->out, spare, counter);
    CT_EMIT(&t->out, CT_REX | CT_REX_W | (spare >= CT_R8 ? CT_REX_R | CT_REX_B : 0), 0x8d,
            0x40 | (spare & 7) << 3 | (spare & 7), 1); /* lea 1(spare), spare */
    ct_emit_store(&t->out, counter, spare);
    t->out.state.flags |= CT_PIECE_COUNTED;
}

/* For where the flags are dead, just after the counter. If every execution charged the budget, each would
 * wait for the one before, so the block charges for many at once whenever its count's low bits are all 0. */
static void emit_charge(Translator *t, unsigned charge, unsigned copies)
{
    CT_EMIT(&t->out, CT_PREFIX_GS, 0xf6, 0x04, 0x25, CT_LE32(counter_offset(t, t->out.state.block)),
            CHARGED_TOGETHER / copies - 1, /* testb $mask, %gs:counter */
            0x0f, 0x84, CT_LE32(0));       /* jz */
    t->charges[t->charge_count++] = (Charge){t->out.state, t->out.at, charge * CHARGED_TOGETHER};
}

static void emit_charge_detour(Translator *t, const Charge *charge)
{
    CtEmitter *out = &t->out;
    int32_t distance = (int32_t)(out->at - charge->resume);
    memcpy(charge->resume - sizeof distance, &distance, sizeof distance);
    out->state = charge->state;
    CT_EMIT(out, CT_PREFIX_GS, 0x81, 0x2c, 0x25, CT_LE32(offsetof(CtContext, budget)),
            CT_LE32(charge->amount), /* subl $amount, %gs:budget */
            0x0f, 0x88);             /* js */
    emit_link_operand(t, CT_LINK_INTERVAL, 0);
    CT_EMIT(out, OPCODE_JUMP);
    ct_emit_distance(out, charge->resume);
}

/* For where they are live. It raises the block's counter too, while it has a register to spare. */
static void emit_charge_and_counter(Translator *t, unsigned charge)
{
    CtEmitter *out = &t->out;
    uint32_t budget = offsetof(CtContext, budget);
    ct_emit_spill(out, RCX);
    emit_counter_through(t, CT_RCX);
    CT_EMIT(out, CT_PREFIX_GS, 0x8b, 0x0c, 0x25, CT_LE32(budget), /* mov %gs:budget, %ecx */
            0x8d, 0x49, -charge,                                  /* lea -charge(%rcx), %ecx */
            CT_PREFIX_GS, 0x89, 0x0c, 0x25, CT_LE32(budget),      /* mov %ecx, %gs:budget */
            0x0f, 0xc9, 0x0f, 0xb6, 0xc9,                         /* bswap %ecx; movzbl %cl, %ecx */
            OPCODE_JRCXZ, 0);
    uint8_t *in_credit = out->at;
    ct_emit_restore(out, RCX);
    CT_EMIT(out, OPCODE_JUMP);
    emit_link_operand(t, CT_LINK_INTERVAL, 0);
    ct_emit_spill(out, RCX);
    land_short_jump(t, in_credit);
    ct_emit_restore(out, RCX);
}

/* Leaves rcx 0 if `held` is `value`. */
static void emit_difference(Translator *t, CtRegister held, uint64_t value)
{
    uint8_t rex = CT_REX | CT_REX_W | (held >= CT_R8 ? CT_REX_B : 0);
    if (value <= INT32_MAX) {
        CT_EMIT(&t->out, rex, 0x8d, 0x88 | (held & 7), CT_LE32(-value)); /* lea -value(held), %rcx */
    } else {
        ct_emit_constant(&t->out, CT_RCX, -value);
        CT_EMIT(&t->out, rex, 0x8d, 0x0c, 0x08 | (held & 7)); /* lea (held, %rcx), %rcx */
    }
}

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
static uint32_t emit_pass(Translator *t)
{
    ct_emit_align_jump(&t->out, 1);
    uint32_t start = here(t);
    CT_EMIT(&t->out, OPCODE_JUMP);
    ct_emit_distance(&t->out, ct_gate_miss);
    return start;
}

/* Nothing may run into it from above. Where `loop` is fast the pass goes there, and a match takes no jump. */
static void emit_pad(Translator *t, uint64_t address)
{
    CtEmitter *out = &t->out;
    uint8_t flags = out->state.flags;
    out->state.spilled = CT_SPILL_LOOKUP;
    out->state.flags = CT_PIECE_LOOKING;
    uint32_t pass = has_fast_loop() ? emit_pass(t) : 0;
    CtEntry *pad = &t->entries[t->entry_count++];
    *pad = (CtEntry){.address = address, .host = here(t), .kind = CT_ENTRY_PAD};
    if (has_fast_loop()) {
        emit_difference(t, CT_R11, address - 1);
        CT_EMIT(out, OPCODE_LOOP, pass - (here(t) + 2));
    } else {
        emit_difference(t, CT_R11, address);
        CT_EMIT(out, OPCODE_JRCXZ, 0);
        uint8_t *matched = out->at;
        pass = emit_pass(t);
        land_short_jump(t, matched);
    }
    pad->pass_at = (int8_t)(pass + 1 - pad->host);
    out->state.flags = flags;
    ct_emit_restore(out, CT_SPILL_LOOKUP);
    pad->body_at = here(t) - pad->host;
}

static void emit_lookup(Translator *t)
{
    t->out.state.flags = CT_PIECE_LOOKING;
    CT_EMIT(&t->out, 0x41, 0x0f, 0xb7, 0xcb,                  /* movzwl %r11w, %ecx */
            0xff, 0x24, 0xcd, CT_LE32(ct_cache_pad_table())); /* jmp *table(, %rcx, 8) */
}

static void emit_return(Translator *t, const CtStep *step)
{
    CtEmitter *out = &t->out;
    if (step->shape.immediate) {
        CT_EMIT(out, 0x4c, 0x8b, 0x1c, 0x24,                                 /* mov (%rsp), %r11 */
                0x48, 0x8d, 0xa4, 0x24, CT_LE32(step->shape.immediate + 8)); /* lea n(%rsp), %rsp */
    } else {
        CT_EMIT(out, 0x41, 0x5b); /* pop %r11 */
    }
    uint8_t flags = out->state.flags;
    emit_lookup(t);
    out->state.flags = flags;
}

/* One store, since the return's load could not be forwarded from two halves. */
static void emit_push(Translator *t, uint64_t address)
{
    if (address <= INT32_MAX) {
        CT_EMIT(&t->out, 0x68, CT_LE32(address)); /* push $address */
    } else {
        CT_EMIT(&t->out, 0xff, 0x35); /* push literal(%rip) */
        ct_emit_distance(&t->out, ct_cache_literal(address));
    }
}

static void emit_call(Translator *t, const CtStep *step)
{
    CtEmitter *out = &t->out;
    uint8_t flags = out->state.flags;
    emit_push(t, ct_step_end(step));
    out->state.flags |= CT_PIECE_PUSHED;
    if (step->shape.kind == CT_SHAPE_CALL)
        emit_link(t, CT_LINK_BRANCH, step->target);
    else
        emit_lookup(t);
    out->state.flags = flags;
    out->state.offset += step->shape.length;
    emit_pad(t, ct_step_end(step));
}

static void emit_loop(Translator *t, const CtStep *step)
{
    CtEmitter *out = &t->out;
    if (step->shape.short_address)
        CT_EMIT(out, CT_PREFIX_ADDRESS_SIZE);
    CT_EMIT(out, step->shape.opcode, 2);
    out->state.offset += step->shape.length;
    CT_EMIT(out, OPCODE_SHORT_JUMP, 0);
    uint8_t *not_taken = out->at;
    out->state.flags |= CT_PIECE_TAKEN;
    emit_link(t, CT_LINK_BRANCH, step->target);
    out->state.flags &= ~CT_PIECE_TAKEN;
    land_short_jump(t, not_taken);
}

/* The next block's number counts the iterations: what rcx was, less what it is. */
static void emit_repeat(Translator *t, const CtStep *step)
{
    CtEmitter *out = &t->out;
    uint32_t counter = counter_offset(t, t->block_count);
    t->blocks[t->block_count++] =
        (CtBlock){.offset = step->address - t->plan->steps[0].address, .size = step->shape.length};
    ct_emit_store(out, offsetof(CtContext, repeat_count), CT_RCX);
    out->state.flags |= CT_PIECE_REPEATING;
    ct_emit_instruction(out, ct_plan_code(t->plan, step), step, step->shape.length);
    ct_emit_spill(out, RAX_AND_RCX);
    ct_emit_load(out, CT_RAX, counter);
    CT_EMIT(out, 0x48, 0xf7, 0xd1,         /* not %rcx */
            0x48, 0x8d, 0x44, 0x08, 0x01); /* lea 1(%rax, %rcx), %rax */
    ct_emit_load(out, CT_RCX, offsetof(CtContext, repeat_count));
    ct_emit_add(out, CT_RAX, CT_RCX);
    ct_emit_store(out, counter, CT_RAX);
    out->state.flags &= ~CT_PIECE_REPEATING;
    ct_emit_restore(out, RAX_AND_RCX);
}

/* A call that the runtime need not see is made right here, so the kernel interrupts and restarts it as usual.
 * The instruction destroys rcx and r11 anyway. */
static void emit_syscall(Translator *t, const CtStep *step)
{
    CtEmitter *out = &t->out;
    out->state.flags |= CT_PIECE_SYSCALL;
    CT_EMIT(out, 0x0f, 0xb7, 0xc8, /* movzwl %ax, %ecx */
            0x4c, 0x8d, 0x1d);     /* lea ct_syscall_is_watched(%rip), %r11 */
    ct_emit_distance(out, ct_syscall_is_watched);
    CT_EMIT(out, 0x41, 0x0f, 0xb6, 0x0c, 0x0b, /* movzbl (%r11, %rcx), %ecx */
            OPCODE_JRCXZ, CT_JUMP_SIZE, OPCODE_JUMP);
    emit_link_operand(t, CT_LINK_SYSCALL, ct_step_end(step));
    CT_EMIT(out, 0x0f, 0x05);
    out->state.offset += step->shape.length;
    ct_emit_constant(out, CT_RCX, ct_step_end(step));
    out->state.flags &= ~CT_PIECE_SYSCALL;
}

static bool is_indirect(const CtStep *step)
{
    CtShapeKind kind = step->shape.kind;
    return kind == CT_SHAPE_RETURN || kind == CT_SHAPE_JUMP_INDIRECT || kind == CT_SHAPE_CALL_INDIRECT;
}

static void emit_indirect(Translator *t, const CtStep *step)
{
    ct_emit_spill(&t->out, CT_SPILL_LOOKUP);
    if (step->shape.kind != CT_SHAPE_RETURN)
        ct_emit_target(&t->out, ct_plan_code(t->plan, step), step);
    if (!(t->out.state.flags & CT_PIECE_COUNTED))
        emit_counter_through(t, CT_RCX);
    if (step->shape.kind == CT_SHAPE_RETURN)
        emit_return(t, step);
    else if (step->shape.kind == CT_SHAPE_CALL_INDIRECT)
        emit_call(t, step);
    else
        emit_lookup(t);
}

static void emit_step(Translator *t, const CtStep *step)
{
    switch (step->shape.kind) {
    case CT_SHAPE_BRANCH:
        emit_branch(t, step->shape.opcode, step->target);
        t->out.state.offset += step->shape.length;
        break;
    case CT_SHAPE_JUMP:
        emit_link(t, CT_LINK_BRANCH, step->target);
        break;
    case CT_SHAPE_LOOP:
        emit_loop(t, step);
        break;
    case CT_SHAPE_CALL:
        emit_call(t, step);
        break;
    case CT_SHAPE_REPEAT:
        emit_repeat(t, step);
        break;
    case CT_SHAPE_SYSCALL:
        emit_syscall(t, step);
        break;
    default:
        if (is_indirect(step))
            emit_indirect(t, step);
        else
            ct_emit_instruction(&t->out, ct_plan_code(t->plan, step), step, step->shape.length);
    }
}

/* Compares the block's bytes with what was translated, a word at a time. Write-protecting them instead would
 * break system calls that write there, and miss writes through another mapping. */
static void emit_check(Translator *t, const CtStep *first, unsigned size)
{
    CtEmitter *out = &t->out;
    const uint8_t *stale = NULL;
    ct_emit_spill(out, RAX_AND_RCX);
    for (unsigned offset = 0, width; offset < size; offset += width) {
        /* Aligned, since the program may have turned alignment checking on. */
        uint64_t address = first->address + offset;
        for (width = sizeof(uint64_t); address % width || offset + width > size;)
            width /= 2;
        uint64_t expected = 0;
        memcpy(&expected, ct_plan_code(t->plan, first) + offset, width);
        if (width < sizeof(uint32_t))
            ct_emit_constant(out, CT_RAX, 0);
        if (width == sizeof(uint16_t) || width == sizeof(uint64_t))
            CT_EMIT(out, width == sizeof(uint16_t) ? CT_PREFIX_OPERAND_SIZE : CT_REX | CT_REX_W);
        CT_EMIT(out, width == 1 ? 0xa0 : 0xa1, CT_LE32(address), CT_LE32(address >> 32)); /* movabs to rax */
        emit_difference(t, CT_RAX, expected);
        CT_EMIT(out, OPCODE_JRCXZ, 0);
        uint8_t *same = out->at;
        if (stale) {
            CT_EMIT(out, OPCODE_JUMP);
            ct_emit_distance(out, stale);
        } else {
            stale = out->at;
            ct_emit_restore(out, RAX_AND_RCX);
            emit_link(t, CT_LINK_STALE, first->address);
            out->state.spilled = RAX_AND_RCX;
        }
        land_short_jump(t, same);
    }
    ct_emit_restore(out, RAX_AND_RCX);
}

static void begin_block(Translator *t, const CtStep *first, const CtStep *end)
{
    t->out.state = (CtPiece){.block = t->block_count};
    t->blocks[t->block_count++] = (CtBlock){.offset = first->address - t->plan->steps[0].address,
                                            .size = ct_step_end(end - 1) - first->address,
                                            .instructions = end - first};
}

static void emit_block(Translator *t, const CtStep *first, const CtStep *end)
{
    CtEmitter *out = &t->out;
    begin_block(t, first, end);
    if (first->starts_loop)
        ct_emit_nops(out, -(uintptr_t)out->at % LOOP_ALIGNMENT);
    t->entries[t->entry_count++] =
        (CtEntry){.address = first->address, .host = here(t), .kind = CT_ENTRY_BLOCK};
    if (t->plan->changeable)
        emit_check(t, first, ct_step_end(end - 1) - first->address);

    unsigned charge = ct_plan_charge(t->plan, end - 1);
    const CtStep *counted_at = ct_plan_counter(t->plan, first, end, charge > 0);
    if (!counted_at && !is_indirect(end - 1) && charge) {
        emit_charge_and_counter(t, charge);
    } else if (!counted_at && !is_indirect(end - 1)) {
        ct_emit_spill(out, CT_SPILL(CT_R11));
        emit_counter_through(t, CT_R11);
        ct_emit_restore(out, CT_SPILL(CT_R11));
    }
    unsigned copies = counted_at ? ct_plan_copies(t->plan, first, end) : 1;
    for (unsigned copy = 1;; copy++) {
        for (const CtStep *step = first; step < end; step++) {
            if (step == counted_at)
                emit_counter(t);
            if (step == counted_at && charge && copy == 1)
                emit_charge(t, charge, copies);
            if (step == end - 1 && copy < copies) /* leaves the loop, or runs into the next copy */
                emit_branch(t, step->shape.opcode ^ OPPOSITE_CONDITION, ct_step_end(step));
            else
                emit_step(t, step);
        }
        if (copy == copies)
            break;
        begin_block(t, first, end);
    }
    if (counted_at == end)
        emit_counter(t);
}

static void emit_fragment(Translator *t, CtEntryKind kind)
{
    const CtStep *first = t->plan->steps;
    const CtStep *end = first + t->plan->count;
    if (kind == CT_ENTRY_PAD)
        emit_pad(t, first->address);
    for (const CtStep *step = first + 1; first < end; step++)
        if (step == end || step->starts_block) {
            emit_block(t, first, step);
            first = step;
        }
    CtShapeKind last = end[-1].shape.kind;
    if (last != CT_SHAPE_JUMP && last != CT_SHAPE_JUMP_INDIRECT && last != CT_SHAPE_RETURN)
        emit_link(t, CT_LINK_BRANCH, ct_step_end(end - 1));
    for (size_t i = 0; i < t->charge_count; i++)
        emit_charge_detour(t, &t->charges[i]);
}

static const CtFragmentRecord *write_record(const Translator *t, uint32_t host)
{
    const CtPlan *plan = t->plan;
    size_t blocks_size = t->block_count * sizeof(CtBlock);
    size_t pieces_size = t->out.piece_count * sizeof(CtPiece);
    size_t code_size = ct_step_end(&plan->steps[plan->count - 1]) - plan->steps[0].address;
    CtFragmentRecord *record =
        ct_journal_begin(CT_JOURNAL_FRAGMENT, sizeof *record + blocks_size + pieces_size + code_size);
    if (!record)
        return NULL;
    *record = (CtFragmentRecord){record->record, plan->steps[0].address, plan->region->module, t->first_block,
                                 host,           t->block_count,         t->out.piece_count,   code_size};
    memcpy((void *)ct_fragment_blocks(record), t->blocks, blocks_size);
    memcpy((void *)ct_fragment_pieces(record), t->out.pieces, pieces_size);
    memcpy((void *)ct_fragment_code(record), plan->code, code_size);
    return record;
}

bool ct_translate(CtPlan *plan, CtEntryKind kind)
{
    static Translator translator;
    Translator *t = &translator;
    uint32_t host;
    if (!ct_cache_next(&host, &t->first_block))
        return false;
    t->plan = plan;
    t->out.at = ct_cache_code(host);
    t->out.state = (CtPiece){0};
    t->out.piece_count = t->block_count = t->entry_count = t->link_count = t->charge_count = 0;
    emit_fragment(t, kind);

    const CtFragmentRecord *record = write_record(t, host);
    if (!record)
        return false;
    /* The recorder may free a record as soon as it is committed, and no thread can run this until the lock is
     * released and a link is aimed at it. */
    ct_cache_add(&(CtTranslation){record, here(t) - host, plan->low, plan->high, t->entries, t->entry_count,
                                  t->links, t->link_count});
    ct_journal_commit(record);
    return true;
}
