/* A parsed formula: what the parser builds and the evaluator walks. */
#pragma once

#include "formula/formula.h"

typedef enum {
    CT_NODE_NUMBER,
    CT_NODE_INPUT,
    CT_NODE_NEGATE,
    CT_NODE_OR,
    CT_NODE_XOR,
    CT_NODE_AND,
    CT_NODE_LESS,
    CT_NODE_GREATER,
    CT_NODE_ADD,
    CT_NODE_SUBTRACT,
    CT_NODE_MULTIPLY,
    CT_NODE_DIVIDE,
    CT_NODE_REMAINDER,
    CT_NODE_MIN,
    CT_NODE_MAX,
    CT_NODE_CHOOSE, /* `left` if `condition` else `right` */
} CtNodeKind;

typedef struct {
    CtNodeKind kind;
    unsigned left, right, condition; /* earlier nodes; a negation has the same left and right */
    unsigned input;
    double number;
} CtNode;

struct CtFormula {
    char *text;
    GArray *nodes;  /* of CtNode: operands before their operator, and the whole formula last */
    GArray *inputs; /* of CtFormulaInput */
};
