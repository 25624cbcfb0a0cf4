/* An input is a formula after '=', and otherwise what follows -e. */
#include <math.h>

#include "events/resolve/spec_list.h"
#include "events/spec.h"
#include "formula/formula.h"
#include "support.h"

static void try_formula(const char *text, const char *const *columns)
{
    GError *error = NULL;
    g_autoptr(CtFormula) formula = ct_formula_parse(text, columns, &error);
    if (!fuzz_check(formula, &error))
        return;
    static const double awkward[] = {3, 0, -1e308, NAN, 0.5, 1e19};
    unsigned count = ct_formula_input_count(formula);
    g_autofree double *inputs = g_new(double, count);
    g_autofree bool *needed = g_new(bool, count);
    for (unsigned i = 0; i < count; i++)
        inputs[i] = awkward[i % G_N_ELEMENTS(awkward)];
    double value = ct_formula_evaluate(formula, inputs);
    g_assert(!isinf(value));

    ct_formula_find_needed(formula, inputs, needed);
    for (unsigned i = 0; i < count; i++)
        inputs[i] = needed[i] ? inputs[i] : NAN;
    g_assert(isnan(value) || ct_formula_evaluate(formula, inputs) == value);
    if (count > 0)
        fuzz_check(ct_formula_refuse_input(formula, count - 1, "unknown:", &error), &error);
}

static void try_events(const char *text)
{
    GError *error = NULL;
    g_autoptr(GPtrArray) specs = ct_event_specs_parse((const char *const[]){text, NULL}, &error);
    if (!fuzz_check(specs, &error))
        return;
    g_assert(specs->len > 0);
    for (guint i = 0; i < specs->len; i++) {
        const CtEventSpec *spec = specs->pdata[i];
        g_assert(*spec->name && spec->pmu && spec->encoding && spec->unit && isfinite(spec->scale));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    if (*text == '=') {
        try_formula(text + 1, NULL);
        try_formula(text + 1, (const char *const[]){"cycles", "cycles:u", "cpu/mem-loads/u", "a b", NULL});
    } else {
        try_events(text);
    }
    return 0;
}
