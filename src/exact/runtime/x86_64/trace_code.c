/* Entries are written past the trace's end, which is moved last, so a signal can only leave some out or have
 * them written twice. */
#include "exact/runtime/x86_64/trace_code.h"

#include "exact/mask.h"
#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/allocators.h"
#include "exact/runtime/plan/frame_pointers.h"
#include "exact/runtime/x86_64/count_lanes.h"

enum {
    END = offsetof(CtContext, trace.end),
    LOOP = offsetof(CtContext, trace.loop),
    PROGRESS = offsetof(CtContext, trace.progress),
    TAG = offsetof(CtTraceEntry, tag),
    EXTRA = offsetof(CtTraceEntry, extra),
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
    OPCODE_LEA = 0x8d,
    NO_INDEX = 4,
    NO_BASE = 5,
};

/* The registers that one record or batch is written with. */
typedef struct {
    CtEmitter *out;
    CtRegister position;
    CtRegister spare;
} Pen;

static uint8_t rex(unsigned width, unsigned reg, int index, int base)
{
    return CT_REX | width | (reg >= CT_R8 ? CT_REX_R : 0) | (index >= CT_R8 ? CT_REX_X : 0) |
           (base >= CT_R8 ? CT_REX_B : 0);
}

static void emit_operand(CtEmitter *out, unsigned width, uint8_t opcode, CtRegister reg, CtAddressing at,
                         int64_t displacement)
{
    uint8_t sib =
        at.scale << 6 | (at.index < 0 ? NO_INDEX : at.index & 7) << 3 | (at.base < 0 ? NO_BASE : at.base & 7);
    CT_EMIT(out, rex(width, reg, at.index, at.base), opcode, (at.base < 0 ? 0x04 : 0x84) | (reg & 7) << 3,
            sib, CT_LE32(displacement));
}

static void emit_context_word(CtEmitter *out, uint8_t opcode, CtRegister reg, uint32_t offset)
{
    CT_EMIT(out, CT_PREFIX_GS, rex(0, reg, -1, -1), opcode, (reg & 7) << 3 | 0x04, 0x25, CT_LE32(offset));
}

static void put_register(const Pen *pen, size_t offset, CtRegister from)
{
    CT_EMIT(pen->out, CT_PREFIX_GS, rex(CT_REX_W, from, -1, pen->position), OPCODE_STORE,
            0x80 | (from & 7) << 3 | (pen->position & 7), CT_LE32(CT_TRACE_BASE + offset));
}

static void put_constant(const Pen *pen, size_t offset, uint32_t value)
{
    CT_EMIT(pen->out, CT_PREFIX_GS, rex(0, 0, -1, pen->position), 0xc7, 0x80 | (pen->position & 7),
            CT_LE32(CT_TRACE_BASE + offset), CT_LE32(value));
}

static void load_constant(const Pen *pen, uint64_t value)
{
    CT_EMIT(pen->out, rex(CT_REX_W, 0, -1, pen->spare), 0xb8 + (pen->spare & 7), CT_LE32(value),
            CT_LE32(value >> 32));
}

static void put_address(const Pen *pen, size_t offset, CtLinear address)
{
    CtAddressing at;
    ct_addressing_of(address, &at);
    if (at.base >= 0 && at.index < 0 && address.constant == 0) {
        put_register(pen, offset, at.base);
        return;
    }
    ct_emit_spill(pen->out, CT_SPILL(pen->spare));
    if (ct_linear_is_constant(address))
        load_constant(pen, address.constant);
    else
        emit_operand(pen->out, CT_REX_W, OPCODE_LEA, pen->spare, at, address.constant);
    put_register(pen, offset, pen->spare);
}

static uint32_t record_tag(CtTraceRecordKind kind, uint32_t number)
{
    return (CtReferenceTag){{0, kind, number}}.bits;
}

/* It leaves rcx spilled. */
static void make_room(CtEmitter *out)
{
    ct_emit_spill(out, CT_SPILL(CT_RCX));
    CT_EMIT(out, CT_PREFIX_GS, 0x0f, 0xb6, 0x0c, 0x25, CT_LE32(END + 3), /* movzbl, the top byte, to %ecx */
            CT_OPCODE_JRCXZ, 0);
    uint8_t *has_room = out->at;
    ct_emit_restore(out, CT_SPILL(CT_RCX));
    ct_emit_link(out, CT_LINK_TRACE, 0);
    ct_emit_spill(out, CT_SPILL(CT_RCX));
    ct_emit_land(out, has_room);
}

static CtRegister take_register(unsigned *spare)
{
    CtRegister taken = *spare & 1U << CT_RCX ? CT_RCX : __builtin_ctz(*spare);
    *spare &= ~(1U << taken);
    return taken;
}

/* `used` are the registers that must keep the program's values. */
static Pen begin(CtEmitter *out, CtBlockTracer *tracer, unsigned used)
{
    if (!tracer->has_room)
        make_room(out);
    tracer->has_room = true;
    unsigned spare = CT_SPARE_REGISTERS & ~used;
    Pen pen = {out, take_register(&spare)};
    pen.spare = take_register(&spare);
    if (pen.position != CT_RCX)
        ct_emit_restore(out, out->state.spilled);
    ct_emit_spill(out, CT_SPILL(pen.position));
    emit_context_word(out, OPCODE_LOAD, pen.position, END);
    return pen;
}

