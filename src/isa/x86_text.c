/* Spells a decoded instruction as compilers and objdump do, so that a listing can be laid beside theirs.
 * Zydis's own formatter cannot serve: its AT&T text drops the `*` of indirect calls and many size suffixes,
 * which changes the meaning. */
#include "isa/x86.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

enum {
    QUADWORD_BITS = 64,
    OPCODE_X87_TO_REGISTER = 0xdc,
    OPCODE_X87_TO_REGISTER_AND_POP = 0xde,
};

typedef struct {
    CtX86Instruction x86;
    const char *name;
    bool att;
    GString *text;
} Speller;

static void put(Speller *speller, const char *text)
{
    g_string_append(speller->text, text);
}

static void put_signed(Speller *speller, int64_t value)
{
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    g_string_append_printf(speller->text, "%s0x%" PRIx64, value < 0 ? "-" : "", magnitude);
}

static void put_register(Speller *speller, ZydisRegister reg)
{
    put(speller, speller->att ? "%" : "");
    if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_X87)
        g_string_append_printf(speller->text, "st(%d)", ZydisRegisterGetId(reg));
    else
        put(speller, ZydisRegisterGetString(reg));
}

static void put_prefixes(Speller *speller)
{
    static const struct {
        ZydisInstructionAttributes attribute;
        const char *text;
    } prefixes[] = {
        {ZYDIS_ATTRIB_HAS_LOCK, "lock "}, {ZYDIS_ATTRIB_HAS_REP, "rep "},
        {ZYDIS_ATTRIB_HAS_REPE, "repz "}, {ZYDIS_ATTRIB_HAS_REPNE, "repnz "},
        {ZYDIS_ATTRIB_HAS_BND, "bnd "},   {ZYDIS_ATTRIB_HAS_NOTRACK, "notrack "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (speller->x86.decoded.attributes & prefixes[i].attribute)
            put(speller, prefixes[i].text);
}

typedef struct {
    unsigned bits;
    const char *intel;
    const char *att;
    const char *att_x87_float;
    const char *att_x87_integer;
} SizeNames;

static const SizeNames *size_names(unsigned bits)
{
    static const SizeNames sizes[] = {
        {8, "byte ptr ", "b", "", ""},      {16, "word ptr ", "w", "", "s"},
        {32, "dword ptr ", "l", "s", "l"},  {64, "qword ptr ", "q", "l", "ll"},
        {80, "tbyte ptr ", "", "t", ""},    {128, "xmmword ptr ", "x", "", ""},
        {256, "ymmword ptr ", "y", "", ""}, {512, "zmmword ptr ", "z", "", ""},
    };
    static const SizeNames unnamed = {0, "", "", "", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        if (sizes[i].bits == bits)
            return &sizes[i];
    return &unnamed;
}

/* Zydis lists the write mask as an operand, and gives a long NOP the register that its encoding ignores. */
static bool is_shown(const CtX86Instruction *x86, const ZydisDecodedOperand *operand)
{
    return operand->encoding != ZYDIS_OPERAND_ENCODING_MASK &&
           !(x86->decoded.mnemonic == ZYDIS_MNEMONIC_NOP && operand->id > 0);
}

static const ZydisDecodedOperand *find_operand(const CtX86Instruction *x86, ZydisOperandType type)
{
    for (unsigned i = 0; i < x86->decoded.operand_count_visible; i++)
        if (x86->operands[i].type == type && is_shown(x86, &x86->operands[i]))
            return &x86->operands[i];
    return NULL;
}

/* AT&T names a memory operand's size in the mnemonic, where no register gives it away. */
static const char *att_suffix(const CtX86Instruction *x86)
{
    const ZydisDecodedOperand *memory = find_operand(x86, ZYDIS_OPERAND_TYPE_MEMORY);
    if (!memory)
        return "";
    const SizeNames *size = size_names(memory->size);
    const char *mnemonic = ZydisMnemonicGetString(x86->decoded.mnemonic);
    switch (x86->decoded.meta.category) {
    case ZYDIS_CATEGORY_X87_ALU:
        if (g_str_has_prefix(mnemonic, "fi"))
            return size->att_x87_integer;
        return memory->element_type == ZYDIS_ELEMENT_TYPE_LONGBCD ? "" : size->att_x87_float;
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_ROTATE:
        return x86->decoded.operand_count_visible == 2 ? size->att : "";
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_WIDENOP:
        return find_operand(x86, ZYDIS_OPERAND_TYPE_REGISTER) ? "" : size->att;
    default:
        break;
    }
    bool narrows_to_xmm = g_str_has_prefix(mnemonic, "vcvt") && strstr(mnemonic, "pd2") &&
                          ZydisRegisterGetClass(x86->operands[0].reg.value) == ZYDIS_REGCLASS_XMM &&
                          !strstr(mnemonic, "qq") && !x86->decoded.avx.broadcast.mode;
    bool is_ambiguous = narrows_to_xmm || strstr(mnemonic, "si2s") || strcmp(mnemonic, "crc32") == 0;
    return is_ambiguous ? size->att : "";
}

typedef struct {
    ZydisMnemonic mnemonic;
    const char *name;
} Renaming;

static const Renaming sign_extensions[] = {
    {ZYDIS_MNEMONIC_CBW, "cbtw"},
    {ZYDIS_MNEMONIC_CWDE, "cwtl"},
    {ZYDIS_MNEMONIC_CDQE, "cltq"},
    {ZYDIS_MNEMONIC_CWD, "cwtd"},
    {ZYDIS_MNEMONIC_CDQ, "cltd"},
    {ZYDIS_MNEMONIC_CQO, "cqto"},
    {0},
};

static const Renaming string_operations[] = {
    {ZYDIS_MNEMONIC_MOVSD, "movsl"}, {ZYDIS_MNEMONIC_STOSD, "stosl"}, {ZYDIS_MNEMONIC_LODSD, "lodsl"},
    {ZYDIS_MNEMONIC_CMPSD, "cmpsl"}, {ZYDIS_MNEMONIC_SCASD, "scasl"}, {0},
};

/* AT&T assemblers have always swapped these when the destination is not st(0). */
static const Renaming x87_reversals[] = {
    {ZYDIS_MNEMONIC_FSUB, "fsubr"},   {ZYDIS_MNEMONIC_FSUBR, "fsub"},   {ZYDIS_MNEMONIC_FSUBP, "fsubrp"},
    {ZYDIS_MNEMONIC_FSUBRP, "fsubp"}, {ZYDIS_MNEMONIC_FDIV, "fdivr"},   {ZYDIS_MNEMONIC_FDIVR, "fdiv"},
    {ZYDIS_MNEMONIC_FDIVP, "fdivrp"}, {ZYDIS_MNEMONIC_FDIVRP, "fdivp"}, {0},
};

static const char *att_mnemonic(const ZydisDecodedInstruction *decoded)
{
    const Renaming *renaming = sign_extensions;
    if (decoded->meta.category == ZYDIS_CATEGORY_STRINGOP)
        renaming = string_operations;
    else if (decoded->operand_count_visible == 2 &&
             (decoded->opcode == OPCODE_X87_TO_REGISTER || decoded->opcode == OPCODE_X87_TO_REGISTER_AND_POP))
        renaming = x87_reversals;
    for (; renaming->name; renaming++)
        if (renaming->mnemonic == decoded->mnemonic)
            return renaming->name;
    return ct_x86_mnemonic_name(decoded->mnemonic);
}

static void put_mnemonic(Speller *speller)
{
    const CtX86Instruction *x86 = &speller->x86;
    ZydisMnemonic mnemonic = x86->decoded.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_MOV &&
        (x86->decoded.raw.imm[0].size == QUADWORD_BITS || x86->decoded.raw.disp.size == QUADWORD_BITS)) {
        put(speller, "movabs");
    } else if (!speller->att) {
        put(speller, ct_x86_mnemonic_name(mnemonic));
    } else if (mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX ||
               mnemonic == ZYDIS_MNEMONIC_MOVSXD) {
        put(speller, mnemonic == ZYDIS_MNEMONIC_MOVZX ? "movz" : "movs");
        put(speller, size_names(x86->operands[1].size)->att);
        put(speller, size_names(x86->operands[0].size)->att);
    } else {
        put(speller, att_mnemonic(&x86->decoded));
        put(speller, att_suffix(x86));
    }
}

static bool is_named(const Speller *speller)
{
    CtOperandKind kind = speller->x86.summary.operand_kind;
    return speller->name && (kind == CT_OPERAND_DATA || kind == CT_OPERAND_THREAD);
}

static void put_displacement(Speller *speller, const ZydisDecodedOperandMem *memory)
{
    if (is_named(speller))
        put(speller, speller->name);
    else
        put_signed(speller, memory->disp.value);
}

static void put_segment(Speller *speller, const ZydisDecodedOperandMem *memory)
{
    if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS) {
        put_register(speller, memory->segment);
        put(speller, ":");
    }
}

static bool has_displacement(const ZydisDecodedOperandMem *memory)
{
    return memory->disp.value != 0 || memory->base == ZYDIS_REGISTER_NONE ||
           memory->base == ZYDIS_REGISTER_RIP;
}

static void put_att_memory(Speller *speller, const ZydisDecodedOperandMem *memory)
{
    put_segment(speller, memory);
    if (has_displacement(memory))
        put_displacement(speller, memory);
    if (!memory->base && !memory->index)
        return;
    put(speller, "(");
    if (memory->base)
        put_register(speller, memory->base);
    if (memory->index) {
        put(speller, ",");
        put_register(speller, memory->index);
        g_string_append_printf(speller->text, ",%u", memory->scale);
    }
    put(speller, ")");
}

static void put_intel_memory(Speller *speller, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    if (memory->type != ZYDIS_MEMOP_TYPE_AGEN &&
        speller->x86.decoded.meta.category != ZYDIS_CATEGORY_PREFETCH)
        put(speller, size_names(operand->size)->intel);
    put_segment(speller, memory);
    put(speller, "[");
    if (memory->base)
        put_register(speller, memory->base);
    if (memory->index) {
        put(speller, memory->base ? "+" : "");
        put_register(speller, memory->index);
        g_string_append_printf(speller->text, "*%u", memory->scale);
    }
    if (has_displacement(memory)) {
        if ((memory->base || memory->index) && (is_named(speller) || memory->disp.value >= 0))
            put(speller, "+");
        put_displacement(speller, memory);
    }
    put(speller, "]");
}

static void put_broadcast(Speller *speller, const ZydisDecodedOperand *operand)
{
    static const unsigned copies[ZYDIS_BROADCAST_MODE_MAX_VALUE + 1] = {
        [ZYDIS_BROADCAST_MODE_1_TO_2] = 2,   [ZYDIS_BROADCAST_MODE_1_TO_4] = 4,
        [ZYDIS_BROADCAST_MODE_1_TO_8] = 8,   [ZYDIS_BROADCAST_MODE_1_TO_16] = 16,
        [ZYDIS_BROADCAST_MODE_1_TO_32] = 32,
    };
    const ZydisDecodedInstructionAvx *avx = &speller->x86.decoded.avx;
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !avx->broadcast.is_static &&
        copies[avx->broadcast.mode])
        g_string_append_printf(speller->text, "{1to%u}", copies[avx->broadcast.mode]);
}

