#include "exact/runtime/x86_64/emit.h"

#include "exact/runtime/base/contexts.h"
#include "exact/runtime/base/journal.h"
#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/trace.h"

enum {
    MODE_DISPLACEMENT_32 = 0x80,
    MODRM_REGISTER = 0x38,
    MODRM_SIB = 4,
    SIB_ABSOLUTE = 0x25,
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
    OPCODE_LEA = 0x8d,
};

CtEmitter *ct_emit_begin(void)
{
    static CtEmitter emitter;
    memset(&emitter, 0, offsetof(CtEmitter, pieces));
    if (!ct_cache_next(&emitter.number, &emitter.host, &emitter.first_counter) ||
        !ct_contexts_make_room(emitter.first_counter + CT_TRANSLATION_ITEMS) ||
        (ct_control()->caches.is_on && !ct_trace_make_room(emitter.first_counter + CT_TRANSLATION_ITEMS)))
        return NULL;
    emitter.at = ct_cache_code(emitter.host);
    return &emitter;
}

void *ct_emit_record(const CtEmitter *emitter, CtJournalKind kind, size_t before, size_t after)
{
    static uint8_t pieces[CT_PIECE_LIMIT * CT_PACKED_PIECE_LIMIT];
    size_t pieces_size = ct_pieces_pack(emitter->pieces, emitter->piece_count, pieces);
    CtTranslationRecord *record = ct_journal_begin(kind, before + pieces_size + after);
    if (!record)
        return NULL;
    *record = (CtTranslationRecord){record->record,         emitter->host, emitter->first_counter,
                                    emitter->counter_count, pieces_size,   before};
    memcpy((char *)record + before, pieces, pieces_size);
    return record;
}

/* The recorder may free a record as soon as it is committed, and must know it before its code can run. */
void ct_emit_end(const CtEmitter *emitter, const CtTranslationRecord *record,
                 const CtDependencies *dependencies)
{
    ct_cache_add(&(CtTranslation){record, ct_emit_place(emitter) - emitter->host, dependencies,
                                  emitter->counters, emitter->entries, emitter->entry_count, emitter->links,
                                  emitter->link_count});
    ct_journal_commit(record);
}

uint32_t ct_emit_counter(CtEmitter *emitter, CtCounterKind kind, int instructions)
{
    emitter->counters[emitter->counter_count] = (CtCounterUse){instructions, kind};
    return emitter->first_counter + emitter->counter_count++;
}

CtCacheEntry *ct_emit_entry(CtEmitter *emitter, CtEntryKind kind, uint64_t address)
{
    CtCacheEntry *entry = &emitter->entries[emitter->entry_count++];
    *entry = (CtCacheEntry){.address = address, .host = ct_emit_place(emitter), .kind = kind};
    return entry;
}

static bool continues(const CtPiece *piece, const CtPiece *state)
{
    return piece->flags == state->flags && piece->spilled == state->spilled &&
           piece->has_lanes == state->has_lanes && piece->position == state->position &&
           ct_piece_end_offset(piece) == state->offset;
}

void ct_emit(CtEmitter *emitter, const void *bytes, size_t size)
{
    CtPiece *piece = emitter->pieces + emitter->piece_count;
    if (emitter->piece_count && continues(piece - 1, &emitter->state) &&
        piece[-1].length + size <= CT_LONGEST_PIECE) {
        piece[-1].length += size;
    } else {
        *piece = emitter->state;
        piece->length = size;
        emitter->piece_count++;
    }
    memcpy(emitter->at, bytes, size);
    emitter->at += size;
}

void ct_emit_nops(CtEmitter *emitter, size_t size)
{
    static const uint8_t nops[][8] = {
        {0x90},
        {0x66, 0x90},
        {0x0f, 0x1f, 0x00},
        {0x0f, 0x1f, 0x40, 0x00},
        {0x0f, 0x1f, 0x44, 0x00, 0x00},
        {0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00},
        {0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00},
        {0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00},
    };
    for (size_t part; size; size -= part) {
        part = CT_MIN(size, sizeof nops[0]);
        ct_emit(emitter, nops[part - 1], part);
    }
}

void ct_emit_constant(CtEmitter *emitter, CtRegister to, uint64_t value)
{
    if (value <= UINT32_MAX)
        CT_EMIT(emitter, 0xb8 + to, CT_LE32(value));
    else
        CT_EMIT(emitter, CT_REX | CT_REX_W, 0xb8 + to, CT_LE32(value), CT_LE32(value >> 32));
}

