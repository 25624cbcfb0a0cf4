/* Only the instructions that compilers put in small functions are known. The numbers in this file are
 * opcodes, as in the maps of the processor manuals. */
#include "exact/shape.h"

enum {
    RSP = 4,
    WORD = 8,
    NO_INDEX_FROM_RSP = 0x24,
};

/* What an instruction writes, besides flags and registers that it does not name. */
typedef enum {
    UNKNOWN,
    NOTHING,  /* or a vector register */
    REGISTER, /* in ModRM's middle field */
    OPERAND,  /* the register or memory in its last */
    VECTOR_OPERAND,
} Destination;

static Destination one_byte_destination(uint8_t opcode, unsigned extension)
{
    switch (opcode) {
    case 0x00 ... 0x37:
        return opcode & 4 ? NOTHING : opcode & 2 ? REGISTER : OPERAND;
    case 0x38 ... 0x3d:
    case 0x70 ... 0x7f:
    case 0x84 ... 0x85:
    case 0x90:
    case 0x98 ... 0x99:
    case 0xa8 ... 0xa9:
    case 0xb0 ... 0xb3:
    case 0xb5 ... 0xbb:
    case 0xbd ... 0xbf:
        return NOTHING;
    case 0x63:
    case 0x69:
    case 0x6b:
    case 0x8a ... 0x8b:
    case 0x8d:
        return REGISTER;
    case 0x80 ... 0x83:
        return extension == 7 ? NOTHING : OPERAND;
    case 0x88 ... 0x89:
    case 0xc0 ... 0xc1:
    case 0xc6 ... 0xc7:
    case 0xd0 ... 0xd3:
        return OPERAND;
    case 0xf6 ... 0xf7:
        return extension == 2 || extension == 3 ? OPERAND : NOTHING;
    case 0xfe ... 0xff:
        return extension < 2 ? OPERAND : UNKNOWN;
    default:
        return UNKNOWN;
    }
}

static Destination two_byte_destination(uint8_t opcode, bool has_rep)
{
    switch (opcode) {
    case 0x10:
    case 0x12:
    case 0x14 ... 0x16:
    case 0x1f:
    case 0x28:
    case 0x2a:
    case 0x2e ... 0x2f:
    case 0x51 ... 0x77:
    case 0xc2:
    case 0xc6:
    case 0xd1 ... 0xd5:
    case 0xd8 ... 0xe6:
    case 0xe8 ... 0xf6:
    case 0xf8 ... 0xfe:
        return NOTHING;
    case 0x2c ... 0x2d:
    case 0x40 ... 0x50:
    case 0xaf:
    case 0xb6 ... 0xb7:
    case 0xbc ... 0xbf:
    case 0xd7:
        return REGISTER;
    case 0x1e:
        return OPERAND;
    case 0x7e:
        return has_rep ? NOTHING : OPERAND;
    case 0x11:
    case 0x29:
    case 0x7f:
    case 0xd6:
        return VECTOR_OPERAND;
    default:
        return UNKNOWN;
    }
}

/* Broadcasts, fused multiply-adds, rounding and blends. */
static Destination three_byte_destination(const CtShape *shape)
{
    uint8_t opcode = shape->opcode;
    if (shape->map == 3)
        return opcode <= 0x0f || opcode == 0x4a || opcode == 0x4b ? NOTHING : UNKNOWN;
    bool is_fused = opcode >= 0x96 && opcode <= 0xbf && (opcode & 0x0f) >= 6;
    return is_fused || opcode == 0x18 || opcode == 0x19 ? NOTHING : UNKNOWN;
}

/* The rep or repne prefix, also where a VEX prefix stands for it. */
static uint8_t repeat_prefix(const uint8_t *code, const CtShape *shape)
{
    static const uint8_t prefixes[] = {0, 0, CT_PREFIX_REP, CT_PREFIX_REPNE};
    if (shape->encoding == CT_ENCODING_LEGACY)
        return shape->repeat;
    return prefixes[code[shape->prefix_end + (shape->encoding == CT_ENCODING_VEX2 ? 1 : 2)] & 3];
}

static Destination destination_of(const uint8_t *code, const CtShape *shape)
{
    if (shape->map == 0)
        return one_byte_destination(shape->opcode, (code[shape->modrm_at] >> 3) & 7);
    if (shape->map == 1)
        return two_byte_destination(shape->opcode, repeat_prefix(code, shape) == CT_PREFIX_REP);
    return shape->map <= 3 ? three_byte_destination(shape) : UNKNOWN;
}

/* False unless the memory operand is rsp and a constant. EVEX scales its constants. */
static bool read_stack_offset(const uint8_t *code, const CtShape *shape, int32_t *offset)
{
    const uint8_t *modrm = code + shape->modrm_at;
    if ((modrm[0] & 7) != RSP || (modrm[1] & 0x3f) != NO_INDEX_FROM_RSP ||
        (shape->rex & (CT_REX_B | CT_REX_X)) || shape->segment || shape->short_address ||
        shape->encoding == CT_ENCODING_EVEX)
        return false;
    *offset = modrm[0] >> 6 == 1 ? (int8_t)modrm[2] : 0;
    if (modrm[0] >> 6 == 2)
        __builtin_memcpy(offset, modrm + 2, sizeof *offset);
    return true;
}

static bool add_store(const uint8_t *code, const CtShape *shape, Destination destination,
                      CtStackEffect *effect)
{
    int32_t offset;
    if (!read_stack_offset(code, shape, &offset))
        return false;
    bool is_scalar = shape->opcode == 0xd6 || (shape->opcode == 0x11 && repeat_prefix(code, shape));
    int vector_size = shape->encoding == CT_ENCODING_LEGACY ? 16 : 32;
    effect->stores = true;
    effect->stored_end = (int64_t)offset + (destination == OPERAND || is_scalar ? WORD : vector_size);
    return true;
}

/* For an instruction that writes rsp: true if it is add, sub or lea with a constant. */
static bool add_move(const uint8_t *code, const CtShape *shape, CtStackEffect *effect)
{
    unsigned extension = (code[shape->modrm_at] >> 3) & 7;
    int32_t offset;
    if (shape->map != 0 || !(shape->rex & CT_REX_W))
        return false;
    if (shape->opcode == 0x8d && read_stack_offset(code, shape, &offset))
        effect->moved = offset;
    else if ((shape->opcode == 0x81 || shape->opcode == 0x83) && (extension == 0 || extension == 5))
        effect->moved = extension == 0 ? shape->immediate : -(int64_t)shape->immediate;
    else
        return false;
    return true;
}

bool ct_shape_stack_effect(const uint8_t *code, const CtShape *shape, CtStackEffect *effect)
{
    *effect = (CtStackEffect){0};
    if (shape->map == 0 && shape->opcode >> 4 == 5) { /* push and pop */
        bool pushes = shape->opcode < 0x58;
        *effect = (CtStackEffect){pushes ? -WORD : WORD, pushes};
        return !shape->short_operand && (shape->opcode != 0x58 + RSP || (shape->rex & CT_REX_B));
    }
    uint8_t modrm = code[shape->modrm_at];
    Destination destination = destination_of(code, shape);
    if (destination >= OPERAND && shape->in_memory)
        return add_store(code, shape, destination, effect);
    bool writes_rsp = destination == REGISTER
                          ? ((modrm >> 3) & 7) == RSP && !(shape->rex & CT_REX_R)
                          : destination == OPERAND && (modrm & 7) == RSP && !(shape->rex & CT_REX_B);
    return writes_rsp ? add_move(code, shape, effect) : destination != UNKNOWN;
}
