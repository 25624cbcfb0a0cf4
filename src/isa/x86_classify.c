/* Applies the counting rules to x86-64.
 *
 * Zydis has no FLOP counts, and its element counts and vector lengths describe registers, not work: scalar
 * `vaddsd` has two elements, legacy SSE has length 0 and a gather has one element. What is regular is the
 * mnemonic, [v]OPERATION{p,s}{h,s,d} for packed or scalar and half, single or double, so lanes come from
 * that suffix and the width of the registers. */
#include "isa/x86.h"

#include <glib.h>
#include <limits.h>
#include <string.h>

enum {
    XMM_BITS = 128,
    YMM_BITS = 256,
    ZMM_BITS = 512,
    HALF_BITS = 16,
    SINGLE_BITS = 32,
    DOUBLE_BITS = 64,
    SUFFIX_LENGTH = 2,
    CACHE_LINE = 64,
};

/* A floating-point mnemonic taken apart. */
typedef struct {
    const char *operation; /* not terminated */
    size_t operation_length;
    bool scalar;
    unsigned element_bits; /* 0 if the mnemonic is not of this form */
} FloatForm;

static FloatForm float_form(ZydisMnemonic mnemonic)
{
    const char *name = ZydisMnemonicGetString(mnemonic);
    if (name[0] == 'v')
        name++;
    size_t length = strlen(name);
    /* In pminsd and its kin, "sd" is a signed doubleword. */
    if (length <= SUFFIX_LENGTH || name[0] == 'p')
        return (FloatForm){0};
    const char *suffix = name + length - SUFFIX_LENGTH;
    if ((suffix[0] != 'p' && suffix[0] != 's') || !strchr("hsd", suffix[1]))
        return (FloatForm){0};
    return (FloatForm){
        .operation = name,
        .operation_length = length - SUFFIX_LENGTH,
        .scalar = suffix[0] == 's',
        .element_bits = suffix[1] == 'd'   ? DOUBLE_BITS
                        : suffix[1] == 's' ? SINGLE_BITS
                                           : HALF_BITS,
    };
}

static bool mnemonic_has(const CtX86Instruction *x86, const char *part)
{
    return strstr(ZydisMnemonicGetString(x86->decoded.mnemonic), part) != NULL;
}

/* 0 for any other kind of register. */
static unsigned vector_bits(ZydisRegister reg)
{
    switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_MMX:
    case ZYDIS_REGCLASS_XMM:
        return XMM_BITS;
    case ZYDIS_REGCLASS_YMM:
        return YMM_BITS;
    case ZYDIS_REGCLASS_ZMM:
        return ZMM_BITS;
    default:
        return 0;
    }
}

