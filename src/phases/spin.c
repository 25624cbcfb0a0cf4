#include "phases/spin.h"

#include <string.h>

#include "base/data.h"

typedef struct {
    const char *group;
    CtSpinRule rule;
    GRegex *modules;
    GRegex *functions;
} Rule;

static void *load_rules(void *data G_GNUC_UNUSED)
{
    static Rule rules[] = {
        {"spins", CT_SPINS_ALWAYS},
        {"spins if it pauses", CT_SPINS_IF_IT_PAUSES},
        {"spins if its caller does", CT_SPINS_IF_ITS_CALLER_DOES},
        {0},
    };
    g_autoptr(GKeyFile) file = ct_data_load(ct_data_waiting);
    for (Rule *rule = rules; rule->group; rule++) {
        rule->modules = ct_data_regex(file, rule->group, "modules");
        rule->functions = ct_data_regex(file, rule->group, "functions");
    }
    return rules;
}

CtSpinRule ct_spin_rule(const char *module_path, const char *function_name)
{
    static GOnce once = G_ONCE_INIT;
    const char *slash = strrchr(module_path, '/');
    for (const Rule *rule = g_once(&once, load_rules, NULL); rule->group; rule++)
        if (g_regex_match(rule->modules, slash ? slash + 1 : module_path, 0, NULL) ||
            g_regex_match(rule->functions, function_name, 0, NULL))
            return rule->rule;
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
