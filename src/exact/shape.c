/* An instruction is prefixes, an opcode from one of a few maps, perhaps a ModRM byte with its SIB byte and
 * displacement, and perhaps an immediate. Only the two oldest maps are irregular enough to need a table. The
 * numbers in this file are opcodes, as in the maps of the processor manuals. */
#include "exact/shape.h"

/* What follows an opcode. A capital or `m` has ModRM.
 *   b, B  one byte          z, Z  two bytes or four       w  two bytes      d  four bytes
 *   v     up to eight       o     an address              e  three bytes    D  four bytes
 *   T, U  as B and Z, but for `test` only                 W  two bytes
 *   p     it is a prefix    x     it is invalid           ?  it is not known */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzx?"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzpxmmmmbzpx"
                                     "mmmmbzpxmmmmbzpx"
                                     "pppppppppppppppp"
                                     "................"
                                     "xx?mppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZxBmmmmmmmmmmmm"
                                     "..........x....."
                                     "oooo....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw.??BZe.w..bx."
                                     "mmmmx?x.mmmmmmmm"
                                     "bbbbbbbbddxb...."
                                     "p.pp..TU......mm";

static const char two_byte_forms[] = "mmmm?.....?.?m.B"
                                     "mmmmmmmmmmmmmmmm"
                                     "bbbb????mmmmmmmm"
                                     "......?.????????"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mm??mmmm"
                                     "dddddddddddddddd"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmmm...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

enum {
    /* Decoding reads no further than this, whatever the bytes are. */
    LOOKAHEAD = 32,
};

static unsigned read_prefixes(const uint8_t *code, CtShape *shape)
{
    unsigned at = 0;
    for (; at < CT_LONGEST_INSTRUCTION && one_byte_forms[code[at]] == 'p'; at++) {
        uint8_t prefix = code[at];
        shape->rex = (prefix & 0xf0) == CT_REX ? prefix : 0;
        if (prefix == CT_PREFIX_FS || prefix == CT_PREFIX_GS)
            shape->segment = prefix;
        if (prefix == CT_PREFIX_REP || prefix == CT_PREFIX_REPNE)
            shape->repeat = prefix;
        shape->short_operand |= prefix == CT_PREFIX_OPERAND_SIZE;
        shape->short_address |= prefix == CT_PREFIX_ADDRESS_SIZE;
    }
    return at;
}

/* Returns where the opcode is. */
static unsigned read_map(const uint8_t *code, unsigned at, CtShape *shape)
{
    uint8_t first = code[at];
    uint8_t second = code[at + 1];
    if (first == 0x0f) {
        shape->map = second == 0x38 ? 2 : second == 0x3a ? 3 : 1;
        return at + (shape->map == 1 ? 1 : 2);
    }
    if (first == 0xc5) {
        shape->encoding = CT_ENCODING_VEX2;
        shape->map = 1;
        shape->third = (~second >> 3) & 7;
        return at + 2;
    }
    bool evex = first == 0x62;
    if (!evex && first != 0xc4 && (first != 0x8f || (second & 0x1f) < 8))
        return at;
    shape->encoding = evex ? CT_ENCODING_EVEX : CT_ENCODING_VEX3;
    shape->map = second & (evex ? 0x0f : 0x1f);
    shape->rex = (~second >> 5) & (CT_REX_X | CT_REX_B);
    shape->third = (~code[at + 2] >> 3) & 7;
    return at + (evex ? 4 : 3);
}

static char form_of(const CtShape *shape)
{
    bool legacy = shape->encoding == CT_ENCODING_LEGACY;
    bool evex = shape->encoding == CT_ENCODING_EVEX;
    switch (shape->map) {
    case 0:
        return legacy ? one_byte_forms[shape->opcode] : '?';
    case 1:
        if (legacy && shape->opcode == 0x78 && (shape->short_operand || shape->repeat))
            return 'W';
        if (legacy || shape->opcode == 0x77 || two_byte_forms[shape->opcode] == 'B')
            return two_byte_forms[shape->opcode];
        return 'm';
    case 2:
        return 'm';
    case 3:
        return 'B';
    case 5:
    case 6:
        return evex ? 'm' : '?';
    case 8:
    case 9:
    case 10:
        return evex ? '?' : "BmD"[shape->map - 8];
    default:
        return '?';
    }
}