static unsigned widest_data_register(const CtX86Instruction *x86)
{
    unsigned widest = 0;
    for (unsigned i = 0; i < x86->decoded.operand_count_visible; i++)
        if (x86->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
            widest = MAX(widest, vector_bits(x86->operands[i].reg.value));
    return widest;
}

/* The memory operand of a gather or scatter, or NULL. */
static const ZydisDecodedOperand *vector_address(const CtX86Instruction *x86)
{
    for (unsigned i = 0; i < x86->decoded.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &x86->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
            return operand;
    }
    return NULL;
}

/* 0 for an instruction that is not SIMD. */
static unsigned simd_bits(const CtX86Instruction *x86)
{
    const ZydisDecodedOperand *address = vector_address(x86);
    unsigned widest = MAX(widest_data_register(x86), address ? vector_bits(address->mem.index) : 0);
    if (widest > 0)
        return widest;
    /* vfpclasspd k1, [rax] and cvtsd2si rax, [rdi] name no vector register. */
    if (x86->decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
        return x86->decoded.avx.vector_length;
    return mnemonic_has(x86, "cvt") ? XMM_BITS : 0;
}

static bool is_scalar_simd(const CtX86Instruction *x86)
{
    switch (x86->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOVD:
    case ZYDIS_MNEMONIC_MOVQ:
        return x86->decoded.meta.isa_ext != ZYDIS_ISA_EXT_MMX;
    case ZYDIS_MNEMONIC_VMOVW:
    case ZYDIS_MNEMONIC_VMOVD:
    case ZYDIS_MNEMONIC_VMOVQ:
        return true;
    case ZYDIS_MNEMONIC_VBROADCASTSS:
    case ZYDIS_MNEMONIC_VBROADCASTSD:
        return false;
    default:
        return float_form(x86->decoded.mnemonic).scalar || mnemonic_has(x86, "ss2") ||
               mnemonic_has(x86, "sd2") || mnemonic_has(x86, "sh2");
    }
}

static bool is_x87(const CtX86Instruction *x86)
{
    ZydisInstructionCategory category = x86->decoded.meta.category;
    return category == ZYDIS_CATEGORY_X87_ALU || category == ZYDIS_CATEGORY_FCMOV;
}

/* Of what is neither a branch nor floating point nor SIMD: the work of general registers and memory. */
static bool is_integer(const CtX86Instruction *x86)
{
    switch (x86->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_LEAVE:
    case ZYDIS_MNEMONIC_ENTER:
    case ZYDIS_MNEMONIC_XLAT:
    case ZYDIS_MNEMONIC_POPCNT:
    case ZYDIS_MNEMONIC_CRC32:
    case ZYDIS_MNEMONIC_ENDBR64:
        return true;
    default:
        break;
    }
    switch (x86->decoded.meta.category) {
    case ZYDIS_CATEGORY_ADOX_ADCX:
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_BMI1:
    case ZYDIS_CATEGORY_BMI2:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_FLAGOP:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_LZCNT:
    case ZYDIS_CATEGORY_MOVDIR:
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_POP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_SEMAPHORE:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_STRINGOP:
    case ZYDIS_CATEGORY_TBM:
    case ZYDIS_CATEGORY_WIDENOP:
        return true;
    default:
        return false;
    }
}

static CtClass class_of(const CtX86Instruction *x86)
{
    if (x86->summary.flow != CT_FLOW_NEXT && x86->summary.flow != CT_FLOW_STOP)
        return CT_CLASS_BRANCH;
    if (is_x87(x86))
        return CT_CLASS_SCALAR_FP;
    unsigned bits = simd_bits(x86);
    if (bits == 0)
        return is_integer(x86) ? CT_CLASS_INTEGER : CT_CLASS_OTHER;
    if (is_scalar_simd(x86))
        return CT_CLASS_SCALAR_FP;
    return bits == ZMM_BITS   ? CT_CLASS_VECTOR_512
           : bits == YMM_BITS ? CT_CLASS_VECTOR_256
                              : CT_CLASS_VECTOR_128;
}

static bool is_x87_arithmetic(const CtX86Instruction *x86)
{
    return mnemonic_has(x86, "add") || mnemonic_has(x86, "sub") || mnemonic_has(x86, "mul") ||
           mnemonic_has(x86, "div") || mnemonic_has(x86, "sqrt");
}

typedef struct {
    const char *name; /* a fused operation's may go on, as in fmadd231 and fmaddsub */
    unsigned flops;   /* for each result */
    unsigned lanes;   /* that one result takes: two for a complex number */
    bool fused;
} Operation;

static const Operation *find_operation(FloatForm form)
{
    static const Operation operations[] = {
        {"add", 1, 1},          {"sub", 1, 1},           {"mul", 1, 1},          {"div", 1, 1},
        {"sqrt", 1, 1},         {"min", 1, 1},           {"max", 1, 1},          {"range", 1, 1},
        {"addsub", 1, 1},       {"hadd", 1, 1},          {"hsub", 1, 1},         {"dpbf16", 4, 1},
        {"fmulc", 6, 2},        {"fcmulc", 6, 2},        {"fmaddc", 8, 2, true}, {"fcmaddc", 8, 2, true},
        {"fmadd", 2, 1, true},  {"fmsub", 2, 1, true},   {"fnmadd", 2, 1, true}, {"fnmsub", 2, 1, true},
        {"4fmadd", 8, 1, true}, {"4fnmadd", 8, 1, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        const Operation *operation = &operations[i];
        size_t length = strlen(operation->name);
        bool fits = operation->fused ? length <= form.operation_length : length == form.operation_length;
        if (fits && memcmp(form.operation, operation->name, length) == 0)
            return operation;
    }
    return NULL;
}

static void count_simd_flops(const CtX86Instruction *x86, CtWork *work)
{
    FloatForm form = float_form(x86->decoded.mnemonic);
    unsigned bits = widest_data_register(x86);
    if (form.element_bits == 0 || bits == 0)
        return;
    unsigned lanes = bits / form.element_bits;
    const Operation *operation = find_operation(form);
    if (operation) {
        work->flops = operation->flops * (form.scalar ? 1 : lanes / operation->lanes);
        work->fma = operation->fused;
    } else if (form.operation_length == strlen("dp") && g_str_has_prefix(form.operation, "dp")) {
        /* A multiply for each lane, then one add fewer within each 128 bits. */
        work->flops = 2 * lanes - bits / XMM_BITS;
    }
}

/* Zydis reports a read for these, but none of them brings data to a register. */
static bool only_hints_at_memory(const CtX86Instruction *x86)
{
    switch (x86->decoded.meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
        return true;
    default:
        return x86->decoded.mnemonic == ZYDIS_MNEMONIC_CLFLUSH ||
               x86->decoded.meta.isa_set == ZYDIS_ISA_SET_AVX512PF_512;
    }
}

static unsigned operand_bytes(const CtX86Instruction *x86, const ZydisDecodedOperand *operand)
{
    if (x86->summary.repeats)
        return 0;
    if (operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB)
        return operand->size / CHAR_BIT;
    /* Whichever of the index and data registers holds fewer elements sets their number. */
    bool wide_indices = mnemonic_has(x86, "gatherq") || mnemonic_has(x86, "scatterq");
    unsigned indices = vector_bits(operand->mem.index) / (wide_indices ? DOUBLE_BITS : SINGLE_BITS);
    return MIN(indices * operand->size, widest_data_register(x86)) / CHAR_BIT;
}

/* The stack slots of push, pop, call, ret and leave are among the hidden operands. */
static void count_memory(const CtX86Instruction *x86, CtWork *work)
{
    if (x86->decoded.mnemonic == ZYDIS_MNEMONIC_CLZERO) {
        work->stores = true;
        work->store_bytes = CACHE_LINE;
        return;
    }
    if (only_hints_at_memory(x86))
        return;
    for (unsigned i = 0; i < x86->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &x86->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            (operand->mem.type != ZYDIS_MEMOP_TYPE_MEM && operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB))
            continue;
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) {
            work->loads = true;
            work->load_bytes += operand_bytes(x86, operand);
        }
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
            work->stores = true;
            work->store_bytes += operand_bytes(x86, operand);
        }
    }
}

