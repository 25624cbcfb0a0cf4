#include <math.h>
#include <string.h>

#include "formula/formula.h"
#include "unit.h"

/* a is 6, b is 3, zero is 0, and everything else is missing. */
static double evaluate(const char *text)
{
    g_autoptr(CtFormula) formula = ct_formula_parse(text, NULL, NULL);
    assert_non_null(formula);
    double inputs[8];
    for (unsigned i = 0; i < ct_formula_input_count(formula); i++) {
        const char *name = ct_formula_input(formula, i)->name;
        inputs[i] = g_str_equal(name, "a")      ? 6
                    : g_str_equal(name, "b")    ? 3
                    : g_str_equal(name, "zero") ? 0
                                                : NAN;
    }
    return ct_formula_evaluate(formula, inputs);
}

UNIT_TEST(operators_bind_as_in_the_kernel)
{
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"a/b", 2},
        {"a/b/2", 1},
        {"a/b/b*3", 2},
        {"a/b/(2)", 1},
        {"a/b/-2", -1},
        {"a - b - 1", 2},
        {"1-b", -2},
        {"(a)-b", 3},
        {"a + b * 2", 12},
        {"-a * --b", -18},
        {"7.9 % 3.5", 1},
        {"1e3 + .5 + 5e-1", 1001},
        {"a > b + 4", 0},
        {"a > 1 & b < 4", 1},
        {"1 | 0 & 0", 1},
        {"1 ^ 1 & 0", 1},
        {"1 | 1 ^ 1", 1},
        {"2 & 4", 1},
        {"1 + 1 if zero else 2 if a else 3", 2},
        {"min(a, b) + max(a, b * 3)", 12},
        {"d_ratio(a, b)", 2},
        {"a if b else gone", 6},
        {"gone | a", 1},
        {"gone & zero", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        if (evaluate(cases[i].text) != cases[i].value)
            fail_msg("%s gave %g", cases[i].text, evaluate(cases[i].text));
}

UNIT_TEST(what_cannot_be_known_is_missing)
{
    static const char *const texts[] = {
        "a / zero",         "zero / zero",  "a % 0.5",      "d_ratio(a, zero)",
        "gone * zero",      "max(gone, 0)", "min(1, gone)", "gone > 1",
        "a if gone else b", "gone | zero",  "gone & a",     "1 / (a / zero)",
        "1e308 * 10",       "NaN",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (!isnan(evaluate(texts[i])))
            fail_msg("%s gave %g", texts[i], evaluate(texts[i]));
}

UNIT_TEST(any_column_can_be_named)
{
    static const char *const columns[] = {"cpu/mem-loads/u", "Instructions Retired", "cycles", "mem:0x10/8:w",
                                          NULL};
    static const char *const cases[][2] = {
        {"branch-misses/branches - a.b", "branch-misses|branches|a.b|"},
        {"cycles:u/sched:sched_switch*cycles:u", "cycles:u|sched:sched_switch|"},
        {"cycles/msr/tsc/", "cycles|msr/tsc/|"},
        {"msr/tsc//cycles", "msr/tsc/|cycles|"},
        {"msr/tsc/ - msr/smi/ if x else y", "msr/tsc/|msr/smi/|x|y|"},
        {"cpu/event=0x3c,inv/u/cycles", "cpu/event=0x3c,inv/u|cycles|"},
        {"cpu/mem-loads/u/Instructions Retired", "cpu/mem-loads/u|Instructions Retired|"},
        {"mem:0x10/8:w/cycles-t", "mem:0x10/8:w|cycles-t|"},
        {"IDQ.DSB_UOPS/IDQ.DSB_UOPS:cmask=1", "IDQ.DSB_UOPS|IDQ.DSB_UOPS:cmask=1|"},
        {"cpu@A.B\\,cmask\\=1@R / topdown\\-fe\\-bound", "cpu/A.B,cmask=1/R|topdown-fe-bound|"},
        {"'if' + \"a + b\" + 4K_ALIAS * #SMT_on", "if|a + b|4K_ALIAS|#smt_on|"},
        {"source_count(x) + x + strcmp_cpuid_str(0x410fd493)", "x|x|0x410fd493|"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(CtFormula) formula = ct_formula_parse(cases[i][0], columns, NULL);
        assert_non_null(formula);
        g_autoptr(GString) names = g_string_new(NULL);
        for (unsigned input = 0; input < ct_formula_input_count(formula); input++)
            g_string_append_printf(names, "%s|", ct_formula_input(formula, input)->name);
        assert_string_equal(names->str, cases[i][1]);
    }
}

UNIT_TEST(a_branch_that_is_ruled_out_is_not_needed)
{
    g_autoptr(CtFormula) formula = ct_formula_parse("a / 2 if #smt_on else b", NULL, NULL);
    bool needed[3];
    ct_formula_find_needed(formula, (double[]){NAN, 0, NAN}, needed);
    assert_true(!needed[0] && needed[1] && needed[2]);
    ct_formula_find_needed(formula, (double[]){NAN, NAN, NAN}, needed);
    assert_true(needed[0] && needed[1] && needed[2]);
}

static void assert_refused(const char *text, const char *part)
{
    g_autoptr(GError) error = NULL;
    assert_null(ct_formula_parse(text, NULL, &error));
    if (!strstr(error->message, part))
        fail_msg("%s", error->message);
}

UNIT_TEST(errors_point_at_the_place)
{
    assert_refused("a + * b", "\n    a + * b\n        ^");
    assert_refused("(a + b", "needs ')' here:\n    (a + b\n          ^");
    assert_refused("a b", "needs an operator");
    assert_refused("a)", "has no '('");
    assert_refused("", "needs a name");
    assert_refused("a if b", "needs 'else'");
    assert_refused("'a", "never closed");
    assert_refused("1 + mxa(a, b)", "Did you mean 'max'?");
    assert_refused("has_event()", "needs a name");
}

UNIT_TEST(size_and_nesting_are_limited)
{
    g_autofree char *open = g_strnfill(100, '(');
    g_autofree char *close = g_strnfill(100, ')');
    g_autofree char *deepest = g_strconcat(open, "a", close, NULL);
    g_autofree char *deeper = g_strconcat("(", deepest, ")", NULL);
    g_autofree char *endless = g_strnfill(8193, '1');
    assert_true(evaluate(deepest) == 6);
    assert_refused(deeper, "more than 100 deep");
    assert_refused(endless, "longer than 8,192");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_the_kernel),
        cmocka_unit_test(what_cannot_be_known_is_missing),
        cmocka_unit_test(any_column_can_be_named),
        cmocka_unit_test(a_branch_that_is_ruled_out_is_not_needed),
        cmocka_unit_test(errors_point_at_the_place),
        cmocka_unit_test(size_and_nesting_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
