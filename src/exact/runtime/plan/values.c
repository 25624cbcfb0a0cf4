/* The numbers in this file are opcodes, as in the maps of the processor manuals. */
#include "exact/runtime/plan/values.h"

#include "exact/mask.h"
#include "exact/runtime/base/pool.h"

enum {
    WORD = 8,
    RM_SIB = 4,
    NO_BASE = 5,
    LARGEST_SHIFT = 30,
};

static const CtLinear UNKNOWN = {.is_unknown = true};

static CtLinear constant(int64_t value)
{
    return (CtLinear){value};
}

static bool add_term(CtLinear *sum, int64_t factor, unsigned input)
{
    size_t at = 0;
    while (at < CT_LINEAR_TERMS && sum->factors[at] && sum->inputs[at] != input)
        at++;
    if (at == CT_LINEAR_TERMS)
        return false;
    factor += sum->factors[at];
    if (factor != (int32_t)factor)
        return false;
    sum->factors[at] = factor;
    sum->inputs[at] = input;
    for (; !factor && at < CT_LINEAR_TERMS; at++) {
        sum->factors[at] = at + 1 < CT_LINEAR_TERMS ? sum->factors[at + 1] : 0;
        sum->inputs[at] = at + 1 < CT_LINEAR_TERMS ? sum->inputs[at + 1] : 0;
    }
    return true;
}

CtLinear ct_linear_add(CtLinear sum, int64_t factor, CtLinear other)
{
    if (sum.is_unknown || other.is_unknown)
        return UNKNOWN;
    sum.constant = (int64_t)((uint64_t)sum.constant + (uint64_t)factor * other.constant);
    for (size_t i = 0; i < CT_LINEAR_TERMS && other.factors[i]; i++)
        if (!add_term(&sum, factor * other.factors[i], other.inputs[i]))
            return UNKNOWN;
    return sum;
}

bool ct_reference_merge(CtMemoryReference *reference, const CtMemoryReference *other)
{
    CtLinear apart = ct_linear_add(other->address, -1, reference->address);
    if (reference->tag.kind != other->tag.kind || other->tag.kind == CT_ACCESS_NONTEMPORAL ||
        reference->segment != other->segment || reference->is_gather || other->is_gather ||
        !ct_linear_is_constant(apart) || apart.constant <= -CT_LINE_SIZE || apart.constant >= CT_LINE_SIZE)
        return false;
    int64_t start = CT_MIN(apart.constant, 0);
    int64_t size = CT_MAX(apart.constant + other->tag.size, (int64_t)reference->tag.size) - start;
    if (size > CT_LARGEST_REFERENCE)
        return false;
    reference->address.constant += start;
    reference->tag.size = size;
    return true;
}

void ct_values_init(CtValues *values, bool follows_slots)
{
    for (unsigned i = 0; i < CT_REGISTER_COUNT; i++)
        values->registers[i] = ct_linear_input(i);
    values->follows_slots = follows_slots;
    values->has_frame_pointer = false;
    values->slot_count = 0;
}

static CtOperandForm form_of(const uint8_t *code, const CtShape *shape)
{
    return ct_form_table_find(&ct_control()->caches.forms, code, shape);
}

static unsigned extend(unsigned field, unsigned is_extended)
{
    return (field & 7) | (is_extended ? CT_R8 : 0);
}

static unsigned reg_of(const uint8_t *code, const CtShape *shape)
{
    bool is_legacy = shape->encoding == CT_ENCODING_LEGACY;
    return extend(code[shape->modrm_at] >> 3,
                  is_legacy ? shape->rex & CT_REX_R : ~code[shape->prefix_end + 1] & 0x80);
}

static unsigned rm_of(const uint8_t *code, const CtShape *shape)
{
    return extend(code[shape->modrm_at], shape->rex & CT_REX_B);
}

