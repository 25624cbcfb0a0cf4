/* Most instructions are copied. Each block gains a counter (count.c). A direct branch becomes a link, which
 * the cache aims at the target's translation, and an indirect one a look-up (lookup.c). */
#include "exact/runtime/translate.h"

#include "exact/runtime/count.h"
#include "exact/runtime/journal.h"
#include "exact/runtime/lookup.h"
#include "exact/runtime/syscalls.h"
#include "exact/runtime/threads.h"

enum {
    RAX_AND_RCX = CT_SPILL(CT_RAX) | CT_SPILL(CT_RCX),
    LOOP_ALIGNMENT = 32,
    OPPOSITE_CONDITION = 1,
    OPCODE_SHORT_JUMP = 0xeb,
};

typedef struct {
    CtEmitter out;
    CtPlan *plan;
    CtBlock blocks[2 * CT_PLAN_LIMIT];
    size_t block_count;
} Translator;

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
    ct_emit_link(out, CT_LINK_BRANCH, step->target);
    out->state.flags &= ~CT_PIECE_TAKEN;
    ct_emit_land(out, not_taken);
}

/* The next block's number counts the iterations: what rcx was, less what it is. */
static void emit_repeat(Translator *t, const CtStep *step)
{
    CtEmitter *out = &t->out;
    uint32_t counter = ct_count_offset(out, t->block_count);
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
            CT_OPCODE_JRCXZ, CT_JUMP_SIZE, CT_OPCODE_JUMP);
    ct_emit_link_operand(out, CT_LINK_SYSCALL, ct_step_end(step));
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
        ct_count_block_through(&t->out, CT_RCX);
    if (step->shape.kind == CT_SHAPE_RETURN)
        ct_lookup_return(&t->out, step);
    else if (step->shape.kind == CT_SHAPE_CALL_INDIRECT)
        ct_lookup_call(&t->out, step);
    else
        ct_lookup_jump(&t->out);
}

static void emit_step(Translator *t, const CtStep *step)
{
    switch (step->shape.kind) {
    case CT_SHAPE_BRANCH:
        ct_emit_branch(&t->out, step->shape.opcode, step->target);
        t->out.state.offset += step->shape.length;
        break;
    case CT_SHAPE_JUMP:
        ct_emit_link(&t->out, CT_LINK_BRANCH, step->target);
        break;
    case CT_SHAPE_LOOP:
        emit_loop(t, step);
        break;
    case CT_SHAPE_CALL:
        ct_lookup_call(&t->out, step);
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
        ct_emit_difference(out, CT_RAX, expected);
        CT_EMIT(out, CT_OPCODE_JRCXZ, 0);
        uint8_t *same = out->at;
        if (stale) {
            CT_EMIT(out, CT_OPCODE_JUMP);
            ct_emit_distance(out, stale);
        } else {
            stale = out->at;
            ct_emit_restore(out, RAX_AND_RCX);
            ct_emit_link(out, CT_LINK_STALE, first->address);
            out->state.spilled = RAX_AND_RCX;
        }
        ct_emit_land(out, same);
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
    t->out.entries[t->out.entry_count++] =
        (CtEntry){.address = first->address, .host = ct_emit_place(out), .kind = CT_ENTRY_BLOCK};
    if (t->plan->changeable)
        emit_check(t, first, ct_step_end(end - 1) - first->address);

    unsigned charge = ct_plan_charge(t->plan, end - 1);
    const CtStep *counted_at = ct_plan_counter(t->plan, first, end, charge > 0);
    if (!counted_at && !is_indirect(end - 1) && charge) {
        ct_count_block_and_charge(out, charge);
    } else if (!counted_at && !is_indirect(end - 1)) {
        ct_emit_spill(out, CT_SPILL(CT_R11));
        ct_count_block_through(out, CT_R11);
        ct_emit_restore(out, CT_SPILL(CT_R11));
    }
    unsigned copies = counted_at ? ct_plan_copies(t->plan, first, end) : 1;
    for (unsigned copy = 1;; copy++) {
        for (const CtStep *step = first; step < end; step++) {
            if (step == counted_at)
                ct_count_block(out);
            if (step == counted_at && charge && copy == 1)
                ct_count_charge(out, charge, copies);
            if (step == end - 1 && copy < copies) /* leaves the loop, or runs into the next copy */
                ct_emit_branch(out, step->shape.opcode ^ OPPOSITE_CONDITION, ct_step_end(step));
            else
                emit_step(t, step);
        }
        if (copy == copies)
            break;
        begin_block(t, first, end);
    }
    if (counted_at == end)
        ct_count_block(out);
}

static void emit_fragment(Translator *t, CtEntryKind kind)
{
    const CtStep *first = t->plan->steps;
    const CtStep *end = first + t->plan->count;
    if (kind == CT_ENTRY_PAD)
        ct_lookup_pad(&t->out, first->address);
    for (const CtStep *step = first + 1; first < end; step++)
        if (step == end || step->starts_block) {
            emit_block(t, first, step);
            first = step;
        }
    CtShapeKind last = end[-1].shape.kind;
    if (last != CT_SHAPE_JUMP && last != CT_SHAPE_JUMP_INDIRECT && last != CT_SHAPE_RETURN)
        ct_emit_link(&t->out, CT_LINK_BRANCH, ct_step_end(end - 1));
    ct_count_finish(&t->out);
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
    *record =
        (CtFragmentRecord){record->record, plan->steps[0].address, plan->region->module, t->out.first_block,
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
    if (!ct_cache_next(&host, &t->out.first_block) ||
        !ct_threads_make_room(t->out.first_block + sizeof t->blocks / sizeof t->blocks[0]))
        return false;
    t->plan = plan;
    t->out.at = ct_cache_code(host);
    t->out.state = (CtPiece){0};
    t->out.piece_count = t->block_count = t->out.entry_count = t->out.link_count = t->out.charge_count = 0;
    emit_fragment(t, kind);

    const CtFragmentRecord *record = write_record(t, host);
    if (!record)
        return false;
    /* The recorder may free a record as soon as it is committed, and no thread can run this until the lock is
     * released and a link is aimed at it. */
    ct_cache_add(&(CtTranslation){record, ct_emit_place(&t->out) - host, plan->low, plan->high,
                                  t->out.entries, t->out.entry_count, t->out.links, t->out.link_count});
    ct_journal_commit(record);
    return true;
}
