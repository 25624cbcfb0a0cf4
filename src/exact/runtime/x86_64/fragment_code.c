/* Most instructions are copied. Each block gains a counter (count.c). A direct branch becomes a link, which
 * is aimed at the target's translation, and an indirect one a look-up (lookup.c). */
#include "exact/runtime/base/pool.h"
#include "exact/runtime/base/watched_calls.h"
#include "exact/runtime/cache/sites.h"
#include "exact/runtime/cache/watches.h"
#include "exact/runtime/plan/lanes.h"
#include "exact/runtime/x86_64/count.h"
#include "exact/runtime/x86_64/count_lanes.h"
#include "exact/runtime/x86_64/lookup.h"
#include "exact/runtime/x86_64/trace_code.h"
#include "exact/runtime/x86_64/translate.h"

enum {
    RAX_AND_RCX = CT_SPILL(CT_RAX) | CT_SPILL(CT_RCX),
};

typedef struct {
    CtEmitter *out;
    CtFragment *fragment;
    CtFragmentBlock blocks[2 * CT_FRAGMENT_LIMIT]; /* by counter */
} Translator;

static unsigned watched_function(const Translator *t, const CtDecoded *step)
{
    return ct_watch_at(step->address, t->fragment->mapping->module);
}

/* Gives its counter. */
static uint32_t add_block(Translator *t, const CtDecoded *first, const CtDecoded *last, unsigned instructions)
{
    t->blocks[t->out->counter_count] = (CtFragmentBlock){first->address - t->fragment->steps[0].address,
                                                         ct_step_end(last) - first->address, instructions};
    CtShapeKind kind = last->shape.kind;
    bool is_fixed = t->fragment->changeable || instructions == 0 || kind == CT_SHAPE_LOOP ||
                    kind == CT_SHAPE_SYSCALL || kind == CT_SHAPE_TRAP || watched_function(t, first);
    return ct_emit_counter(t->out, is_fixed ? CT_COUNTS_FIXED_BLOCK : CT_COUNTS_BLOCK, instructions);
}

/* Those that follow a block's own, in the order that CtFragmentBlock gives. */
static void add_extra_counters(Translator *t, CtDecoded *first, CtDecoded *end)
{
    if (end[-1].shape.kind == CT_SHAPE_REPEAT)
        add_block(t, end - 1, end - 1, 0);
    ct_plan_lanes(ct_fragment_bytes(t->fragment, first), first, end, ct_fragment_dependencies(t->fragment));
    for (const CtDecoded *step = first, *group = first; step < end; step++) {
        if (step->lanes.counter)
            group = step;
        if (step->lanes.is_last)
            add_block(t, group, step, 0);
    }
}

static void emit_loop(Translator *t, const CtDecoded *step)
{
    CtEmitter *out = t->out;
    if (step->shape.short_address)
        CT_EMIT(out, CT_PREFIX_ADDRESS_SIZE);
    CT_EMIT(out, step->shape.opcode, 2);
    out->state.offset += step->shape.length;
    CT_EMIT(out, CT_OPCODE_SHORT_JUMP, 0);
    uint8_t *not_taken = out->at;
    out->state.flags |= CT_PIECE_TAKEN;
    ct_emit_link(out, CT_LINK_BRANCH, step->target);
    out->state.flags &= ~CT_PIECE_TAKEN;
    ct_emit_land(out, not_taken);
}

/* A call that the runtime need not see is made right here, so the kernel interrupts and restarts it as usual.
 * The instruction destroys rcx and r11 anyway. */