static CtLinear address_of(const CtValues *values, const uint8_t *code, const CtDecoded *step, unsigned unit)
{
    const CtShape *shape = &step->shape;
    const uint8_t *modrm = code + shape->modrm_at;
    bool has_sib = (modrm[0] & 7) == RM_SIB;
    unsigned mode = modrm[0] >> 6, base = modrm[has_sib] & 7;
    bool has_base = mode != 0 || base != NO_BASE;
    int32_t displacement = mode == 1 ? (int8_t)modrm[1 + has_sib] * (int)unit : 0;
    if (mode == 2 || !has_base)
        memcpy(&displacement, modrm + 1 + has_sib, sizeof displacement);
    CtLinear address = constant(displacement + (shape->rip_relative ? (int64_t)ct_step_end(step) : 0));
    if (has_base)
        address = ct_linear_add(address, 1, values->registers[extend(base, shape->rex & CT_REX_B)]);
    unsigned index = has_sib ? extend(modrm[1] >> 3, shape->rex & CT_REX_X) : CT_RSP;
    if (index != CT_RSP && !ct_mask_is_consumed(shape))
        address = ct_linear_add(address, 1 << (modrm[1] >> 6), values->registers[index]);
    return address;
}

static CtMemoryReference at_register(const CtValues *values, CtRegister base, int offset, unsigned size,
                                     CtAccessKind kind)
{
    return (CtMemoryReference){ct_linear_add(constant(offset), 1, values->registers[base]), {{size, kind}}};
}

static bool pushes(const uint8_t *code, const CtDecoded *step)
{
    uint8_t opcode = step->shape.opcode;
    return opcode >> 3 == 0x50 >> 3 || opcode == 0x68 || opcode == 0x6a || ct_step_is_call(step) ||
           (opcode == 0xff && (code[step->shape.modrm_at] >> 3 & 7) == 6);
}

static bool pops(const CtDecoded *step)
{
    return step->shape.opcode >> 3 == 0x58 >> 3 || step->shape.opcode == 0x8f ||
           step->shape.kind == CT_SHAPE_RETURN;
}

/* Those that ModRM does not name. */
static size_t find_unnamed(const CtValues *values, const uint8_t *code, const CtDecoded *step,
                           CtMemoryReference *found)
{
    const CtShape *shape = &step->shape;
    unsigned string = shape->opcode & ~1, loaded, stored;
    size_t count = 0;
    ct_shape_repeat_bytes(shape, &loaded, &stored);
    if (pushes(code, step))
        found[count++] = at_register(values, CT_RSP, -WORD, WORD, CT_ACCESS_STORE);
    else if (pops(step) || shape->opcode == 0xc9)
        found[count++] = at_register(values, pops(step) ? CT_RSP : CT_RBP, 0, WORD, CT_ACCESS_LOAD);
    if (string == 0xa4 || string == 0xac)
        found[count++] = at_register(values, CT_RSI, 0, loaded, CT_ACCESS_LOAD);
    if (string == 0xa4 || string == 0xaa)
        found[count++] = at_register(values, CT_RDI, 0, stored, CT_ACCESS_STORE);
    return count;
}

size_t ct_values_references(const CtValues *values, const uint8_t *code, const CtDecoded *step,
                            CtMemoryReference references[CT_STEP_REFERENCES])
{
    const CtShape *shape = &step->shape;
    if (shape->kind == CT_SHAPE_REPEAT || shape->kind == CT_SHAPE_TRAP)
        return 0;
    size_t count = 0;
    CtOperandForm form = form_of(code, shape);
    if (shape->in_memory && form.size)
        references[count++] = (CtMemoryReference){address_of(values, code, step, form.displacement_unit),
                                                  {{form.size, form.kind}},
                                                  shape->segment,
                                                  ct_mask_is_consumed(shape)};
    return count + (shape->map == 0 ? find_unnamed(values, code, step, references + count) : 0);
}

static CtLinear load(CtValues *values, CtLinear address)
{
    if (!values->follows_slots || !ct_values_is_fixed(values, address))
        return UNKNOWN;
    for (size_t i = 0; i < values->slot_count; i++) {
        CtLinear apart = ct_linear_add(address, -1, values->slots[i]);
        if (ct_linear_is_constant(apart) && apart.constant == 0)
            return ct_linear_input(CT_REGISTER_COUNT + i);
    }
    if (values->slot_count == CT_SLOT_INPUT_LIMIT)
        return UNKNOWN;
    values->slots[values->slot_count] = address;
    return ct_linear_input(CT_REGISTER_COUNT + values->slot_count++);
}

