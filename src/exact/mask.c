/* An instruction has as many lanes as its vector has room for of its widest elements. Their size is four
 * bytes, or eight with the W bit, but for the opcodes that are listed here. A size need only be right where
 * lanes do FLOPs or move their own part of a memory operand. tests/unit/test_mask.c tries every opcode. */
#include "exact/mask.h"

enum {
    NO_PREFIX,
    PREFIX_66,
    PREFIX_F3,
    PREFIX_F2,
};

enum {
    XMM_SIZE = 16,
    ZMM_SIZE = 64,
    SCALAR = 0, /* as a size */
};

/* What a VEX or EVEX prefix says. */
typedef struct {
    unsigned prefix;
    unsigned third; /* register */
    unsigned vector_size;
    bool is_wide;
    bool broadcasts;
    unsigned opmask;
} Fields;

static Fields fields_of(const uint8_t *code, const CtShape *shape)
{
    const uint8_t *bytes = code + shape->prefix_end;
    bool is_short = shape->encoding == CT_ENCODING_VEX2;
    uint8_t common = bytes[is_short ? 1 : 2];
    Fields fields = {common & 3, (~common >> 3) & 15, XMM_SIZE << (common >> 2 & 1),
                     !is_short && common >> 7};
    if (shape->encoding != CT_ENCODING_EVEX)
        return fields;
    /* With a register, the bit for a broadcast puts a rounding mode in the place of the length. */
    bool has_bit = bytes[3] & 0x10;
    fields.vector_size = has_bit && !shape->in_memory ? ZMM_SIZE : XMM_SIZE << (bytes[3] >> 5 & 3);
    fields.broadcasts = has_bit && shape->in_memory;
    fields.opmask = bytes[3] & 7;
    return fields;
}

static bool is_among(uint8_t opcode, const char *opcodes)
{
    while (*opcodes && (uint8_t)*opcodes != opcode)
        opcodes++;
    return *opcodes;
}

static bool is_fused(uint8_t opcode)
{
    return opcode >= 0x90 && opcode <= 0xbf && (opcode & 15) >= 6;
}

static bool has_scalar_form(uint8_t opcode)
{
    return is_among(opcode, "\x10\x11\x51\x58\x59\x5a\x5c\x5d\x5e\x5f\xc2");
}

/* In maps 2 and 6. */
static bool is_scalar(uint8_t opcode)
{
    return is_among(opcode, "\x2d\x43\x4d\x4f\xcb\xcd") || (is_fused(opcode) && (opcode & 9) == 9);
}

static unsigned size_in_map_1(uint8_t opcode, unsigned prefix, unsigned usual)
{
    if (prefix >= PREFIX_F3 && has_scalar_form(opcode))
        return SCALAR;
    if (prefix == PREFIX_F2 && (opcode == 0x6f || opcode == 0x7f))
        return usual / 4;
    if (opcode == 0x5a || opcode == 0xe6 || (opcode == 0x7a && prefix == PREFIX_F3) ||
        (prefix == PREFIX_66 && is_among(opcode, "\x78\x79\x7a\x7b")))
        return 8;
    if (is_among(opcode, "\x64\x74\xd8\xda\xdc\xde\xe0\xe8\xec\xf8\xfc"))
        return 1;
    return is_among(opcode, "\x65\x71\x75\xd5\xd9\xdd\xe3\xe4\xe5\xe9\xea\xed\xee\xf9\xfd") ? 2 : usual;
}

static unsigned size_in_map_2(uint8_t opcode, unsigned prefix, unsigned usual)
{
    static const uint8_t widening[] = {2, 4, 8, 4, 8, 8};
    bool is_shift = prefix == PREFIX_66 && is_among(opcode, "\x10\x11\x12\x70\x72");
    if (is_shift || is_among(opcode, "\x0b\x1d\x3a\x3e"))
        return 2;
    if (opcode >= (prefix == PREFIX_F3 ? 0x10 : 0x20) && opcode < 0x40 && (opcode & 15) < sizeof widening)
        return widening[opcode & 15];
    if (is_among(opcode, "\x1c\x38\x3c\x8f\xcf"))
        return 1;
    if (is_among(opcode, "\x26\x54\x62\x63\x66"))
        return usual / 4;
    if (is_among(opcode, "\x91\x93\xa1\xa3"))
        return 8;
    return is_scalar(opcode) ? SCALAR : usual;
}

static unsigned size_in_map_3(uint8_t opcode, unsigned prefix, unsigned usual)
{
    if (prefix == PREFIX_F3 || is_among(opcode, "\x0a\x0b\x27\x51\x55\x57\x67"))
        return SCALAR;
    if (prefix == NO_PREFIX || opcode == 0x70 || opcode == 0x72)
        return 2;
    return opcode == 0x3e || opcode == 0x3f ? usual / 4 : usual;
}

static unsigned size_in_map_5(uint8_t opcode, unsigned prefix, unsigned usual)
{
    if ((prefix >= PREFIX_F3 && has_scalar_form(opcode)) || (opcode == 0x1d && prefix == NO_PREFIX))
        return SCALAR;
    if (opcode == 0x5a || (prefix == PREFIX_66 && is_among(opcode, "\x78\x79\x7a\x7b")))
        return 8;
    return is_among(opcode, "\x1d\x5b\x78\x79\x7a") ? usual : 2;
}

static unsigned size_in_map_6(uint8_t opcode, unsigned prefix)
{
    if (is_scalar(opcode) || opcode == 0x57 || opcode == 0xd7 || (opcode == 0x13 && prefix == NO_PREFIX))
        return SCALAR;
    return is_among(opcode, "\x13\x56\xd6") ? 4 : 2;
}