static void move_end(const Pen *pen, CtRegister through, size_t size)
{
    emit_operand(pen->out, 0, OPCODE_LEA, through, (CtAddressing){(int8_t)pen->position, -1}, (int64_t)size);
    emit_context_word(pen->out, OPCODE_STORE, through, END);
}

static void finish(const Pen *pen, size_t size)
{
    move_end(pen, pen->position, size);
    ct_emit_restore(pen->out, pen->out->state.spilled);
}

static void emit_batch(CtEmitter *out, CtBlockTracer *tracer, const CtDecoded *step)
{
    const CtBlockTrace *plan = &tracer->plan;
    unsigned used = 0;
    size_t end = tracer->written, size = 0;
    for (; end < plan->count && plan->items[end].before == step; end++)
        used |= ct_address_registers(plan->items[end].reference.address);
    Pen pen = begin(out, tracer, used);
    for (; tracer->written < end; size += sizeof(CtTraceEntry)) {
        const CtMemoryReference *reference = &plan->items[tracer->written++].reference;
        put_address(&pen, size, reference->address);
        put_constant(&pen, size + TAG,
                     reference->segment ? record_tag(CT_TRACE_SEGMENT, reference->segment)
                                        : reference->tag.bits);
        if (reference->segment)
            put_constant(&pen, size + EXTRA, reference->tag.bits);
    }
    finish(&pen, size);
}

/* vmovdqu or vmovdqu32, as long as the gather's own vectors. */
static void put_indices(const Pen *pen, const uint8_t *code, const CtShape *shape)
{
    const uint8_t *prefix = code + shape->prefix_end;
    unsigned index = code[shape->modrm_at + 1] >> 3 & 7;
    uint8_t extensions = (shape->rex & CT_REX_X ? 0 : 0x80) | 0x40 | (pen->position >= CT_R8 ? 0 : 0x20);
    uint8_t modrm = 0x80 | index << 3 | (pen->position & 7);
    int32_t at = CT_TRACE_BASE + offsetof(CtGatherRecord, indices);
    if (shape->encoding == CT_ENCODING_EVEX)
        CT_EMIT(pen->out, CT_PREFIX_GS, 0x62, extensions | (prefix[3] & 0x08) << 1 | 1, 0x7e,
                (prefix[3] & 0x60) | 0x08, 0x7f, modrm, CT_LE32(at));
    else
        CT_EMIT(pen->out, CT_PREFIX_GS, 0xc4, extensions | 1, 0x7a | (prefix[2] & 0x04), 0x7f, modrm,
                CT_LE32(at));
}

static void emit_gather(CtEmitter *out, CtBlockTracer *tracer, const uint8_t *code, const CtShape *shape)
{
    const CtMemoryReference *reference = &tracer->plan.items[tracer->written++].reference;
    CtMask mask = ct_mask_of(code, shape);
    if (!mask.lanes) /* it will fault */
        return;
    Pen pen = begin(out, tracer, ct_address_registers(reference->address) | 1U << CT_RCX);
    CtGatherLayout layout = {{mask.lanes, shape->opcode & 1 ? 8 : 4, 1 << (code[shape->modrm_at + 1] >> 6)}};
    put_address(&pen, 0, reference->address);
    put_constant(&pen, TAG, record_tag(CT_TRACE_GATHER, shape->segment));
    put_constant(&pen, EXTRA, reference->tag.bits);
    put_constant(&pen, offsetof(CtGatherRecord, layout), layout.bits);
    put_indices(&pen, code, shape);
    ct_emit_spill(out, CT_SPILL(CT_RCX));
    ct_count_read_lanes(out, mask, false);
    put_register(&pen, offsetof(CtGatherRecord, idle_lanes), CT_RCX);
    finish(&pen, sizeof(CtGatherRecord));
}

static void emit_allocator(CtEmitter *out, CtBlockTracer *tracer, unsigned allocator)
{
    static const uint8_t arguments[] = {CT_RDI, CT_RSI, CT_RDX};
    Pen pen = begin(out, tracer, 1U << CT_RAX | 1U << CT_RDI | 1U << CT_RSI | 1U << CT_RDX);
    put_register(&pen, 0, CT_RSP);
    put_constant(&pen, TAG, record_tag(CT_TRACE_ALLOCATOR, allocator));
    for (size_t i = 0; i < (allocator ? sizeof arguments : 1); i++)
        put_register(&pen, offsetof(CtAllocatorRecord, values[i]), allocator ? arguments[i] : CT_RAX);
    if (allocator) {
        ct_emit_spill(out, CT_SPILL(pen.spare));
        emit_operand(out, CT_REX_W, OPCODE_LOAD, pen.spare, (CtAddressing){CT_RSP, -1}, 0);
        put_register(&pen, offsetof(CtAllocatorRecord, return_address), pen.spare);
    }
    finish(&pen, sizeof(CtAllocatorRecord));
}