static void emit_context(CtEmitter *emitter, unsigned width, uint8_t opcode, unsigned reg, uint32_t offset)
{
    CT_EMIT(emitter, CT_PREFIX_GS, CT_REX | width | (reg >= CT_R8 ? CT_REX_R : 0), opcode,
            (reg & 7) << 3 | MODRM_SIB, SIB_ABSOLUTE, CT_LE32(offset));
}

void ct_emit_load(CtEmitter *emitter, CtRegister to, uint32_t context_offset)
{
    emit_context(emitter, CT_REX_W, OPCODE_LOAD, to, context_offset);
}

void ct_emit_store(CtEmitter *emitter, uint32_t context_offset, CtRegister from)
{
    emit_context(emitter, CT_REX_W, OPCODE_STORE, from, context_offset);
}

/* lea (other, to), to */
void ct_emit_add(CtEmitter *emitter, CtRegister to, CtRegister other)
{
    CT_EMIT(emitter, CT_REX | CT_REX_W | (other >= CT_R8 ? CT_REX_B : 0), OPCODE_LEA,
            0x40 | to << 3 | MODRM_SIB, to << 3 | (other & 7), 0);
}

void ct_emit_spill(CtEmitter *emitter, unsigned registers)
{
    for (unsigned left = registers & ~emitter->state.spilled; left; left &= left - 1)
        ct_emit_store(emitter, ct_first_spilled(left) * sizeof(uint64_t), ct_first_spilled(left));
    emitter->state.spilled |= registers;
}

void ct_emit_restore(CtEmitter *emitter, unsigned registers)
{
    for (unsigned left = registers; left; left &= left - 1)
        ct_emit_load(emitter, ct_first_spilled(left), ct_first_spilled(left) * sizeof(uint64_t));
    emitter->state.spilled &= ~registers;
}

void ct_emit_distance(CtEmitter *emitter, const void *target)
{
    int32_t distance = (int32_t)((const uint8_t *)target - (emitter->at + sizeof distance));
    ct_emit(emitter, &distance, sizeof distance);
}

void ct_emit_aim(uint8_t *after, const void *target)
{
    ct_patch_jump(after - sizeof(int32_t), target);
}

/* Pads so that `size` bytes, from `skipped` bytes on, lie in one cache line. */
static void keep_in_line(CtEmitter *emitter, size_t skipped, size_t size)
{
    size_t room = CT_CACHE_LINE - (uintptr_t)(emitter->at + skipped) % CT_CACHE_LINE;
    if (room < size)
        ct_emit_nops(emitter, room);
}

void ct_emit_guard(CtEmitter *emitter)
{
    keep_in_line(emitter, 0, CT_JUMP_SIZE);
    emitter->links[emitter->link_count++] =
        (CtLink){.operand = ct_emit_place(emitter) + 1, .kind = CT_LINK_GUARD};
}

void ct_emit_align_jump(CtEmitter *emitter, size_t opcode_size)
{
    keep_in_line(emitter, opcode_size, sizeof(int32_t));
}

uint32_t ct_emit_place(const CtEmitter *emitter)
{
    return emitter->at - ct_cache_code(0);
}

void ct_emit_land(const CtEmitter *emitter, uint8_t *after)
{
    after[-1] = emitter->at - after;
}

void ct_emit_link_operand(CtEmitter *emitter, CtLinkKind kind, uint64_t target)
{
    emitter->links[emitter->link_count++] =
        (CtLink){.target = target, .operand = ct_emit_place(emitter), .kind = kind};
    CT_EMIT(emitter, CT_LE32(0));
}

void ct_emit_link(CtEmitter *emitter, CtLinkKind kind, uint64_t target)
{
    ct_emit_align_jump(emitter, 1);
    CT_EMIT(emitter, CT_OPCODE_JUMP);
    ct_emit_link_operand(emitter, kind, target);
}

void ct_emit_branch(CtEmitter *emitter, uint8_t opcode, uint64_t target)
{
    ct_emit_align_jump(emitter, 2);
    CT_EMIT(emitter, 0x0f, 0x80 | (opcode & 0x0f));
    ct_emit_link_operand(emitter, CT_LINK_BRANCH, target);
}

void ct_emit_difference(CtEmitter *emitter, CtRegister held, uint64_t value)
{
    uint8_t rex = CT_REX | CT_REX_W | (held >= CT_R8 ? CT_REX_B : 0);
    if (value <= INT32_MAX) {
        CT_EMIT(emitter, rex, 0x8d, 0x88 | (held & 7), CT_LE32(-value)); /* lea -value(held), %rcx */
    } else {
        ct_emit_constant(emitter, CT_RCX, -value);
        CT_EMIT(emitter, rex, 0x8d, 0x0c, 0x08 | (held & 7)); /* lea (held, %rcx), %rcx */
    }
}

