#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/suggest.h"
#include "formula/token.h"
#include "formula/tree.h"

enum {
    LONGEST_FORMULA = 8192,
    DEEPEST_NESTING = 100,
    SHOWN_EACH_SIDE = 45, /* characters round the place of an error */
};

typedef struct {
    CtFormula *formula;
    const char *const *columns;
    CtToken token;
    unsigned depth;
    GError **error;
} Parser;

static const struct {
    char sign;
    int tightness;
    CtNodeKind kind;
} operators[] = {
    {'|', 1, CT_NODE_OR},        {'^', 2, CT_NODE_XOR},      {'&', 3, CT_NODE_AND},
    {'<', 4, CT_NODE_LESS},      {'>', 4, CT_NODE_GREATER},  {'+', 5, CT_NODE_ADD},
    {'-', 5, CT_NODE_SUBTRACT},  {'*', 6, CT_NODE_MULTIPLY}, {'/', 6, CT_NODE_DIVIDE},
    {'%', 6, CT_NODE_REMAINDER},
};

static const struct {
    const char *name;
    CtNodeKind kind;
    CtInputKind question; /* what it asks about a name, if the kind is CT_NODE_INPUT */
} functions[] = {
    {"min", CT_NODE_MIN},
    {"max", CT_NODE_MAX},
    {"d_ratio", CT_NODE_DIVIDE},
    {"source_count", CT_NODE_INPUT, CT_INPUT_SOURCE_COUNT},
    {"has_event", CT_NODE_INPUT, CT_INPUT_HAS_EVENT},
    {"strcmp_cpuid_str", CT_NODE_INPUT, CT_INPUT_IS_CPU},
};

static bool fail_at(const char *text, size_t offset, const char *problem, GError **error)
{
    size_t first = offset > SHOWN_EACH_SIDE ? offset - SHOWN_EACH_SIDE : 0;
    size_t length = strnlen(text + first, offset - first + SHOWN_EACH_SIDE);
    g_autofree char *before = g_utf8_make_valid(text + first, offset - first);
    g_autofree char *shown = g_strdelimit(g_utf8_make_valid(text + first, length), "\t\r\n", ' ');
    const char *lead = first ? "..." : "";
    return ct_fail(error, CT_ERROR_USAGE, "%s\n    %s%s%s\n    %*s^", problem, lead, shown,
                   text[first + length] ? "..." : "", (int)(strlen(lead) + g_utf8_strlen(before, -1)), "");
}

static bool fail(const Parser *parser, const char *problem)
{
    const char *text = parser->formula->text;
    return fail_at(text, parser->token.start - text, problem, parser->error);
}

static void advance(Parser *parser)
{
    ct_token_advance(&parser->token, parser->columns);
}

static bool is_at(const Parser *parser, const char *text)
{
    return (parser->token.kind == CT_TOKEN_SIGN || parser->token.kind == CT_TOKEN_WORD) &&
           g_str_equal(parser->token.text->str, text);
}

static bool accept(Parser *parser, const char *text)
{
    bool found = is_at(parser, text);
    if (found)
        advance(parser);
    return found;
}

static bool expect(Parser *parser, const char *text)
{
    if (accept(parser, text))
        return true;
    g_autofree char *problem = g_strdup_printf("the formula needs '%s' here:", text);
    return fail(parser, problem);
}

/* What was parsed last is the last node. */
static unsigned last_node(const Parser *parser)
{
    return parser->formula->nodes->len - 1;
}

static bool add_node(Parser *parser, CtNode node)
{
    g_array_append_val(parser->formula->nodes, node);
    return true;
}

static bool add_input(Parser *parser, CtInputKind kind, const char *name, const char *place)
{
    GArray *inputs = parser->formula->inputs;
    unsigned index = 0;
    for (; index < inputs->len; index++) {
        const CtFormulaInput *known = &g_array_index(inputs, CtFormulaInput, index);
        if (known->kind == kind && g_str_equal(known->name, name))
            break;
    }
    if (index == inputs->len) {
        CtFormulaInput input = {kind, g_strdup(name), place - parser->formula->text};
        g_array_append_val(inputs, input);
    }
    return add_node(parser, (CtNode){CT_NODE_INPUT, .input = index});
}

static bool take_input(Parser *parser, CtInputKind kind)
{
    add_input(parser, kind, parser->token.text->str, parser->token.start);
    advance(parser);
    return true;
}

static bool parse_choice(Parser *parser);

static bool parse_arguments(Parser *parser, CtNodeKind kind, CtInputKind question)
{
    if (kind == CT_NODE_INPUT) {
        if (parser->token.kind == CT_TOKEN_SIGN || parser->token.kind == CT_TOKEN_END)
            return fail(parser, "the formula needs a name here:");
        return take_input(parser, question) && expect(parser, ")");
    }
    if (!parse_choice(parser))
        return false;
    unsigned left = last_node(parser);
    return expect(parser, ",") && parse_choice(parser) && expect(parser, ")") &&
           add_node(parser, (CtNode){kind, left, last_node(parser)});
}