static void put_mask(Speller *speller)
{
    const ZydisDecodedInstructionAvx *avx = &speller->x86.decoded.avx;
    if (avx->mask.reg < ZYDIS_REGISTER_K1 || avx->mask.reg > ZYDIS_REGISTER_K7)
        return;
    put(speller, "{");
    put_register(speller, avx->mask.reg);
    put(speller, speller->x86.decoded.raw.evex.z ? "}{z}" : "}");
}

static void put_immediate(Speller *speller, const ZydisDecodedOperand *operand)
{
    if (operand->imm.is_relative && speller->name) {
        put(speller, speller->name);
    } else if (operand->imm.is_relative) {
        g_string_append_printf(speller->text, "0x%" PRIx64, speller->x86.summary.operand);
    } else {
        put(speller, speller->att ? "$" : "");
        /* A 64-bit constant is a bit pattern more often than a negative number. */
        if (operand->imm.is_signed && operand->size < QUADWORD_BITS)
            put_signed(speller, operand->imm.value.s);
        else
            g_string_append_printf(speller->text, "0x%" PRIx64, operand->imm.value.u);
    }
}

static void put_operand(Speller *speller, const ZydisDecodedOperand *operand)
{
    CtFlow flow = speller->x86.summary.flow;
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        put_immediate(speller, operand);
        return;
    }
    if (speller->att && (flow == CT_FLOW_JUMP || flow == CT_FLOW_CALL))
        put(speller, "*");
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        put_register(speller, operand->reg.value);
    else if (speller->att)
        put_att_memory(speller, &operand->mem);
    else
        put_intel_memory(speller, operand);
    put_broadcast(speller, operand);
    if (operand->id == 0)
        put_mask(speller);
}

