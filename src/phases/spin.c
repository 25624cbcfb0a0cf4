#include "phases/spin.h"

#include <string.h>

static const struct {
    const char *module_prefix;
    const char *function_prefix;
    CtSpinRule rule;
} rules[] = {
    {"libgomp", "", CT_SPINS_IF_IT_PAUSES},
    {"libomp.", "", CT_SPINS_IF_IT_PAUSES},
    {"libomp-", "", CT_SPINS_IF_IT_PAUSES},
    {"libiomp", "", CT_SPINS_IF_IT_PAUSES},
    {"libnvomp", "", CT_SPINS_IF_IT_PAUSES},
    {"", "gomp_", CT_SPINS_IF_IT_PAUSES},
    {"", "__kmp_", CT_SPINS_IF_IT_PAUSES},
    /* MPI waits by polling its transports through many functions, which cannot be told from moving messages.
     */
    {"libmpi.", "", CT_SPINS_ALWAYS},
    {"libmpich.", "", CT_SPINS_ALWAYS},
    {"libopen-pal", "", CT_SPINS_ALWAYS},
    {"mca_btl_", "", CT_SPINS_ALWAYS},
    {"mca_pml_", "", CT_SPINS_ALWAYS},
    {"mca_mtl_", "", CT_SPINS_ALWAYS},
    {"mca_coll_", "", CT_SPINS_ALWAYS},
    {"libucp.", "", CT_SPINS_ALWAYS},
    {"libuct", "", CT_SPINS_ALWAYS},
    {"libfabric.", "", CT_SPINS_ALWAYS},
    {"libpsm", "", CT_SPINS_ALWAYS},
};

CtSpinRule ct_spin_rule(const char *module_path, const char *function_name)
{
    const char *slash = strrchr(module_path, '/');
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (g_str_has_prefix(slash ? slash + 1 : module_path, rules[i].module_prefix) &&
            g_str_has_prefix(function_name, rules[i].function_prefix))
            return rules[i].rule;
    return CT_SPINS_NEVER;
}

bool ct_code_pauses(CtArch arch, const uint8_t *code, size_t size)
{
    static const uint8_t x86_pause[] = {0xf3, 0x90};
    static const uint8_t arm_yield[] = {0x3f, 0x20, 0x03, 0xd5};
    const uint8_t *sought = arch == CT_ARCH_AARCH64 ? arm_yield : x86_pause;
    size_t length = arch == CT_ARCH_AARCH64 ? sizeof arm_yield : sizeof x86_pause;
    if (!code || !memmem(code, size, sought, length))
        return false;
    CtInstruction instruction;
    for (size_t at = 0; at < size && ct_instruction_decode(arch, code + at, size - at, at, &instruction);
         at += instruction.length)
        if (instruction.length == length && memcmp(code + at, sought, length) == 0)
            return true;
    return false;
}
