/* Metric formulas, in the language of the kernel's MetricExpr; docs/metrics.md describes it. A formula knows
 * nothing of events: it lists its inputs, and the caller gives each a value. NAN is a missing value. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct CtFormula CtFormula;

typedef enum {
    CT_INPUT_NAME,         /* a column, event or metric; "cpu@a\,b\=1@" is given as "cpu/a,b=1/" */
    CT_INPUT_LITERAL,      /* a fact about the machine, in lower case with its '#': "#smt_on" */
    CT_INPUT_SOURCE_COUNT, /* source_count(name): how many PMUs were summed for the event */
    CT_INPUT_HAS_EVENT,    /* has_event(name): 1 or 0 */
    CT_INPUT_IS_CPU,       /* strcmp_cpuid_str(name): 1 if the CPU has that id, or 0 */
} CtInputKind;

typedef struct {
    CtInputKind kind;
    char *name;
    size_t offset; /* of its first use in the text */
} CtFormulaInput;

/* `columns` ends with NULL, or is NULL. Where the text spells one of them it is taken as that name whatever
 * characters it holds, so "cpu/mem-loads/u/cycles" needs no quotes. Other names are accepted too. NULL, with
 * a message that points at the place, if the text is not a formula. */
CtFormula *ct_formula_parse(const char *text, const char *const *columns, GError **error);
void ct_formula_free(CtFormula *formula);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtFormula, ct_formula_free)

/* Each distinct input once, in the order of first use. */
unsigned ct_formula_input_count(const CtFormula *formula);
const CtFormulaInput *ct_formula_input(const CtFormula *formula, unsigned index);

/* Sets a usage error that gives `problem` and points at an input, and returns false. */
bool ct_formula_refuse_input(const CtFormula *formula, unsigned index, const char *problem, GError **error);

/* `inputs` has a value for each input. The result is finite or NAN: a division by zero is missing, and so is
 * whatever depends on a missing value. Any thread may call this. */
double ct_formula_evaluate(const CtFormula *formula, const double *inputs);

/* Sets `needed` for each input. One is not needed if it stands only in branches that the values which are
 * not missing rule out, such as the first of "a if #smt_on else b" where #smt_on is 0. */
void ct_formula_find_needed(const CtFormula *formula, const double *inputs, bool *needed);
