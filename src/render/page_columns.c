/* What the page knows of each column: how it was obtained, what it means, and a metric's formula. */
#include "render/page.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "events/catalogue/advice.h"
#include "events/catalogue/catalogue.h"
#include "events/catalogue/metric.h"
#include "formula/tree.h"

static const char *const step_names[] = {
    [CT_NODE_NUMBER] = "number", [CT_NODE_INPUT] = "input", [CT_NODE_NEGATE] = "negate",
    [CT_NODE_OR] = "or",         [CT_NODE_XOR] = "xor",     [CT_NODE_AND] = "and",
    [CT_NODE_LESS] = "<",        [CT_NODE_GREATER] = ">",   [CT_NODE_ADD] = "+",
    [CT_NODE_SUBTRACT] = "-",    [CT_NODE_MULTIPLY] = "*",  [CT_NODE_DIVIDE] = "/",
    [CT_NODE_REMAINDER] = "%",   [CT_NODE_MIN] = "min",     [CT_NODE_MAX] = "max",
    [CT_NODE_CHOOSE] = "choose",
};

static void write_paragraph(CtDocument *document, const char *heading, const char *text)
{
    if (!*text)
        return;
    g_autofree char *line = g_strdelimit(g_strdup(text), "\r\n\t", ' ');
    ct_document_open(document, NULL, '[');
    ct_document_text(document, NULL, heading);
    ct_document_text(document, NULL, line);
    ct_document_close(document, ']');
}

/* By the whole name or, failing that, without its modifiers and terms: "cycles:u", "page-faults/period=9/".
 */
static GPtrArray *find_entries(CtCatalogue *catalogue, const CtModel *model, const char *name)
{
    g_autofree char *shorter = g_strdup(name);
    for (;;) {
        g_autoptr(GPtrArray) entries = ct_catalogue_find(catalogue, model, shorter);
        char *cut = strchr(shorter, '/') ?: strrchr(shorter, ':');
        if (entries->len > 0 || !cut)
            return g_steal_pointer(&entries);
        *cut = '\0';
    }
}

static void write_meaning(CtDocument *document, const CtColumn *column, CtCatalogue *catalogue,
                          const char *cpu_id)
{
    if (column->method == CT_METHOD_EXACT)
        write_paragraph(document, "", ct_exact_meaning(column->name) ?: "");
    if (column->geometry)
        write_paragraph(document, "Simulated caches", column->geometry);
    if (column->method == CT_METHOD_EXACT || column->metric || !catalogue)
        return;
    g_autoptr(GPtrArray) entries =
        find_entries(catalogue, ct_catalogue_model_of_id(catalogue, cpu_id), column->name);
    if (entries->len == 0)
        return;
    const CtEntry *entry = entries->pdata[0];
    write_paragraph(document, "", entry->description);
    g_auto(GStrv) advice = ct_advice_for(entry);
    for (int i = 0; advice && i < CT_ADVICE_PARTS; i++)
        write_paragraph(document, ct_advice_parts[i].heading, advice[i]);
}

static const char **names_before(const CtTable *table, guint index)
{
    const char **names = g_new0(const char *, index + 1);
    for (guint i = 0; i < index; i++)
        names[i] = ct_table_column(table, i)->name;
    return names;
}

static CtFormula *parse_formula(const CtTable *table, guint index)
{
    g_autofree const char **names = names_before(table, index);
    return ct_formula_parse(ct_table_column(table, index)->metric->formula, names, NULL);
}

/* For an input of the formula of the column at `index`. -1 if it is no column. */
static int column_of(const CtTable *table, guint index, const CtFormulaInput *input)
{
    g_autofree const char **names = names_before(table, index);
    return input->kind == CT_INPUT_NAME ? ct_metric_find_column(names, input->name) : -1;
}

static bool is_over_columns(const CtTable *table, guint index)
{
    g_autoptr(CtFormula) formula = parse_formula(table, index);
    for (unsigned i = 0; formula && i < ct_formula_input_count(formula); i++) {
        int column = column_of(table, index, ct_formula_input(formula, i));
        if (column < 0 || ct_table_column(table, column)->is_level)
            return false;
    }
    return formula != NULL;
}

