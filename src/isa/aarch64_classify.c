/* The top-level groups of the encoding tell SVE, memory and system instructions from the rest, whether or not
 * an instruction has a spelling. What is left is read from the spelling, since an operand such as `v0.2d`
 * gives the lanes outright. */
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "isa/aarch64.h"

enum {
    SHORTEST_SVE_BITS = 128,
};

typedef enum {
    GROUP_INTEGER,
    GROUP_CONTROL, /* branches and system instructions */
    GROUP_MEMORY,
    GROUP_FLOATING, /* scalar floating point, and NEON */
    GROUP_SVE,
    GROUP_OTHER, /* SME, and what is not allocated */
} Group;

static Group group_of(uint32_t word)
{
    static const Group groups[] = {
        GROUP_OTHER,  GROUP_OTHER,    GROUP_SVE,     GROUP_OTHER,    GROUP_MEMORY,  GROUP_INTEGER,
        GROUP_MEMORY, GROUP_FLOATING, GROUP_INTEGER, GROUP_INTEGER,  GROUP_CONTROL, GROUP_CONTROL,
        GROUP_MEMORY, GROUP_INTEGER,  GROUP_MEMORY,  GROUP_FLOATING,
    };
    return groups[ct_aarch64_bits(word, 28, 25)];
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

#define STARTS_WITH(text, ...) starts_with_any(text, (const char *const[]){__VA_ARGS__, NULL})

/* Whether some operand is a register whose name begins with one of the letters. */
static bool has_register(const char *operands, const char *letters)
{
    for (const char *next = operands; *next; next++)
        if (strchr(" {", next[0]) && next[1] && strchr(letters, next[1]) && g_ascii_isdigit(next[2]))
            return true;
    return false;
}

/* Those of the first whole vector among the operands, as in "v1.4s" or "z1.s"; 0 if there is none. */
static unsigned lanes_of(const char *operands, bool is_sve)
{
    static const char elements[] = "bhsd";
    for (const char *dot = operands; (dot = strchr(dot, '.')) && *++dot;) {
        const char *element = strchr(elements, *dot);
        if (is_sve && element)
            return SHORTEST_SVE_BITS / 8 >> (element - elements);
        if (g_ascii_isdigit(*dot))
            return strtoul(dot, NULL, 10);
    }
    return 0;
}

static CtClass class_of(Group group, const char *mnemonic, const char *operands)
{
    switch (group) {
    case GROUP_SVE:
        if (has_register(operands, "z") || g_str_equal(mnemonic, CT_UNKNOWN_WORD))
            return CT_CLASS_VECTOR_128;
        return has_register(operands, "p") ? CT_CLASS_OTHER : CT_CLASS_INTEGER;
    case GROUP_CONTROL:
        return STARTS_WITH(mnemonic, "nop", "yield", "bti", "pac", "aut", "xpac") ? CT_CLASS_INTEGER
                                                                                  : CT_CLASS_OTHER;
    case GROUP_OTHER:
        return CT_CLASS_OTHER;
    case GROUP_INTEGER:
        return CT_CLASS_INTEGER;
    default:
        if (has_register(operands, "vq"))
            return CT_CLASS_VECTOR_128;
        return group == GROUP_FLOATING || has_register(operands, "bhsd") ? CT_CLASS_SCALAR_FP
                                                                         : CT_CLASS_INTEGER;
    }
}

static void find_accesses(uint32_t word, Group group, CtWork *work)
{
    const char *mnemonic = work->mnemonic;
    if (!g_str_equal(mnemonic, CT_UNKNOWN_WORD)) {
        bool swaps = STARTS_WITH(mnemonic, "cas", "swp", "ldadd", "ldclr", "ldeor", "ldset", "ldsm", "ldum");
        work->loads = swaps || STARTS_WITH(mnemonic, "ld");
        work->stores = swaps || STARTS_WITH(mnemonic, "st");
    } else if (group == GROUP_MEMORY) {
        work->loads = ct_aarch64_bits(word, 22, 22);
        work->stores = !work->loads;
    } else if (group == GROUP_SVE && ct_aarch64_bits(word, 31, 31)) {
        work->stores = ct_aarch64_bits(word, 30, 29) == 3;
        work->loads = !work->stores;
    }
}

static void count_flops(const char *operands, CtWork *work)
{
    const char *mnemonic = work->mnemonic;
    work->fma = STARTS_WITH(mnemonic, "fmad", "fmsub", "fmsb", "fnmad", "fnms", "fml", "fnml", "fcmla");
    bool is_arithmetic = STARTS_WITH(mnemonic, "fadd", "fsub", "fabd", "fmul", "fnmul", "fdiv", "fsqrt",
                                     "fmin", "fmax", "fcadd");
    if (!work->fma && !is_arithmetic)
        return;
    unsigned lanes = MAX(lanes_of(operands, work->scalable), 1);
    /* One that sums or compares a vector into a scalar has an operation between each two lanes. */
    bool reduces = lanes > 1 && !strchr("vz", operands[1]) && !g_str_equal(mnemonic, "fadda");
    work->flops = (lanes - reduces) * (work->fma ? 2 : 1);
    if (lanes == 1)
        work->class = CT_CLASS_SCALAR_FP;
}

static CtOperation operation_of(const CtWork *work)
{
    const char *name = work->mnemonic;
    if (work->branch)
        return CT_OPERATION_BRANCH;
    if (work->loads || work->stores || STARTS_WITH(name, "mov", "fmov", "csel", "fcsel", "umov", "smov"))
        return CT_OPERATION_MOVE;
    if (STARTS_WITH(name, "fdiv", "fsqrt", "sdiv", "udiv"))
        return CT_OPERATION_DIVIDE;
    if (STARTS_WITH(name, "cm", "ccm", "fcmp", "fccmp", "fcme", "fcmg", "fcmle", "fcmlt", "fcmn", "fcmu",
                    "facg", "tst", "cset", "while", "ptest"))
        return CT_OPERATION_COMPARE;
    if (strstr(name, "cvt") || STARTS_WITH(name, "frint", "sxt", "uxt", "xtn", "sqxt", "uqxt"))
        return CT_OPERATION_CONVERT;
    if (STARTS_WITH(name, "ext", "dup", "ins", "zip", "uzp", "trn", "tbl", "tbx", "rev", "sel", "splice",
                    "compact"))
        return CT_OPERATION_SHUFFLE;
    if (STARTS_WITH(name, "and", "or", "eo", "bi", "bsl", "mvn", "not", "ls", "asr", "ror", "shl", "sshr",
                    "ushr", "ubf", "sbf", "bfi", "bfx", "cl", "fabs", "fneg"))
        return CT_OPERATION_LOGIC;
    bool computes = work->flops || strstr(name, "add") || strstr(name, "sub") || strstr(name, "mul") ||
                    strstr(name, "dot") || strstr(name, "ml") ||
                    STARTS_WITH(name, "ad", "sbc", "neg", "abs", "inc", "dec", "cinc", "csinc", "smin",
                                "smax", "umin", "umax", "frec", "frsqrt");
    return computes ? CT_OPERATION_ARITHMETIC : CT_OPERATION_OTHER;
}

/* By the first operand that is not a general or a predicate register. */
static CtFloatType precision_of(const char *operands, const CtWork *work)
{
    if (!ct_operation_reads_numbers(work->operation))
        return CT_FLOAT_NONE;
    if (STARTS_WITH(work->mnemonic, "bf"))
        return CT_FLOAT_BFLOAT16;
    if (!STARTS_WITH(work->mnemonic, "f", "scvtf", "ucvtf"))
        return CT_FLOAT_NONE;
    for (const char *next = operands; (next = strchr(next, ' ')) && *++next;) {
        const char *dot = strchr("vz", *next) ? strchr(next, '.') : NULL;
        const char *type = dot ? dot + strspn(dot, ".0123456789") : next;
        if (*type == 'd' || *type == 's' || *type == 'h')
            return *type == 'd' ? CT_FLOAT_DOUBLE : *type == 's' ? CT_FLOAT_SINGLE : CT_FLOAT_HALF;
    }
    return CT_FLOAT_NONE;
}

/* For an instruction whose spelling did not come with one. */
static const char *usual_extension(const CtWork *work)
{
    if (work->scalable)
        return "SVE";
    if (g_str_equal(work->mnemonic, CT_UNKNOWN_WORD))
        return "unknown";
    if (STARTS_WITH(work->mnemonic, "aes", "sha1", "sha256"))
        return "Crypto";
    if (STARTS_WITH(work->mnemonic, "crc32"))
        return "CRC32";
    if (work->class == CT_CLASS_VECTOR_128)
        return "NEON";
    return work->class == CT_CLASS_SCALAR_FP ? "FP" : "AArch64";
}

bool ct_aarch64_classify(const uint8_t *code, size_t size, CtWork *work)
{
    uint32_t word;
    CtInstruction instruction;
    if (!ct_aarch64_word(code, size, &word) || !ct_aarch64_decode(code, sizeof word, 0, &instruction))
        return false;
    Group group = group_of(word);
    const char *extension = NULL;
    g_autofree char *text = ct_aarch64_spell(word, 0, &extension) ?: g_strdup(CT_UNKNOWN_WORD);
    const char *operands = strchrnul(text, ' ');
    g_autofree char *mnemonic = g_strndup(text, operands - text);
    bool branches = instruction.flow != CT_FLOW_NEXT && instruction.flow != CT_FLOW_STOP;
    *work = (CtWork){
        .class = branches ? CT_CLASS_BRANCH : class_of(group, mnemonic, operands),
        .mnemonic = g_intern_string(mnemonic),
        .scalable = group == GROUP_SVE,
        .branch = branches,
        .call = instruction.flow == CT_FLOW_CALL,
    };
    work->masked = work->scalable && work->class == CT_CLASS_VECTOR_128 && has_register(operands, "p");
    find_accesses(word, group, work);
    count_flops(operands, work);
    work->operation = operation_of(work);
    work->precision = precision_of(operands, work);
    work->extension = extension ?: usual_extension(work);
    return true;
}