static bool is_masked(const CtX86Instruction *x86)
{
    ZydisRegister mask = x86->decoded.avx.mask.reg;
    return (mask >= ZYDIS_REGISTER_K1 && mask <= ZYDIS_REGISTER_K7) || vector_address(x86) ||
           mnemonic_has(x86, "maskmov");
}

/* Whether the whole operand is read whatever the mask is: that of a broadcast, of a shuffle, whose class of
 * exceptions says that no fault is suppressed, or a shift's count. */
static bool reads_whole_operand(const CtX86Instruction *x86, const CtWork *work)
{
    switch (x86->decoded.meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E1NF:
    case ZYDIS_EXCEPTION_CLASS_E2NF:
    case ZYDIS_EXCEPTION_CLASS_E3NF:
    case ZYDIS_EXCEPTION_CLASS_E4NF:
    case ZYDIS_EXCEPTION_CLASS_E5NF:
    case ZYDIS_EXCEPTION_CLASS_E6NF:
    case ZYDIS_EXCEPTION_CLASS_E9NF:
    case ZYDIS_EXCEPTION_CLASS_E10NF:
    case ZYDIS_EXCEPTION_CLASS_E11NF:
        return true;
    default:
        return x86->decoded.avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID ||
               x86->decoded.mnemonic == ZYDIS_MNEMONIC_VDBPSADBW || g_str_has_prefix(work->mnemonic, "v4f") ||
               g_str_has_prefix(work->mnemonic, "vp4");
    }
}

bool ct_x86_classify(const uint8_t *code, size_t size, CtWork *work)
{
    CtX86Instruction x86;
    if (!ct_x86_decode_operands(code, size, 0, &x86))
        return false;
    CtClass class = class_of(&x86);
    *work = (CtWork){
        .class = class,
        .extension = ct_x86_extension_name(&x86.decoded),
        .mnemonic = ct_x86_mnemonic_name(x86.decoded.mnemonic),
        .masked = is_masked(&x86),
        .branch = class == CT_CLASS_BRANCH,
        .call = x86.summary.flow == CT_FLOW_CALL,
    };
    if (is_x87(&x86))
        work->flops = is_x87_arithmetic(&x86);
    else
        count_simd_flops(&x86, work);
    count_memory(&x86, work);
    work->masks_memory = work->masked && (work->stores || (work->loads && !reads_whole_operand(&x86, work)));
    ct_x86_find_operation(&x86, is_x87(&x86), work);
    return true;
}
