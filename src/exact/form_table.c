/* Each opcode is written out with a register and with memory as its operand, and decoded. The numbers in this
 * file are opcodes and prefixes, as in the maps of the processor manuals. */
#include "exact/form_table.h"

#include <string.h>

enum {
    USUAL_REG = 2, /* which is also a member of most groups of VEX and EVEX opcodes */
    WITH_REGISTER = 0xc0,
    WITH_MEMORY = 0x44, /* a SIB byte, and a displacement of one byte */
    SIB = 0x1e,         /* rsi and the fourth register, which a gather's other operands are not */
    RAX_RCX_RDX = 7,
};

typedef struct {
    CtOpcodeFamily family;
    unsigned map, opcode, selector, is_wide;
} Opcode;

typedef struct {
    CtFormTable *table;
    unsigned count;
} Filling;

static bool is_among(unsigned opcode, const char *opcodes)
{
    return opcode && strchr(opcodes, (int)opcode);
}

/* Whether ModRM's middle field is part of the opcode. */
static bool is_group(const Opcode *op)
{
    if (op->map == 0)
        return is_among(op->opcode, "\x80\x81\x83\x8f\xc0\xc1\xc6\xc7\xf6\xf7\xfe\xff") ||
               op->opcode >> 4 == 0xd;
    return op->map == 1 && (op->opcode <= 1 || is_among(op->opcode, "\x1c\x1e\xae\xba\xc7"));
}

static uint8_t *write_legacy_prefixes(const Opcode *op, uint8_t *at)
{
    static const uint8_t selectors[] = {0, CT_PREFIX_OPERAND_SIZE, CT_PREFIX_REP, CT_PREFIX_REPNE};
    if (op->selector)
        *at++ = selectors[op->selector];
    if (op->is_wide)
        *at++ = CT_REX | CT_REX_W;
    if (op->map > 0)
        *at++ = 0x0f;
    if (op->map > 1)
        *at++ = op->map == 2 ? 0x38 : 0x3a;
    return at;
}

static uint8_t *write_vector_prefix(const Opcode *op, unsigned variant, uint8_t *at)
{
    bool is_evex = op->family == CT_FAMILY_EVEX;
    bool needs_mask = op->map == 2 && is_among(op->opcode, "\x90\x91\x92\x93\xa0\xa1\xa2\xa3");
    *at++ = is_evex ? 0x62 : 0xc4;
    *at++ = (is_evex ? 0xf0 : 0xe0) | op->map;
    *at++ = op->is_wide << 7 | 0x78 | (is_evex ? 1 : variant) << 2 | op->selector;
    if (is_evex)
        *at++ = variant << 4 | 0x08 | needs_mask;
    return at;
}

/* A member of the opcode's group, if it has one. Those of a group of vector shifts have the same operands. */
static unsigned choose_reg(const Opcode *op, unsigned variant)
{
    enum {
        ROTATE = 0,
        SHIFT_BYTES = 3
    };
    if (op->family == CT_FAMILY_LEGACY)
        return is_group(op) ? variant : USUAL_REG;
    if (op->family == CT_FAMILY_EVEX && op->map == 1 && op->opcode == 0x72)
        return ROTATE;
    return op->map == 1 && op->opcode == 0x73 && !op->is_wide ? SHIFT_BYTES : USUAL_REG;
}

static bool add_instruction(const Opcode *op, unsigned variant, uint8_t mode, CtOperandForm *form)
{
    uint8_t code[CT_LONGEST_INSTRUCTION] = {0};
    bool is_legacy = op->family == CT_FAMILY_LEGACY;
    uint8_t *at = is_legacy ? write_legacy_prefixes(op, code) : write_vector_prefix(op, variant, code);
    *at++ = op->opcode;
    *at++ = mode | choose_reg(op, variant) << 3;
    *at++ = SIB;
    *at = 1;
    return ct_operand_form_add(code, sizeof code, form);
}

static uint8_t number_of(Filling *filling, CtOperandForm form)
{
    for (unsigned i = 0; i < filling->count; i++)
        if (memcmp(&filling->table->forms[i], &form, sizeof form) == 0)
            return i;
    if (filling->count == CT_FORM_LIMIT)
        return CT_UNKNOWN_FORM;
    filling->table->forms[filling->count] = form;
    return filling->count++;
}

static void fill_legacy(Filling *filling, const Opcode *op, uint8_t numbers[CT_FORM_VARIANTS])
{
    for (unsigned variant = 0; variant < CT_FORM_VARIANTS; variant++) {
        if (variant > 0 && !is_group(op)) {
            numbers[variant] = numbers[0];
            continue;
        }
        /* rdtscp and its like are told apart by ModRM's last field. */
        CtOperandForm form = {.unnamed_writes = op->map == 1 && op->opcode == 1 ? RAX_RCX_RDX : 0};
        bool is_known = add_instruction(op, variant, WITH_REGISTER, &form);
        if (add_instruction(op, variant, WITH_MEMORY, &form) || is_known)
            numbers[variant] = number_of(filling, form);
    }
}

/* All that write a general register have a form of the shortest length, and none has only a broadcast. */
static void fill_vector(Filling *filling, const Opcode *op, uint8_t numbers[CT_FORM_VARIANTS])
{
    enum {
        VEX_LENGTHS = 2,
        EVEX_BROADCAST = 1,
        EVEX_VARIANTS = 6
    };
    CtOperandForm with_register = {0};
    if (add_instruction(op, 0, WITH_REGISTER, &with_register))
        memset(numbers, number_of(filling, with_register), CT_FORM_VARIANTS);
    bool is_evex = op->family == CT_FAMILY_EVEX;
    for (unsigned variant = 0; variant < (is_evex ? EVEX_VARIANTS : VEX_LENGTHS); variant++) {
        CtOperandForm form = with_register;
        if (add_instruction(op, variant, WITH_MEMORY, &form))
            numbers[variant] = number_of(filling, form);
        else if (is_evex && !(variant & EVEX_BROADCAST))
            variant++;
    }
}

static void fill_map(Filling *filling, CtOpcodeFamily family, unsigned map)
{
    Opcode op = {family, map};
    for (op.opcode = 0; op.opcode <= UINT8_MAX; op.opcode++)
        for (op.selector = 0; op.selector < CT_SELECTOR_COUNT; op.selector++)
            for (op.is_wide = 0; op.is_wide < 2; op.is_wide++)
                (family == CT_FAMILY_LEGACY ? fill_legacy : fill_vector)(
                    filling, &op, filling->table->numbers[family][map][op.opcode][op.selector][op.is_wide]);
}

void ct_form_table_fill(CtFormTable *table)
{
    /* New opcodes mostly load a vector. */
    table->forms[CT_UNKNOWN_FORM] = (CtOperandForm){1, CT_ACCESS_LOAD, 1, CT_WRITES_REG};
    Filling filling = {table, 1};
    for (unsigned map = 0; map < CT_FORM_MAPS; map++) {
        if (map <= 3)
            fill_map(&filling, CT_FAMILY_LEGACY, map);
        if (map >= 1 && map <= 3)
            fill_map(&filling, CT_FAMILY_VEX, map);
        if (map != 0 && map != 4)
            fill_map(&filling, CT_FAMILY_EVEX, map);
    }
}