static void emit_syscall(Translator *t, const CtDecoded *step)
{
    CtEmitter *out = t->out;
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

static void emit_indirect(Translator *t, const CtDecoded *step, const CtIncrement *increment)
{
    CtEmitter *out = t->out;
    ct_lookup_begin(out, ct_fragment_bytes(t->fragment, step), step);
    bool is_counted = out->state.flags & CT_PIECE_COUNTED;
    if (!is_counted)
        ct_count_through(out, increment, CT_RCX);
    unsigned site = CT_NO_SITE;
    if (step->shape.kind != CT_SHAPE_RETURN && !t->fragment->changeable) {
        site = ct_site_add(increment->counter, !ct_step_is_call(step));
        if (is_counted)
            ct_count_load(out, increment->counter, CT_RCX);
        ct_lookup_remember(out, increment->counter);
    }
    ct_lookup_end(out, step, increment->counter, site);
}

static void emit_step(Translator *t, const CtDecoded *step, const CtIncrement *increment)
{
    CtEmitter *out = t->out;
    const uint8_t *code = ct_fragment_bytes(t->fragment, step);
    ct_count_lanes(out, code, step, increment->counter, true);
    switch (step->shape.kind) {
    case CT_SHAPE_BRANCH:
        ct_emit_branch(out, step->shape.opcode, step->target);
        out->state.offset += step->shape.length;
        break;
    case CT_SHAPE_JUMP:
        ct_emit_link(out, CT_LINK_BRANCH, step->target);
        break;
    case CT_SHAPE_LOOP:
        emit_loop(t, step);
        break;
    case CT_SHAPE_CALL:
        ct_lookup_push(out, step, increment->counter);
        ct_emit_link(out, CT_LINK_BRANCH, step->target);
        out->state.flags &= ~CT_PIECE_PUSHED;
        break;
    case CT_SHAPE_REPEAT:
        ct_count_repeat(out, code, step, increment->counter + 1);
        break;
    case CT_SHAPE_SYSCALL:
        emit_syscall(t, step);
        break;
    default:
        if (ct_step_is_indirect(step))
            emit_indirect(t, step, increment);
        else
            ct_emit_instruction(out, code, step, step->shape.length);
    }
    if (ct_step_is_call(step)) {
        out->state.offset += step->shape.length;
        ct_lookup_pad(out, ct_step_end(step));
    }
}

/* Compares the block's bytes with what was translated, a word at a time. Write-protecting them instead would
 * break system calls that write there, and miss writes through another mapping. */
static void emit_check(Translator *t, const CtDecoded *first, unsigned size)
{
    CtEmitter *out = t->out;
    const uint8_t *stale = NULL;
    ct_emit_spill(out, RAX_AND_RCX);
    for (unsigned offset = 0, width; offset < size; offset += width) {
        /* Aligned, since the program may have turned alignment checking on. */
        uint64_t address = first->address + offset;
        for (width = sizeof(uint64_t); address % width || offset + width > size;)
            width /= 2;
        uint64_t expected = 0;
        memcpy(&expected, ct_fragment_bytes(t->fragment, first) + offset, width);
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

static void emit_block(Translator *t, CtDecoded *first, CtDecoded *end)
{
    CtEmitter *out = t->out;
    const CtDecoded *last = end - 1;
    out->state = (CtPiece){.position = out->counter_count};
    CtIncrement increment = {add_block(t, first, last, end - first),
                             ct_fragment_charge(t->fragment, last),
                             CT_LONGEST_PERIOD,
                             out->state.position,
                             CT_PIECE_COUNTED,
                             .marks = true};
    bool charges_exactly = ct_control()->samples_paths;
    if (charges_exactly) {
        increment.charge = end - first;
        increment.period = 1;
    }
    add_extra_counters(t, first, end);
    ct_emit_entry(out, CT_ENTRY_BLOCK, first->address)->block = increment.counter;
    if (t->fragment->changeable)
        emit_check(t, first, ct_step_end(last) - first->address);
    CtLink watch = {.watched = first->address, .function = watched_function(t, first)};
    if (watch.function)
        ct_emit_link(out, CT_LINK_WATCH, watch.target);

    const CtDecoded *counted_at =
        ct_find_dead_flags(first, end, increment.charge, ct_fragment_dependencies(t->fragment));
    if (!counted_at && (charges_exactly || !ct_step_is_indirect(last)))
        ct_count_keeping_flags(out, &increment);
    CtBlockTracer *tracer = ct_trace_begin_block(ct_fragment_bytes(t->fragment, first), first, end,
                                                 increment.counter, false, NULL);
    for (const CtDecoded *step = first; step < end; step++) {
        if (step == counted_at)
            ct_count(out, &increment);
        ct_trace_before(out, tracer, ct_fragment_bytes(t->fragment, step), step);
        emit_step(t, step, &increment);
        ct_trace_after(out, tracer, step);
    }
    if (counted_at == end)
        ct_count(out, &increment);
}

static void emit_fragment(Translator *t, bool with_pad)
{
    CtDecoded *first = t->fragment->steps;
    CtDecoded *end = first + t->fragment->count;
    if (with_pad)
        ct_lookup_pad(t->out, first->address);
    for (CtDecoded *step = first + 1; first < end; step++) {
        if (step == end || step->starts_block) {
            emit_block(t, first, step);
            first = step;
        }
    }
    CtShapeKind last = end[-1].shape.kind;
    if (last != CT_SHAPE_JUMP && last != CT_SHAPE_JUMP_INDIRECT && last != CT_SHAPE_RETURN)
        ct_emit_link(t->out, CT_LINK_BRANCH, ct_step_end(end - 1));
    ct_count_finish(t->out);
}

bool ct_translate_fragment(CtFragment *fragment, bool with_pad)
{
    static Translator translator;
    translator.fragment = fragment;
    CtEmitter *out = translator.out = ct_emit_begin();
    if (!out)
        return false;
    emit_fragment(&translator, with_pad);

    uint64_t address = fragment->steps[0].address;
    size_t blocks_size = out->counter_count * sizeof(CtFragmentBlock);
    size_t code_size = ct_step_end(&fragment->steps[fragment->count - 1]) - address;
    CtFragmentRecord *record =
        ct_emit_record(out, CT_JOURNAL_FRAGMENT, sizeof *record + blocks_size, code_size);
    if (!record)
        return false;
    *record = (CtFragmentRecord){record->translation, address, fragment->mapping->module, code_size};
    memcpy((void *)ct_fragment_blocks(record), translator.blocks, blocks_size);
    memcpy((void *)ct_fragment_code(record), fragment->code, code_size);
    ct_emit_end(out, &record->translation, &fragment->dependencies);
    return true;
}

bool ct_translate_edge(unsigned site, const CtCacheEntry *target)
{
    CtEmitter *out = ct_emit_begin();
    if (!out)
        return false;
    ct_lookup_counting_pad(out, site, target->address, ct_emit_counter(out, CT_COUNTS_FIXED_BLOCK, 0));
    ct_emit_link(out, CT_LINK_BRANCH, target->address);
    CtEdgeRecord *record = ct_emit_record(out, CT_JOURNAL_EDGE, sizeof *record, 0);
    if (!record)
        return false;
    *record = (CtEdgeRecord){record->translation, target->address, ct_site(site)->block, target->block};
    CtDependencies dependencies = {0};
    ct_dependencies_add(&dependencies, target->address, target->address + 1);
    ct_emit_end(out, &record->translation, &dependencies);
    return true;
}