bool ct_page_check_metrics(const CtQuery *query, const CtTable *table, GError **error)
{
    const char *refused = NULL;
    for (const char *const *metric = query->metrics; metric && *metric; metric++)
        refused = strchr(*metric, '=') ? refused : *metric;
    for (guint i = 0; i < table->columns->len; i++)
        if (ct_table_column(table, i)->metric && !is_over_columns(table, i))
            refused = ct_table_column(table, i)->name;
    return !refused ||
           ct_fail(error, CT_ERROR_USAGE,
                   "the page cannot work out %s: it takes only NAME=FORMULA, over events that add up. "
                   "'clocktick report --metric' shows it.",
                   refused);
}

static void write_steps(CtDocument *document, const CtTable *table, guint index)
{
    g_autoptr(CtFormula) formula = parse_formula(table, index);
    ct_document_open(document, "steps", '[');
    for (guint i = 0; i < formula->nodes->len; i++) {
        const CtNode *node = &g_array_index(formula->nodes, CtNode, i);
        ct_document_open(document, NULL, '{');
        ct_document_text(document, "kind", step_names[node->kind]);
        ct_document_number(document, "left", node->left);
        ct_document_number(document, "right", node->right);
        ct_document_number(document, "condition", node->condition);
        ct_document_number(document, "number", node->number);
        if (node->kind == CT_NODE_INPUT)
            ct_document_number(document, "column",
                               column_of(table, index, ct_formula_input(formula, node->input)));
        ct_document_close(document, '}');
    }
    ct_document_close(document, ']');
}

/* Which of an instruction's amounts adds to the column, or -1. */
static int amount_of(const CtColumn *column)
{
    for (int id = 0; column->kind == CT_EVENT_BLOCKS && id < CT_EXACT_COLUMN_COUNT; id++)
        if (g_ascii_strcasecmp(ct_exact_columns[id].name, column->name) == 0)
            return id;
    return -1;
}

static void write_column(CtDocument *document, const CtColumn *column)
{
    static const char *const skids[] = {
        [CT_SKID_NONE] = "none", [CT_SKID_NEXT] = "next", [CT_SKID_WINDOW] = "window"};
    CtColumnSampling sampling = column->sampling ? *column->sampling : (CtColumnSampling){0};
    ct_document_text(document, "name", column->name);
    ct_document_text(document, "unit", column->unit);
    ct_document_text(document, "method", ct_method_name(column->method));
    ct_document_number(document, "coverage", column->coverage);
    ct_document_flag(document, "measured",
                     (!isnan(column->total) || sampling.is_total_withheld) && !column->is_level);
    ct_document_flag(document, "hasCode", !ct_method_is_count(column->method));
    ct_document_flag(document, "minor", column->not_in_text || column->is_level);
    ct_document_number(document, "amount", amount_of(column));
    ct_document_number(document, "period", sampling.period);
    ct_document_number(document, "frequency", sampling.frequency);
    ct_document_flag(document, "underTranslator", sampling.under_translator);
    ct_document_text(document, "skid", skids[sampling.skid]);
    ct_document_number(document, "precise",
                       sampling.skid == CT_SKID_NONE ? 1
                                                     : sampling.precise_samples / MAX(column->samples, 1));
}

void ct_page_write_columns(CtDocument *document, const CtTable *table, const char *cpu_id)
{
    /* A damaged catalogue costs only the explanations. */
    g_autoptr(CtCatalogue) catalogue = ct_catalogue_open(NULL);
    ct_document_open(document, "columns", '[');
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        ct_document_open(document, NULL, '{');
        write_column(document, column);
        ct_document_open(document, "about", '[');
        write_meaning(document, column, catalogue, cpu_id);
        ct_document_close(document, ']');
        if (column->metric) {
            ct_document_text(document, "formula", column->metric->formula);
            write_steps(document, table, i);
        }
        ct_document_close(document, '}');
    }
    ct_document_close(document, ']');
}
