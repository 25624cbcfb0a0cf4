/* Where Zydis's names for mnemonics and ISA sets are not the ones that people know. */
#include "isa/x86.h"

#include <glib.h>

const char *ct_x86_mnemonic_name(ZydisMnemonic mnemonic)
{
    static const char *const respelled[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
        [ZYDIS_MNEMONIC_JZ] = "je",         [ZYDIS_MNEMONIC_JNZ] = "jne",
        [ZYDIS_MNEMONIC_JNB] = "jae",       [ZYDIS_MNEMONIC_JNBE] = "ja",
        [ZYDIS_MNEMONIC_JNL] = "jge",       [ZYDIS_MNEMONIC_JNLE] = "jg",
        [ZYDIS_MNEMONIC_SETZ] = "sete",     [ZYDIS_MNEMONIC_SETNZ] = "setne",
        [ZYDIS_MNEMONIC_SETNB] = "setae",   [ZYDIS_MNEMONIC_SETNBE] = "seta",
        [ZYDIS_MNEMONIC_SETNL] = "setge",   [ZYDIS_MNEMONIC_SETNLE] = "setg",
        [ZYDIS_MNEMONIC_CMOVZ] = "cmove",   [ZYDIS_MNEMONIC_CMOVNZ] = "cmovne",
        [ZYDIS_MNEMONIC_CMOVNB] = "cmovae", [ZYDIS_MNEMONIC_CMOVNBE] = "cmova",
        [ZYDIS_MNEMONIC_CMOVNL] = "cmovge", [ZYDIS_MNEMONIC_CMOVNLE] = "cmovg",
    };
    return respelled[mnemonic] ? respelled[mnemonic] : ZydisMnemonicGetString(mnemonic);
}

/* Zydis has a set for each vector length of these, as in AVX512BW_256. */
static const char *avx512_name(const char *set)
{
    static const struct {
        const char *prefix;
        const char *name;
    } families[] = {
        {"AVX512F_", "AVX-512F"},
        {"AVX512BW_", "AVX-512BW"},
        {"AVX512DQ_", "AVX-512DQ"},
        {"AVX512CD_", "AVX-512CD"},
        {"AVX512ER_", "AVX-512ER"},
        {"AVX512PF_", "AVX-512PF"},
        {"AVX512_4FMAPS_", "AVX-512-4FMAPS"},
        {"AVX512_4VNNIW_", "AVX-512-4VNNIW"},
        {"AVX512_BF16_", "AVX-512-BF16"},
        {"AVX512_BITALG_", "AVX-512-BITALG"},
        {"AVX512_FP16_", "AVX-512-FP16"},
        {"AVX512_GFNI_", "AVX-512-GFNI"},
        {"AVX512_IFMA_", "AVX-512-IFMA"},
        {"AVX512_VAES_", "AVX-512-VAES"},
        {"AVX512_VBMI_", "AVX-512-VBMI"},
        {"AVX512_VBMI2_", "AVX-512-VBMI2"},
        {"AVX512_VNNI_", "AVX-512-VNNI"},
        {"AVX512_VP2INTERSECT_", "AVX-512-VP2INTERSECT"},
        {"AVX512_VPCLMULQDQ_", "AVX-512-VPCLMULQDQ"},
        {"AVX512_VPOPCNTDQ_", "AVX-512-VPOPCNTDQ"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        if (g_str_has_prefix(set, families[i].prefix))
            return families[i].name;
    return set;
}

const char *ct_x86_extension_name(const ZydisDecodedInstruction *decoded)
{
    static const char baseline[] = "x86-64";
    static const char *const renamed[ZYDIS_ISA_SET_MAX_VALUE + 1] = {
        [ZYDIS_ISA_SET_I86] = baseline,        [ZYDIS_ISA_SET_I186] = baseline,
        [ZYDIS_ISA_SET_I286REAL] = baseline,   [ZYDIS_ISA_SET_I286PROTECTED] = baseline,
        [ZYDIS_ISA_SET_I386] = baseline,       [ZYDIS_ISA_SET_I486] = baseline,
        [ZYDIS_ISA_SET_I486REAL] = baseline,   [ZYDIS_ISA_SET_PENTIUMREAL] = baseline,
        [ZYDIS_ISA_SET_PPRO] = baseline,       [ZYDIS_ISA_SET_CMOV] = baseline,
        [ZYDIS_ISA_SET_LONGMODE] = baseline,   [ZYDIS_ISA_SET_FAT_NOP] = baseline,
        [ZYDIS_ISA_SET_PAUSE] = baseline,      [ZYDIS_ISA_SET_RDPMC] = baseline,
        [ZYDIS_ISA_SET_X87] = "x87",           [ZYDIS_ISA_SET_FCMOV] = "x87",
        [ZYDIS_ISA_SET_PENTIUMMMX] = "MMX",    [ZYDIS_ISA_SET_AMD3DNOW] = "3DNow!",
        [ZYDIS_ISA_SET_FXSAVE] = "FXSR",       [ZYDIS_ISA_SET_FXSAVE64] = "FXSR",
        [ZYDIS_ISA_SET_SSEMXCSR] = "SSE",      [ZYDIS_ISA_SET_SSE_PREFETCH] = "SSE",
        [ZYDIS_ISA_SET_SSE2MMX] = "SSE2",      [ZYDIS_ISA_SET_SSE3X87] = "SSE3",
        [ZYDIS_ISA_SET_SSSE3MMX] = "SSSE3",    [ZYDIS_ISA_SET_SSE4] = "SSE4.1",
        [ZYDIS_ISA_SET_SSE42] = "SSE4.2",      [ZYDIS_ISA_SET_SSE4A] = "SSE4a",
        [ZYDIS_ISA_SET_AVX2GATHER] = "AVX2",   [ZYDIS_ISA_SET_AVXAES] = "AES",
        [ZYDIS_ISA_SET_AVX_GFNI] = "GFNI",     [ZYDIS_ISA_SET_AVX_VNNI] = "AVX-VNNI",
        [ZYDIS_ISA_SET_AMX_BF16] = "AMX-BF16", [ZYDIS_ISA_SET_AMX_INT8] = "AMX-INT8",
        [ZYDIS_ISA_SET_AMX_TILE] = "AMX-TILE", [ZYDIS_ISA_SET_ADOX_ADCX] = "ADX",
        [ZYDIS_ISA_SET_CLFSH] = "CLFLUSH",     [ZYDIS_ISA_SET_PREFETCH_NOP] = "PREFETCHW",
        [ZYDIS_ISA_SET_RDWRFSGS] = "FSGSBASE",
    };
    /* These are NOPs on a processor without CET, so they do not need it. */
    if (decoded->mnemonic == ZYDIS_MNEMONIC_ENDBR64 || decoded->mnemonic == ZYDIS_MNEMONIC_NOP)
        return baseline;
    ZydisISASet set = decoded->meta.isa_set;
    return renamed[set] ? renamed[set] : avx512_name(ZydisISASetGetString(set));
}
