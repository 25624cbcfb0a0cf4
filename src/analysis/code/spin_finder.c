#include "analysis/code/spin_finder.h"

CtSpinFinder ct_spin_finder(CtResult *result)
{
    GData **derived = ct_result_derived_from_code(result);
    uint8_t *rules = g_datalist_get_data(derived, "spin rules");
    if (!rules)
        g_datalist_set_data_full(derived, "spin rules",
                                 rules = g_malloc0(ct_result_count(result, CT_FUNCTIONS) + 1), g_free);
    return (CtSpinFinder){result, rules, g_new0(bool, ct_result_count(result, CT_THREADS) + 1)};
}

void ct_spin_finder_clear(CtSpinFinder *finder)
{
    g_free(finder->was_spinning);
}

static CtSpinRule decide(CtResult *result, CtId id)
{
    const CtFunction *function = ct_result_function(result, id);
    const CtModule *module = ct_result_module(result, function->module);
    CtSpinRule rule = ct_spin_rule(module->path, function->name);
    if (rule == CT_SPINS_NEVER && module->kind == CT_MODULE_KERNEL)
        return CT_SPINS_IF_ITS_CALLER_DOES;
    if (rule != CT_SPINS_IF_IT_PAUSES)
        return rule;
    const CtBody *body = ct_result_body(result, id);
    return ct_code_pauses(module->arch, body->code, body->code_size) ? CT_SPINS_ALWAYS : CT_SPINS_NEVER;
}

CtSpinRule ct_spin_finder_rule(CtSpinFinder *finder, CtId function)
{
    if (!finder->rules[function])
        finder->rules[function] = decide(finder->result, function) + 1;
    return finder->rules[function] - 1;
}

static CtSpinRule rule_at(CtSpinFinder *finder, CtId location)
{
    return ct_spin_finder_rule(finder, ct_result_location(finder->result, location)->function);
}

bool ct_spin_finder_next_sample(CtSpinFinder *finder, const CtMeasurement *sample)
{
    CtSpinRule rule = rule_at(finder, sample->location);
    for (CtId id = sample->stack; id && rule == CT_SPINS_IF_ITS_CALLER_DOES;) {
        const CtFrame *frame = ct_result_frame(finder->result, id);
        rule = rule_at(finder, frame->location);
        id = frame->parent;
    }
    if (rule == CT_SPINS_IF_ITS_CALLER_DOES && sample->origin)
        rule = rule_at(finder, sample->origin);
    if (rule != CT_SPINS_IF_ITS_CALLER_DOES)
        finder->was_spinning[sample->thread] = rule == CT_SPINS_ALWAYS;
    return finder->was_spinning[sample->thread];
}
