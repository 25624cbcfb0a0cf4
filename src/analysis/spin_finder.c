#include "analysis/spin_finder.h"

#include "phases/spin.h"

enum {
    UNDECIDED,
    WORKS,
    SPINS,
};

CtSpinFinder ct_spin_finder(CtResult *result)
{
    return (CtSpinFinder){result, g_malloc0(ct_result_count(result, CT_FUNCTIONS) + 1)};
}

void ct_spin_finder_clear(CtSpinFinder *finder)
{
    g_free(finder->verdicts);
}

static bool decide(CtResult *result, CtId id)
{
    const CtFunction *function = ct_result_function(result, id);
    const CtModule *module = ct_result_module(result, function->module);
    CtSpinRule rule = ct_spin_rule(module->path, function->name);
    if (rule != CT_SPINS_IF_IT_PAUSES)
        return rule == CT_SPINS_ALWAYS;
    const CtBody *body = ct_result_body(result, id);
    return ct_code_pauses(module->arch, body->code, body->code_size);
}

bool ct_spin_finder_spins(CtSpinFinder *finder, CtId function)
{
    if (finder->verdicts[function] == UNDECIDED)
        finder->verdicts[function] = decide(finder->result, function) ? SPINS : WORKS;
    return finder->verdicts[function] == SPINS;
}