static bool parse_word(Parser *parser)
{
    g_autofree char *word = g_strdup(parser->token.text->str);
    const char *place = parser->token.start;
    advance(parser);
    if (!accept(parser, "("))
        return g_str_equal(word, "NaN") ? add_node(parser, (CtNode){CT_NODE_NUMBER, .number = NAN})
                                        : add_input(parser, CT_INPUT_NAME, word, place);
    CtSuggestion suggestion = {.typed = word};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (g_str_equal(word, functions[i].name))
            return parse_arguments(parser, functions[i].kind, functions[i].question);
        ct_suggestion_offer(&suggestion, functions[i].name);
    }
    g_autofree char *sentence = ct_suggestion_sentence(&suggestion);
    g_autofree char *problem =
        g_strdup_printf("there is no function '%s'.%s A formula may use min, max, d_ratio, "
                        "source_count, has_event and strcmp_cpuid_str:",
                        word, sentence);
    return fail_at(parser->formula->text, place - parser->formula->text, problem, parser->error);
}

static bool parse_primary(Parser *parser)
{
    CtTokenKind kind = parser->token.kind;
    if (accept(parser, "("))
        return parse_choice(parser) && expect(parser, ")");
    if (kind == CT_TOKEN_NUMBER) {
        add_node(parser, (CtNode){CT_NODE_NUMBER, .number = parser->token.number});
        advance(parser);
        return true;
    }
    if (kind == CT_TOKEN_LITERAL || kind == CT_TOKEN_NAME)
        return take_input(parser, kind == CT_TOKEN_NAME ? CT_INPUT_NAME : CT_INPUT_LITERAL);
    if (kind == CT_TOKEN_WORD && !is_at(parser, "if") && !is_at(parser, "else"))
        return parse_word(parser);
    if (is_at(parser, "'") || is_at(parser, "\""))
        return fail(parser, "this quote is never closed:");
    return fail(parser, "the formula needs a name, a number or '(' here:");
}

static bool parse_signed(Parser *parser)
{
    bool negative = false;
    while (accept(parser, "-"))
        negative = !negative;
    return parse_primary(parser) &&
           (!negative || add_node(parser, (CtNode){CT_NODE_NEGATE, last_node(parser), last_node(parser)}));
}

/* Operands joined by operators that bind tighter than `looser`. */
static bool parse_operators(Parser *parser, int looser)
{
    if (!parse_signed(parser))
        return false;
    while (parser->token.kind == CT_TOKEN_SIGN) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(operators) && operators[i].sign != *parser->token.start)
            i++;
        if (i == G_N_ELEMENTS(operators) || operators[i].tightness <= looser)
            break;
        unsigned left = last_node(parser);
        advance(parser);
        if (!parse_operators(parser, operators[i].tightness))
            return false;
        add_node(parser, (CtNode){operators[i].kind, left, last_node(parser)});
    }
    return true;
}

static bool parse_choice(Parser *parser)
{
    if (parser->depth++ > DEEPEST_NESTING)
        return fail(parser, "the formula is nested more than 100 deep. Split it into several metrics:");
    if (!parse_operators(parser, 0))
        return false;
    if (accept(parser, "if")) {
        CtNode node = {CT_NODE_CHOOSE, .left = last_node(parser)};
        if (!parse_operators(parser, 0))
            return false;
        node.condition = last_node(parser);
        if (!expect(parser, "else") || !parse_choice(parser))
            return false;
        node.right = last_node(parser);
        add_node(parser, node);
    }
    parser->depth--;
    return true;
}

static void input_clear(void *data)
{
    g_free(((CtFormulaInput *)data)->name);
}

CtFormula *ct_formula_parse(const char *text, const char *const *columns, GError **error)
{
    if (strlen(text) > LONGEST_FORMULA) {
        ct_fail(error, CT_ERROR_USAGE,
                "the formula is longer than 8,192 characters. Split it into several metrics.");
        return NULL;
    }
    g_autoptr(CtFormula) formula = g_new(CtFormula, 1);
    *formula = (CtFormula){g_strdup(text), g_array_new(FALSE, FALSE, sizeof(CtNode)),
                           g_array_new(FALSE, FALSE, sizeof(CtFormulaInput))};
    g_array_set_clear_func(formula->inputs, input_clear);
    g_autoptr(GString) token_text = g_string_new(NULL);
    Parser parser = {formula, columns, {.end = formula->text, .text = token_text}, .error = error};
    advance(&parser);
    if (!parse_choice(&parser))
        return NULL;
    if (parser.token.kind == CT_TOKEN_END)
        return g_steal_pointer(&formula);
    fail(&parser, is_at(&parser, ")")
                      ? "this ')' has no '(':"
                      : "the formula needs an operator (+ - * / % < > & ^ |) or its end here:");
    return NULL;
}

void ct_formula_free(CtFormula *formula)
{
    g_free(formula->text);
    g_array_unref(formula->nodes);
    g_array_unref(formula->inputs);
    g_free(formula);
}

unsigned ct_formula_input_count(const CtFormula *formula)
{
    return formula->inputs->len;
}

const CtFormulaInput *ct_formula_input(const CtFormula *formula, unsigned index)
{
    return &g_array_index(formula->inputs, CtFormulaInput, index);
}

bool ct_formula_refuse_input(const CtFormula *formula, unsigned index, const char *problem, GError **error)
{
    return fail_at(formula->text, ct_formula_input(formula, index)->offset, problem, error);
}
