/* A half-done translation of an instruction is rolled back, so the handler runs before that instruction and
 * the program goes on from it, in a block that starts there. Only an indirect branch that has already jumped
 * is rolled forward, and its count is left to ct_resume. */
#include "exact/runtime/x86_64/recover.h"

#include "exact/runtime/base/journal.h"
#include "exact/runtime/cache/cache.h"
#include "exact/runtime/cache/sites.h"
#include "exact/runtime/cache/watches.h"
#include "exact/runtime/x86_64/count.h"

enum {
    CALL_REGISTERS = CT_SPILL_LOOKUP | CT_SPILL(CT_RAX) | CT_SPILL(CT_RDX) | CT_SPILL(CT_RSI) |
                     CT_SPILL(CT_RDI) | CT_SPILL(CT_R10),
};

static bool is_between(uint64_t address, const char *start, const char *end)
{
    return address >= (uint64_t)start && address < (uint64_t)end;
}

bool ct_is_translated(uint64_t address)
{
    return ct_cache_holds(address) || is_between(address, ct_gate_miss, ct_gate_left);
}

static void restore(const CtContext *context, unsigned registers, CtMachine *machine)
{
    for (; registers; registers &= registers - 1)
        machine->registers[ct_first_spilled(registers)] =
            context->machine.registers[ct_first_spilled(registers)];
}

static void finish_lookup(const CtContext *context, CtMachine *machine)
{
    machine->pc = machine->registers[CT_R11];
    restore(context, CT_SPILL_LOOKUP, machine);
}

static void correct(const CtContext *context, uint32_t block, unsigned offset, bool counted,
                    unsigned idle_lanes)
{
    CtCorrectionRecord *record = ct_journal_begin(CT_JOURNAL_CORRECTION, sizeof *record);
    if (!record)
        return;
    *record =
        (CtCorrectionRecord){record->record, ct_now(), context->slot, block, offset, counted, idle_lanes};
    ct_journal_commit(record);
}

void ct_settle_counters(CtContext *context, const CtTranslationRecord *translation, unsigned position,
                        int times)
{
    const CtVertex *vertices = ct_translation_plan(translation).vertices;
    unsigned vertex = ct_translation_position(translation, position).vertex;
    for (; vertex != CT_OUTSIDE; vertex = vertices[vertex].parent)
        ct_context_add_count(context, vertices[vertex].block, times * vertices[vertex].direction);
}

static void shadow_inlined(CtContext *context, const CtInlinedCall *calls, unsigned call)
{
    uint32_t blocks[CT_DEEPEST_INLINING];
    unsigned depth = 0;
    for (; call; call = calls[call].caller)
        blocks[depth++] = calls[call].block;
    for (unsigned i = 0; i < depth; i++)
        ct_context_push_call(context, context->paths.inlined[i], blocks[depth - 1 - i]);
}

static void recover_from_cache(CtContext *context, CtMachine *machine)
{
    CtPiece piece;
    uint64_t host = machine->pc;
    const CtTranslationRecord *translation = ct_cache_locate(host, &piece);
    if (piece.flags & CT_PIECE_LOOKING) {
        finish_lookup(context, machine);
        return;
    }
    context->site = CT_NO_SITE;
    if (piece.flags & CT_PIECE_CARRYING)
        ct_count_carry(context, machine);
    ct_settle_counters(context, translation, piece.position, 1);
    CtPosition position = ct_translation_position(translation, piece.position);
    shadow_inlined(context, ct_translation_calls(translation), position.call);
    uint64_t *registers = machine->registers;
    machine->pc = position.address + piece.offset;
    restore(context, piece.spilled, machine);
    if (piece.flags & CT_PIECE_PUSHED)
        registers[CT_RSP] += sizeof(uint64_t);
    if (piece.flags & CT_PIECE_TAKEN)
        machine->pc += ((const int8_t *)machine->pc)[-1];
    if (piece.flags & CT_PIECE_REPEATING) {
        ct_context_add_count(context, position.block + 1, context->repeat_count - registers[CT_RCX]);
        context->trace.progress = registers[CT_RDI];
    }
    if (piece.flags & CT_PIECE_SYSCALL)
        registers[CT_RCX] = position.address + position.size;
    if (piece.offset == 0)
        ct_watch_interrupt(context, host, machine);
    bool counted = piece.flags & CT_PIECE_COUNTED;
    if (counted ? piece.offset < position.size : piece.offset > 0)
        correct(context, position.block, piece.offset, counted, 0);
    if (piece.has_lanes && context->idle_lanes)
        correct(context, position.block, piece.offset, true, context->idle_lanes);
}

/* Leaves `pc` in the cache, or returns true with it at one of the program's addresses. */
static bool recover_from_gate(const CtContext *context, CtMachine *machine)
{
    if (is_between(machine->pc, ct_gate_leaving, ct_gate_left)) {
        restore(context, CALL_REGISTERS, machine);
        machine->pc = context->resume;
    }
    uint64_t at = machine->pc;
    if (ct_cache_holds(at))
        return false;
    if (at < (uint64_t)ct_gate_detour) {
        finish_lookup(context, machine);
        return true;
    }
    if (at >= (uint64_t)ct_gate_enter_spilled)
        restore(context, at >= (uint64_t)ct_gate_enter_blocking ? CALL_REGISTERS : CT_SPILL_LOOKUP, machine);
    bool at_link = at >= (uint64_t)ct_gate_enter && context->exit >= CT_EXIT_FIRST_LINK;
    machine->pc =
        at_link ? (uint64_t)ct_cache_code(ct_link_of_exit(context->exit)->operand) : context->machine.pc;
    return !at_link;
}

void ct_recover(CtContext *context, CtMachine *machine)
{
    if (!recover_from_gate(context, machine)) {
        ct_lock();
        recover_from_cache(context, machine);
        ct_unlock();
    }
    context->site_target = machine->pc;
}