static unsigned evex_lanes(const CtShape *shape, Fields fields)
{
    uint8_t opcode = shape->opcode;
    unsigned usual = fields.is_wide ? 8 : 4;
    if (shape->map == 3 && is_among(opcode, "\x19\x1b\x39\x3b")) /* extracting 16 or 32 bytes */
        return (opcode & 2 ? 2 * XMM_SIZE : XMM_SIZE) / usual;
    unsigned size = shape->map == 1   ? size_in_map_1(opcode, fields.prefix, usual)
                    : shape->map == 2 ? size_in_map_2(opcode, fields.prefix, usual)
                    : shape->map == 3 ? size_in_map_3(opcode, fields.prefix, usual)
                    : shape->map == 5 ? size_in_map_5(opcode, fields.prefix, usual)
                                      : size_in_map_6(opcode, fields.prefix);
    return size == SCALAR ? 1 : fields.vector_size / size;
}

static bool may_do_flops(const CtShape *shape)
{
    if (shape->map == 1 || shape->map == 5)
        return is_among(shape->opcode, "\x51\x58\x59\x5c\x5d\x5e\x5f");
    if (shape->map == 3)
        return is_among(shape->opcode, "\x50\x51");
    return is_fused(shape->opcode) || is_among(shape->opcode, "\x52\x56\x57\xd6\xd7");
}

bool ct_mask_is_consumed(const CtShape *shape)
{
    return shape->encoding != CT_ENCODING_LEGACY && shape->map == 2 &&
           is_among(shape->opcode, "\x90\x91\x92\x93\xa0\xa1\xa2\xa3\xc6\xc7");
}

/* maskmovdqu, and maskmovq with its MMX register. */
static CtMask byte_mask_of(const uint8_t *code, const CtShape *shape)
{
    unsigned number = code[shape->modrm_at] & 7;
    if (shape->encoding == CT_ENCODING_LEGACY && !shape->short_operand)
        return (CtMask){8, number, 1};
    return (CtMask){XMM_SIZE, number | (shape->rex & CT_REX_B ? 8 : 0), 1};
}

CtMask ct_mask_of(const uint8_t *code, const CtShape *shape)
{
    if (shape->map == 1 && shape->opcode == 0xf7 && shape->encoding != CT_ENCODING_EVEX)
        return byte_mask_of(code, shape);
    if (shape->encoding < CT_ENCODING_VEX3 || shape->kind != CT_SHAPE_PLAIN)
        return (CtMask){0};
    Fields fields = fields_of(code, shape);
    uint8_t opcode = shape->opcode;
    if (shape->encoding == CT_ENCODING_EVEX) {
        bool matters = may_do_flops(shape) || (shape->in_memory && !fields.broadcasts);
        bool is_valid = fields.vector_size <= ZMM_SIZE;
        return fields.opmask && matters && is_valid ? (CtMask){evex_lanes(shape, fields), fields.opmask}
                                                    : (CtMask){0};
    }
    if (shape->map != 2 || !is_among(opcode, "\x2c\x2d\x2e\x2f\x8c\x8e\x90\x91\x92\x93"))
        return (CtMask){0};
    bool is_odd = opcode & 1; /* doubles in vmaskmov, and a gather's indices of eight bytes */
    unsigned size = (opcode < 0x30 ? is_odd : fields.is_wide) ? 8 : 4;
    return (CtMask){fields.vector_size / (is_odd ? 8 : size), fields.third, size};
}

static bool writes_opmask(const CtShape *shape)
{
    static const char comparisons[][8] = {"", "\x64\x65\x66\x74\x75\x76\xc2", "\x26\x27\x29\x37\x39\x68\x8f",
                                          "\x1e\x1f\x3e\x3f\x66\x67\xc2"};
    if (shape->encoding == CT_ENCODING_EVEX)
        return shape->map <= 3 && is_among(shape->opcode, comparisons[shape->map]);
    if (shape->encoding == CT_ENCODING_LEGACY)
        return false;
    return shape->map == 1 ? shape->opcode >> 4 == 4 || shape->opcode >> 4 == 9
                           : shape->map == 3 && shape->opcode >> 4 == 3;
}

/* Registers are told apart by their low three bits alone. */
bool ct_mask_may_change(CtMask mask, const uint8_t *code, const CtShape *shape)
{
    bool changes_all = shape->map == 1 && is_among(shape->opcode, "\x77\xae\xc7"); /* vzeroall, xrstor */
    bool uses_key_locker =
        shape->map == 2 && shape->repeat; /* which writes registers that it does not name */
    if (changes_all || uses_key_locker || ct_mask_is_consumed(shape) || mask.lane_size == 1)
        return true;
    if (shape->map == 0 || !shape->modrm_at)
        return false;
    unsigned number = mask.number & 7;
    unsigned first = code[shape->modrm_at] >> 3 & 7;
    if (!mask.lane_size) {
        bool writes_pair = shape->map == 2 && shape->opcode == 0x68;
        return writes_opmask(shape) && (first == number || writes_pair);
    }
    bool is_shift = shape->map == 1 && is_among(shape->opcode, "\x71\x72\x73");
    bool writes_xmm0 = shape->map == 3 && is_among(shape->opcode, "\x60\x62");
    return first == number || (!shape->in_memory && (code[shape->modrm_at] & 7) == number) ||
           (is_shift && shape->third == number) || writes_xmm0;
}