static CtLinear operand_of(CtValues *values, const uint8_t *code, const CtDecoded *step)
{
    if (!step->shape.in_memory)
        return values->registers[rm_of(code, &step->shape)];
    return step->shape.segment ? UNKNOWN : load(values, address_of(values, code, step, 1));
}

/* What an instruction on 64 bits leaves in the one register that it writes. */
static CtLinear wide_result(CtValues *values, const uint8_t *code, const CtDecoded *step)
{
    const CtShape *shape = &step->shape;
    unsigned extension = code[shape->modrm_at] >> 3 & 7;
    CtLinear reg = values->registers[reg_of(code, shape)], immediate = constant(shape->immediate);
    switch (shape->opcode) {
    case 0x01:
    case 0x03:
        return ct_linear_add(reg, 1, operand_of(values, code, step));
    case 0x29:
        return ct_linear_add(operand_of(values, code, step), -1, reg);
    case 0x2b:
        return ct_linear_add(reg, -1, operand_of(values, code, step));
    case 0x05:
    case 0x2d:
        return ct_linear_add(values->registers[CT_RAX], shape->opcode == 0x05 ? 1 : -1, immediate);
    case 0x69:
    case 0x6b:
        return ct_linear_add(constant(0), shape->immediate, operand_of(values, code, step));
    case 0x81:
    case 0x83:
        return extension == 0 || extension == 5
                   ? ct_linear_add(operand_of(values, code, step), extension == 0 ? 1 : -1, immediate)
                   : UNKNOWN;
    case 0x89:
        return reg;
    case 0x8b:
        return operand_of(values, code, step);
    case 0x8d:
        return shape->in_memory && !shape->short_address ? address_of(values, code, step, 1) : UNKNOWN;
    case 0xc1:
        return extension == 4 && (unsigned)shape->immediate <= LARGEST_SHIFT
                   ? ct_linear_add(constant(0), 1 << shape->immediate, operand_of(values, code, step))
                   : UNKNOWN;
    case 0xff:
        return extension < 2 ? ct_linear_add(operand_of(values, code, step), extension ? -1 : 1, constant(1))
                             : UNKNOWN;
    default:
        return UNKNOWN;
    }
}

unsigned ct_registers_written(const uint8_t *code, const CtShape *shape)
{
    CtOperandForm form = form_of(code, shape);
    unsigned named = 0;
    if (form.writes & CT_WRITES_REG)
        named |= 1U << reg_of(code, shape);
    if (form.writes & CT_WRITES_RM && !shape->in_memory)
        named |= 1U << rm_of(code, shape);
    if (form.writes & CT_WRITES_VVVV)
        named |= 1U << (~code[shape->prefix_end + 2] >> 3 & 15);
    if (form.writes & CT_WRITES_OPCODE)
        named |= 1U << extend(shape->opcode, shape->rex & CT_REX_B);
    if (shape->map == 0 && shape->opcode == 0x90 && shape->rex & CT_REX_B) /* not a nop, but xchg */
        named |= 1U << CT_RAX | 1U << CT_R8;
    if (form.writes & CT_WRITES_BYTE && !shape->rex)
        named |= named >> 4 & 15;
    return named | form.unnamed_writes;
}

void ct_values_apply(CtValues *values, const uint8_t *code, const CtDecoded *step)
{
    const CtShape *shape = &step->shape;
    unsigned written = ct_registers_written(code, shape);
    bool is_wide = shape->map == 0 && shape->rex & CT_REX_W;
    CtLinear result =
        is_wide && written && !(written & (written - 1)) ? wide_result(values, code, step) : UNKNOWN;
    CtLinear stack = values->registers[CT_RSP];
    for (; written; written &= written - 1)
        values->registers[__builtin_ctz(written)] = result;
    if (shape->map == 0 && !shape->short_operand && shape->opcode != 0x58 + CT_RSP &&
        (pushes(code, step) || pops(step)))
        values->registers[CT_RSP] = ct_linear_add(stack, pops(step) ? 1 : -1, constant(WORD));
}
