#include <math.h>

#include "formula/tree.h"

static bool is_true(double value)
{
    return !isnan(value) && value != 0;
}

static double combine(CtNodeKind kind, double left, double right)
{
    /* One side can settle these without the other. */
    if (kind == CT_NODE_OR && (is_true(left) || is_true(right)))
        return 1;
    if (kind == CT_NODE_AND && (left == 0 || right == 0))
        return 0;
    if (isnan(left) || isnan(right))
        return NAN;
    switch (kind) {
    case CT_NODE_NEGATE:
        return 0 - left;
    case CT_NODE_OR:
    case CT_NODE_AND:
        return is_true(left);
    case CT_NODE_XOR:
        return is_true(left) != is_true(right);
    case CT_NODE_LESS:
        return left < right;
    case CT_NODE_GREATER:
        return left > right;
    case CT_NODE_ADD:
        return left + right;
    case CT_NODE_SUBTRACT:
        return left - right;
    case CT_NODE_MULTIPLY:
        return left * right;
    case CT_NODE_DIVIDE:
        return left / right;
    case CT_NODE_REMAINDER:
        return fmod(trunc(left), trunc(right));
    case CT_NODE_MIN:
        return MIN(left, right);
    case CT_NODE_MAX:
        return MAX(left, right);
    default:
        g_assert_not_reached();
    }
}

static double value_of(const CtNode *node, const double *inputs, const double *values)
{
    if (node->kind == CT_NODE_NUMBER)
        return node->number;
    if (node->kind == CT_NODE_INPUT)
        return inputs[node->input];
    if (node->kind != CT_NODE_CHOOSE)
        return combine(node->kind, values[node->left], values[node->right]);
    double condition = values[node->condition];
    return isnan(condition) ? NAN : values[is_true(condition) ? node->left : node->right];
}

static void evaluate_nodes(const CtFormula *formula, const double *inputs, double *values)
{
    for (unsigned i = 0; i < formula->nodes->len; i++) {
        double value = value_of(&g_array_index(formula->nodes, CtNode, i), inputs, values);
        values[i] = isfinite(value) ? value : NAN;
    }
}

double ct_formula_evaluate(const CtFormula *formula, const double *inputs)
{
    /* The limit on a formula's length bounds this. */
    double *values = g_newa(double, formula->nodes->len);
    evaluate_nodes(formula, inputs, values);
    return values[formula->nodes->len - 1];
}

void ct_formula_find_needed(const CtFormula *formula, const double *inputs, bool *needed)
{
    unsigned count = formula->nodes->len;
    g_autofree double *values = g_new(double, count);
    g_autofree bool *reached = g_new0(bool, count);
    evaluate_nodes(formula, inputs, values);
    for (unsigned i = 0; i < formula->inputs->len; i++)
        needed[i] = false;
    reached[count - 1] = true;
    for (unsigned i = count; i-- > 0;) {
        const CtNode *node = &g_array_index(formula->nodes, CtNode, i);
        if (!reached[i] || node->kind == CT_NODE_NUMBER)
            continue;
        if (node->kind == CT_NODE_INPUT) {
            needed[node->input] = true;
        } else if (node->kind == CT_NODE_CHOOSE) {
            reached[node->condition] = true;
            reached[node->left] = values[node->condition] != 0;
            reached[node->right] = !is_true(values[node->condition]);
        } else {
            reached[node->left] = reached[node->right] = true;
        }
    }
}