/* Emits an instruction without its gs prefix and the REX bits in `dropped`, and with a new memory operand. */
static void emit_with_operand(CtEmitter *emitter, const uint8_t *code, const CtShape *shape, unsigned dropped,
                              const uint8_t *operand, size_t operand_size)
{
    uint8_t bytes[2 * CT_LONGEST_INSTRUCTION];
    memcpy(bytes, code, shape->modrm_at);
    if (shape->encoding >= CT_ENCODING_VEX3)
        bytes[shape->prefix_end + 1] |= dropped << 5;
    else if (shape->encoding == CT_ENCODING_LEGACY && shape->rex)
        bytes[shape->prefix_end - 1] &= ~dropped;
    size_t size = 0;
    for (size_t i = 0; i < shape->modrm_at; i++)
        if (i >= shape->prefix_end || bytes[i] != CT_PREFIX_GS)
            bytes[size++] = bytes[i];
    memcpy(bytes + size, operand, operand_size);
    bytes[size] |= code[shape->modrm_at] & MODRM_REGISTER;
    size += operand_size;
    memcpy(bytes + size, code + shape->operand_end, shape->length - shape->operand_end);
    ct_emit(emitter, bytes, size + shape->length - shape->operand_end);
}

/* An instruction with a memory operand names at most four registers. Those that also use rbx or rdx unnamed,
 * such as cmpxchg16b, name too few to be given them. */
static CtRegister unused_register(const uint8_t *code, const CtShape *shape)
{
    uint8_t modrm = code[shape->modrm_at];
    unsigned used = 1U << ((modrm >> 3) & 7) | 1U << shape->third;
    uint8_t sib = code[shape->modrm_at + 1];
    used |= (modrm & 7) == MODRM_SIB ? 1U << ((sib >> 3) & 7) | 1U << (sib & 7)
            : shape->rip_relative    ? 0
                                     : 1U << (modrm & 7);
    static const uint8_t candidates[] = {CT_RSI, CT_RDI, CT_RBP, CT_RBX};
    for (size_t i = 0; i < sizeof candidates; i++)
        if (!(used & 1U << candidates[i]))
            return candidates[i];
    return CT_RDX;
}

static void mark_done(CtEmitter *emitter, const CtDecoded *step, unsigned advance)
{
    emitter->state.offset += advance;
    emitter->state.has_lanes &= !step->lanes.is_last;
}

static void emit_far(CtEmitter *emitter, const uint8_t *code, const CtDecoded *step, uint64_t target,
                     unsigned advance)
{
    const CtShape *shape = &step->shape;
    CtRegister base = unused_register(code, shape);
    ct_emit_spill(emitter, CT_SPILL(base));
    ct_emit_constant(emitter, base, target);
    const uint8_t operand[] = {MODE_DISPLACEMENT_32 | base, CT_LE32(0)};
    emit_with_operand(emitter, code, shape, CT_REX_B, operand, sizeof operand);
    mark_done(emitter, step, advance);
    ct_emit_restore(emitter, CT_SPILL(base));
}

/* gs is the runtime's, so the program's base is added to the operand's base register, in a spare one. */
static void emit_in_gs(CtEmitter *emitter, const uint8_t *code, const CtDecoded *step, unsigned advance)
{
    const CtShape *shape = &step->shape;
    uint8_t operand[CT_LONGEST_INSTRUCTION] = {0};
    size_t size = shape->operand_end - shape->modrm_at;
    memcpy(operand, code + shape->modrm_at, size);
    uint8_t *base_field = (operand[0] & 7) == MODRM_SIB ? &operand[1] : &operand[0];
    CtRegister base = (*base_field & 7) | (shape->rex & CT_REX_B ? CT_R8 : 0);
    bool has_base = operand[0] >> 6 != 0 || (base & 7) != CT_RBP;
    CtRegister spare = unused_register(code, shape);

    ct_emit_spill(emitter, CT_SPILL(spare));
    ct_emit_load(emitter, spare, offsetof(CtContext, gs_base));
    if (has_base)
        ct_emit_add(emitter, spare, base);
    if (!has_base || (operand[0] >> 6 == 0 && spare == CT_RBP)) {
        operand[0] |= MODE_DISPLACEMENT_32;
        size += has_base ? sizeof(int32_t) : 0;
    }
    *base_field = (*base_field & ~7) | spare;
    emit_with_operand(emitter, code, shape, CT_REX_B, operand, size);
    mark_done(emitter, step, advance);
    ct_emit_restore(emitter, CT_SPILL(spare));
}