static unsigned read_operand(const uint8_t *code, unsigned at, CtShape *shape)
{
    shape->modrm_at = at;
    unsigned mode = code[at] >> 6;
    unsigned base = code[at++] & 7;
    if (mode == 3)
        return at;
    shape->in_memory = true;
    shape->rip_relative = mode == 0 && base == 5;
    if (base == 4)
        base = code[at++] & 7;
    return at + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static unsigned immediate_size(char form, unsigned extension, const CtShape *shape)
{
    unsigned word = shape->short_operand && !(shape->rex & CT_REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
    case 'W':
        return 2;
    case 'e':
        return 3;
    case 'd':
    case 'D':
        return 4;
    case 'z':
    case 'Z':
        return word;
    case 'v':
        return shape->rex & CT_REX_W ? 8 : word;
    case 'o':
        return shape->short_address ? 4 : 8;
    case 'T':
        return extension < 2 ? 1 : 0;
    case 'U':
        return extension < 2 ? word : 0;
    default:
        return 0;
    }
}

static bool is_string(const CtShape *shape)
{
    return shape->map == 0 && shape->opcode >= 0xa4 && shape->opcode <= 0xaf && (shape->opcode & ~1) != 0xa8;
}

static CtShapeKind one_byte_kind(const CtShape *shape, uint8_t modrm)
{
    static const uint8_t group_five[] = {
        CT_SHAPE_PLAIN,         CT_SHAPE_PLAIN,  CT_SHAPE_CALL_INDIRECT, CT_SHAPE_32_BIT,
        CT_SHAPE_JUMP_INDIRECT, CT_SHAPE_32_BIT, CT_SHAPE_PLAIN,         CT_SHAPE_TRAP,
    };
    switch (shape->opcode) {
    case 0x70 ... 0x7f:
        return CT_SHAPE_BRANCH;
    case 0xe0 ... 0xe3:
        return CT_SHAPE_LOOP;
    case 0xe8:
        return CT_SHAPE_CALL;
    case 0xe9:
    case 0xeb:
        return CT_SHAPE_JUMP;
    case 0xc2:
    case 0xc3:
        return CT_SHAPE_RETURN;
    case 0xca:
    case 0xcb:
    case 0xcf:
        return CT_SHAPE_32_BIT;
    case 0xcd:
        return (uint8_t)shape->immediate == 0x80 ? CT_SHAPE_32_BIT : CT_SHAPE_TRAP;
    case 0xcc:
    case 0xf1:
    case 0xf4:
        return CT_SHAPE_TRAP;
    case 0xff:
        return group_five[(modrm >> 3) & 7];
    case 0xc7: /* xbegin */
        return modrm == 0xf8 ? CT_SHAPE_UNKNOWN : CT_SHAPE_PLAIN;
    case 0x8e: /* mov to gs */
        return ((modrm >> 3) & 7) == 5 ? CT_SHAPE_UNKNOWN : CT_SHAPE_PLAIN;
    default:
        return shape->repeat && is_string(shape) ? CT_SHAPE_REPEAT : CT_SHAPE_PLAIN;
    }
}

static CtShapeKind two_byte_kind(const CtShape *shape, uint8_t modrm)
{
    switch (shape->opcode) {
    case 0x05:
        return CT_SHAPE_SYSCALL;
    case 0x0b:
    case 0xb9:
    case 0xff:
        return CT_SHAPE_TRAP;
    case 0x34:
        return CT_SHAPE_32_BIT;
    case 0x80 ... 0x8f:
        return CT_SHAPE_BRANCH;
    case 0xa9: /* pop gs */
    case 0xb5: /* lgs */
        return CT_SHAPE_UNKNOWN;
    case 0xae:
        return shape->repeat == CT_PREFIX_REP && (modrm & 0xe8) == 0xc8 ? CT_SHAPE_GS_BASE : CT_SHAPE_PLAIN;
    default:
        return CT_SHAPE_PLAIN;
    }
}

/* Shifts, multiplications and the like are left out: they may keep a flag, by rule or by processor. */
static CtFlagUse one_byte_flag_use(uint8_t opcode, unsigned extension)
{
    switch (opcode) {
    case 0x00 ... 0x3d:
    case 0x80 ... 0x85:
    case 0xa8 ... 0xa9:
        return CT_FLAGS_REPLACED;
    case 0xf6 ... 0xf7:
        return extension == 0 || extension == 3 ? CT_FLAGS_REPLACED : CT_FLAGS_IGNORED;
    case 0xfe ... 0xff:
        return extension < 2 ? CT_FLAGS_REPLACED : CT_FLAGS_IGNORED;
    case 0x70 ... 0x7f:
    case 0x9c:
    case 0x9f:
    case 0xda ... 0xdb:
    case 0xe0 ... 0xe1:
        return CT_FLAGS_READ;
    default:
        return CT_FLAGS_IGNORED;
    }
}

static CtFlagUse all_flags_use(const CtShape *shape, unsigned extension)
{
    enum {
        ADC = 2,
        SBB = 3
    }; /* and in the shifts, rcl and rcr */
    if (shape->map != 0 || shape->encoding != CT_ENCODING_LEGACY)
        return shape->flag_use;
    switch (shape->opcode) {
    case 0x10 ... 0x1d:
    case 0xf5:
        return CT_FLAGS_READ;
    case 0x80 ... 0x83:
    case 0xc0 ... 0xc1:
    case 0xd0 ... 0xd3:
        return extension == ADC || extension == SBB ? CT_FLAGS_READ : shape->flag_use;
    case 0xfe ... 0xff:
        return CT_FLAGS_IGNORED;
    default:
        return shape->flag_use;
    }
}

static CtFlagUse flag_use(const CtShape *shape, unsigned extension)
{
    uint8_t opcode = shape->opcode;
    if (shape->map == 0)
        return one_byte_flag_use(opcode, extension);
    if (shape->map == 1 && (opcode == 0x2e || opcode == 0x2f))
        return CT_FLAGS_REPLACED;
    if (shape->encoding != CT_ENCODING_LEGACY)
        return CT_FLAGS_IGNORED;
    bool conditional = shape->map == 1 && (opcode >> 4 == 4 || opcode >> 4 == 8 || opcode >> 4 == 9);
    bool adox = shape->map == 2 && opcode == 0xf6;
    return conditional || adox ? CT_FLAGS_READ : CT_FLAGS_IGNORED;
}

/* Forms that no compiler emits, and that makers disagree on or that leave no operand to rewrite. */
static bool is_exotic(const CtShape *shape, char form)
{
    bool transfers = shape->kind >= CT_SHAPE_BRANCH && shape->kind <= CT_SHAPE_RETURN;
    if (transfers && shape->short_operand && !(shape->rex & CT_REX_W))
        return true;
    if (shape->short_address && (shape->rip_relative || shape->kind == CT_SHAPE_REPEAT))
        return true;
    if (shape->segment != CT_PREFIX_GS)
        return false;
    if (shape->in_memory)
        return shape->rip_relative || shape->short_address;
    bool xlat = shape->map == 0 && shape->opcode == 0xd7;
    bool maskmov = shape->map == 1 && shape->opcode == 0xf7;
    return form == 'o' || is_string(shape) || xlat || maskmov;
}

static void decode(const uint8_t *code, CtShape *shape)
{
    *shape = (CtShape){0};
    shape->prefix_end = read_prefixes(code, shape);
    unsigned at = read_map(code, shape->prefix_end, shape);
    shape->opcode = code[at++];
    char form = form_of(shape);
    uint8_t modrm = code[at];
    unsigned extension = (modrm >> 3) & 7;
    if (form == 'm' || (form >= 'A' && form <= 'Z'))
        at = read_operand(code, at, shape);
    shape->operand_end = at;
    unsigned size = immediate_size(form, extension, shape);
    shape->length = at + size;
    if (size == 1)
        shape->immediate = (code[at] ^ 0x80) - 0x80;
    else if (size == 2)
        shape->immediate = code[at] | code[at + 1] << 8;
    else if (size == 4)
        __builtin_memcpy(&shape->immediate, code + at, sizeof shape->immediate);

    shape->flag_use = flag_use(shape, extension);
    shape->all_flags_use = all_flags_use(shape, extension);
    if (form == 'x')
        shape->kind = CT_SHAPE_TRAP;
    else if (shape->encoding == CT_ENCODING_LEGACY && shape->map < 2)
        shape->kind = shape->map == 0 ? one_byte_kind(shape, modrm) : two_byte_kind(shape, modrm);
    if (form == '?' || shape->length > CT_LONGEST_INSTRUCTION || is_exotic(shape, form))
        shape->kind = CT_SHAPE_UNKNOWN;
}

void ct_shape_decode(const uint8_t *code, size_t size, CtShape *shape)
{
    if (size >= LOOKAHEAD) {
        decode(code, shape);
        return;
    }
    uint8_t padded[LOOKAHEAD] = {0};
    __builtin_memcpy(padded, code, size);
    decode(padded, shape);
    if (shape->length > size)
        shape->kind = CT_SHAPE_TRUNCATED;
}

bool ct_shape_may_store(const uint8_t *code, const CtShape *shape)
{
    uint8_t opcode = shape->opcode;
    if (!shape->in_memory)
        return is_string(shape) || (shape->map == 0 && (opcode & ~1) == 0xa2);
    if (shape->map == 1)
        return opcode != 0x10 && opcode != 0x1f && (opcode & 0xf6) != 0xb6 && opcode >> 4 != 5;
    if (shape->map != 0)
        return true;
    bool compares = (opcode & ~3) == 0x38 || (opcode & ~1) == 0x84 ||
                    ((opcode & ~3) == 0x80 && ((code[shape->modrm_at] >> 3) & 7) == 7);
    bool loads = (opcode < 0x40 && (opcode & 2)) || opcode == 0x63 || (opcode & ~1) == 0x8a || opcode == 0x8d;
    return !compares && !loads;
}

void ct_shape_repeat_bytes(const CtShape *shape, unsigned *loaded, unsigned *stored)
{
    unsigned element = !(shape->opcode & 1) ? 1 : shape->rex & CT_REX_W ? 8 : shape->short_operand ? 2 : 4;
    bool moves = (shape->opcode & ~1) == 0xa4;
    bool compares = (shape->opcode & ~1) == 0xa6;
    bool fills = (shape->opcode & ~1) == 0xaa;
    *loaded = fills ? 0 : compares ? 2 * element : element;
    *stored = moves || fills ? element : 0;
}