/* NULL if the instruction does not override rounding or exceptions. */
static const char *rounding_name(const ZydisDecodedInstructionAvx *avx)
{
    static const char *const modes[ZYDIS_ROUNDING_MODE_MAX_VALUE + 1] = {
        [ZYDIS_ROUNDING_MODE_RN] = "{rn-sae}",
        [ZYDIS_ROUNDING_MODE_RD] = "{rd-sae}",
        [ZYDIS_ROUNDING_MODE_RU] = "{ru-sae}",
        [ZYDIS_ROUNDING_MODE_RZ] = "{rz-sae}",
    };
    return modes[avx->rounding.mode] ? modes[avx->rounding.mode] : avx->has_sae ? "{sae}" : NULL;
}

static void put_separator(Speller *speller, bool first)
{
    put(speller, first ? " " : ", ");
    while (first && speller->text->len <= CT_MNEMONIC_WIDTH)
        put(speller, " ");
}

static void put_operands(Speller *speller)
{
    const CtX86Instruction *x86 = &speller->x86;
    const ZydisDecodedOperand *shown[ZYDIS_MAX_OPERAND_COUNT + 1];
    unsigned count = 0;
    for (unsigned i = 0; i < x86->decoded.operand_count_visible; i++)
        if (is_shown(x86, &x86->operands[i]))
            shown[count++] = &x86->operands[i];

    /* Rounding is written as one more operand, here NULL, between the registers and any immediate. */
    const char *rounding = rounding_name(&x86->decoded.avx);
    if (rounding) {
        unsigned place = count - (find_operand(x86, ZYDIS_OPERAND_TYPE_IMMEDIATE) != NULL);
        shown[count] = shown[count - 1];
        shown[place] = NULL;
        count++;
    }

    for (unsigned i = 0; i < count; i++) {
        const ZydisDecodedOperand *operand = shown[speller->att ? count - 1 - i : i];
        put_separator(speller, i == 0);
        if (operand)
            put_operand(speller, operand);
        else
            put(speller, rounding);
    }
}

char *ct_x86_text(const uint8_t *code, size_t size, uint64_t address, CtSyntax syntax, const char *name)
{
    Speller speller = {.name = name, .att = syntax == CT_SYNTAX_ATT};
    if (!ct_x86_decode_operands(code, size, address, &speller.x86))
        return NULL;
    speller.text = g_string_new(NULL);
    put_prefixes(&speller);
    put_mnemonic(&speller);
    put_operands(&speller);
    return g_string_free(speller.text, false);
}