static void emit_gs_base(CtEmitter *emitter, const uint8_t *code, const CtShape *shape)
{
    uint8_t modrm = code[shape->modrm_at];
    CtRegister reg = (modrm & 7) | (shape->rex & CT_REX_B ? CT_R8 : 0);
    bool writes = modrm & 0x10;
    unsigned width = shape->rex & CT_REX_W;
    uint32_t offset = offsetof(CtContext, gs_base);
    if (writes && !width) /* movl $0, the upper half */
        CT_EMIT(emitter, CT_PREFIX_GS, 0xc7, MODRM_SIB, SIB_ABSOLUTE, CT_LE32(offset + 4), CT_LE32(0));
    emit_context(emitter, width, writes ? OPCODE_STORE : OPCODE_LOAD, reg, offset);
}

/* Returns whether the distance fitted. */
static bool emit_copy(CtEmitter *emitter, const uint8_t *code, const CtShape *shape, uint64_t target,
                      bool is_original)
{
    int64_t distance = (int64_t)(target - (uint64_t)(emitter->at + shape->length));
    if (shape->rip_relative && distance != (int32_t)distance)
        return false;
    emitter->state.flags |= is_original ? CT_PIECE_COPIED : 0;
    ct_emit(emitter, code, shape->length);
    emitter->state.flags &= ~CT_PIECE_COPIED;
    if (shape->rip_relative)
        memcpy(emitter->at - shape->length + shape->modrm_at + 1, &distance, sizeof(int32_t));
    return true;
}

/* Padding, and the marks of indirect branches' targets. */
static bool does_nothing(const uint8_t *code, const CtShape *shape)
{
    if (shape->encoding != CT_ENCODING_LEGACY || code[0] == 0xf0) /* a lock prefix makes it fault */
        return false;
    if (shape->map == 0)
        return shape->opcode == 0x90 && !shape->repeat && !shape->rex;
    bool is_endbr = shape->opcode == 0x1e && code[shape->modrm_at] == 0xfa;
    return shape->map == 1 && (shape->opcode == 0x1f || is_endbr);
}

void ct_emit_instruction(CtEmitter *emitter, const uint8_t *code, const CtDecoded *step, unsigned advance)
{
    const CtShape *shape = &step->shape;
    if (does_nothing(code, shape)) {
        mark_done(emitter, step, advance);
        return;
    }
    uint64_t target = 0;
    if (shape->rip_relative) {
        int32_t displacement;
        memcpy(&displacement, code + shape->modrm_at + 1, sizeof displacement);
        target = ct_step_end(step) + displacement;
    }
    bool is_lea = shape->map == 0 && shape->opcode == OPCODE_LEA;
    if (shape->segment == CT_PREFIX_GS && shape->in_memory && !is_lea) {
        emit_in_gs(emitter, code, step, advance);
        return;
    }
    if (shape->kind == CT_SHAPE_GS_BASE) {
        emit_gs_base(emitter, code, shape);
    } else if (!emit_copy(emitter, code, shape, target, advance != 0)) {
        if (target > INT32_MAX || shape->length == CT_LONGEST_INSTRUCTION) {
            emit_far(emitter, code, step, target, advance);
            return;
        }
        const uint8_t absolute[] = {MODRM_SIB, SIB_ABSOLUTE, CT_LE32(target)};
        emit_with_operand(emitter, code, shape, CT_REX_X, absolute, sizeof absolute);
    }
    mark_done(emitter, step, advance);
}

void ct_emit_target(CtEmitter *emitter, const uint8_t *code, const CtDecoded *step)
{
    const CtShape *shape = &step->shape;
    uint8_t load[2 * CT_LONGEST_INSTRUCTION + 2] = {0};
    size_t size = 0;
    if (shape->segment)
        load[size++] = shape->segment;
    if (shape->short_address)
        load[size++] = CT_PREFIX_ADDRESS_SIZE;
    load[size++] = CT_REX | CT_REX_W | CT_REX_R | (shape->rex & (CT_REX_X | CT_REX_B));
    load[size++] = OPCODE_LOAD;
    memcpy(load + size, code + shape->modrm_at, shape->operand_end - shape->modrm_at);
    load[size] = (load[size] & ~MODRM_REGISTER) | (CT_R11 & 7) << 3;

    CtDecoded moved = {0};
    ct_shape_decode(load, sizeof load, &moved.shape);
    moved.address = ct_step_end(step) - moved.shape.length;
    ct_emit_instruction(emitter, load, &moved, 0);
}