/* Gives the register that holds it. */
static CtRegister load_input(const Pen *pen, const CtLoopTrace *loop, unsigned input)
{
    if (input < CT_REGISTER_COUNT && input != pen->position && input != pen->spare)
        return input;
    if (input < CT_REGISTER_COUNT) {
        ct_emit_load(pen->out, pen->spare, input * sizeof(uint64_t));
        return pen->spare;
    }
    int64_t address = loop->slots[input - CT_REGISTER_COUNT].address;
    CtAddressing at = {loop->slots[input - CT_REGISTER_COUNT].base, -1};
    if (at.base < 0) {
        load_constant(pen, address);
        at.base = (int8_t)pen->spare;
        address = 0;
    }
    emit_operand(pen->out, CT_REX_W, OPCODE_LOAD, pen->spare, at, address);
    return pen->spare;
}

/* While `progress` passes from the last loop to this one it belongs to neither. */
void ct_trace_enter_loop(CtEmitter *out, const CtLoopTrace *loop)
{
    const CtAffineLoop *affine = ct_trace_loop(loop->number);
    Pen pen = {out, CT_RCX, CT_R11};
    make_room(out);
    ct_emit_spill(out, CT_SPILL(CT_R11));
    emit_context_word(out, OPCODE_LOAD, CT_RCX, LOOP);
    ct_emit_load(out, CT_R11, PROGRESS);
    put_register(&pen, 0, CT_R11);
    CT_EMIT(out, CT_PREFIX_GS, 0xc7, 0x04, 0x25, CT_LE32(LOOP), CT_LE32(CT_TRACE_NO_LOOP)); /* movl */
    emit_context_word(out, OPCODE_LOAD, CT_RCX, END);
    put_constant(&pen, TAG, record_tag(CT_TRACE_LOOP, loop->number));
    for (unsigned i = 0; i < affine->input_count; i++) {
        CtRegister value = load_input(&pen, loop, loop->inputs[i]);
        put_register(&pen, sizeof(CtTraceEntry) + i * sizeof(uint64_t), value);
        if (i == 0) {
            put_register(&pen, 0, value);
            ct_emit_store(out, PROGRESS, value);
        }
    }
    move_end(&pen, CT_R11, ct_loop_record_size(affine));
    emit_context_word(out, OPCODE_STORE, CT_RCX, LOOP);
    ct_emit_restore(out, out->state.spilled);
}

CtBlockTracer *ct_trace_begin_block(const uint8_t *code, const CtDecoded *first, const CtDecoded *end,
                                    uint32_t block, bool is_hot, const CtLoopTrace *loop)
{
    static CtBlockTracer tracer;
    if (!ct_control()->caches.is_on)
        return NULL;
    tracer.first = first;
    tracer.block = block;
    tracer.loop = loop;
    tracer.has_room = false;
    tracer.written = tracer.plan.count = 0;
    for (const CtDecoded *step = first; step < end && !is_hot; step++)
        ct_trace_add_instruction((CtInstructionPlace){block, step->address - first->address});
    if (!is_hot)
        ct_frame_pointers_follow(code, first, end);
    if (!loop)
        ct_plan_block_trace(code, first, end, block, is_hot, &tracer.plan);
    return &tracer;
}

void ct_trace_before(CtEmitter *out, CtBlockTracer *tracer, const uint8_t *code, const CtDecoded *step)
{
    if (!tracer)
        return;
    unsigned allocator = step == tracer->first ? ct_allocator_at(step->address) : CT_NO_ALLOCATOR;
    if (allocator)
        emit_allocator(out, tracer, allocator);
    const typeof(tracer->plan.items[0]) *next = &tracer->plan.items[tracer->written];
    if (tracer->written < tracer->plan.count && next->before == step && next->reference.is_gather)
        emit_gather(out, tracer, code, &step->shape);
    else if (tracer->written < tracer->plan.count && next->before == step)
        emit_batch(out, tracer, step);

    if (step->shape.kind == CT_SHAPE_REPEAT) {
        CtLoopTrace repeat;
        ct_plan_repeat_trace(step, ct_trace_first_instruction(tracer->block) + (step - tracer->first),
                             &repeat);
        ct_trace_enter_loop(out, &repeat);
    }
    if (step->shape.kind == CT_SHAPE_RETURN && ct_allocator_may_return(step->address)) {
        emit_allocator(out, tracer, CT_NO_ALLOCATOR);
        if (ct_allocator_stores_result(step->address))
            ct_emit_link(out, CT_LINK_TRACE, 0);
    }
}

void ct_trace_after(CtEmitter *out, const CtBlockTracer *tracer, const CtDecoded *step)
{
    if (tracer && step->shape.kind == CT_SHAPE_REPEAT)
        ct_emit_store(out, PROGRESS, CT_RDI);
    else if (tracer && tracer->loop && step == tracer->loop->advanced_by)
        ct_emit_store(out, PROGRESS, tracer->loop->inputs[0]);
}
