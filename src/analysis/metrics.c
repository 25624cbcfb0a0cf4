#include "analysis/metrics.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "formula/formula.h"

enum {
    /* With fewer, one input alone is uncertain by more than a quarter (1.96 over the square root). */
    ENOUGH_SAMPLES = 60,
};

typedef struct {
    guint column;
    CtFormula *formula;
    guint *inputs; /* a column for each */
} Metric;

struct CtMetrics {
    GArray *metrics;
};

typedef enum {
    FOR_SAMPLED_OR_COUNTED,
    FOR_EXACT_ROWS,
    FOR_EXACT_INSTRUCTIONS,
} Occasion;

/* Each appears wherever its inputs do. */
static const struct {
    const char *name;
    const char *unit;
    const char *formula;
    Occasion occasion;
} usual_metrics[] = {
    {"ipc", "instructions/cycle", "instructions / cycles"},
    {"cpi", "cycles/instruction", "cycles / instructions"},
    {"ipc:u", "instructions/cycle", "instructions:u / cycles:u"},
    {"cpi:u", "cycles/instruction", "cycles:u / instructions:u"},
    {"gflops", "GFLOP/s", "flops / cpu-clock", FOR_EXACT_ROWS},
    {"flops-per-byte", "FLOPs/byte", "flops / (load-bytes + store-bytes)", FOR_EXACT_ROWS},
    {"ns-per-execution", "ns", "cpu-clock / instructions", FOR_EXACT_INSTRUCTIONS},
};

static void clear_metric(void *data)
{
    Metric *metric = data;
    ct_formula_free(metric->formula);
    g_free(metric->inputs);
}

static bool bind_input(const CtTable *table, const CtFormula *formula, unsigned index, guint *column,
                       GError **error)
{
    const CtFormulaInput *input = ct_formula_input(formula, index);
    int found = input->kind == CT_INPUT_NAME ? ct_table_find_column(table, input->name) : -1;
    *column = found;
    if (found >= 0)
        return true;
    g_autofree char *suggestion = ct_table_suggest_column(table, input->name);
    g_autofree char *problem =
        g_strdup_printf("'%s' was not measured.%s%s", input->name, suggestion,
                        strchr(input->name, '-') ? " To subtract, put spaces round the '-'." : "");
    return ct_formula_refuse_input(formula, index, problem, error);
}

static bool add_metric(CtMetrics *metrics, CtTable *table, const char *name, const char *unit,
                       const char *text, GError **error)
{
    g_autofree const char **names = g_new0(const char *, table->columns->len + 1);
    for (guint i = 0; i < table->columns->len; i++)
        names[i] = ct_table_column(table, i)->name;
    g_autoptr(CtFormula) formula = ct_formula_parse(text, names, error);
    if (!formula)
        return false;

    g_autofree guint *inputs = g_new(guint, ct_formula_input_count(formula));
    CtColumn column = {name, unit, CT_METHOD_DERIVED, .coverage = 1, .formula = text};
    for (unsigned i = 0; i < ct_formula_input_count(formula); i++) {
        if (!bind_input(table, formula, i, &inputs[i], error))
            return false;
        column.coverage = MIN(column.coverage, ct_table_column(table, inputs[i])->coverage);
    }
    Metric metric = {ct_table_add_column(table, &column), g_steal_pointer(&formula),
                     g_steal_pointer(&inputs)};
    g_array_append_val(metrics->metrics, metric);
    return true;
}

static char *name_of(const char *definition)
{
    return g_strstrip(g_strndup(definition, strcspn(definition, "=")));
}

static bool user_defines(const CtQuery *query, const char *name)
{
    for (const char *const *definition = query->metrics; definition && *definition; definition++) {
        g_autofree char *defined = name_of(*definition);
        if (g_ascii_strcasecmp(defined, name) == 0)
            return true;
    }
    return false;
}

static void add_usual_metrics(CtMetrics *metrics, const CtQuery *query, CtTable *table)
{
    bool exact = table->columns->len > 0 && ct_table_column(table, 0)->method == CT_METHOD_EXACT;
    Occasion occasion = !exact                   ? FOR_SAMPLED_OR_COUNTED
                        : query->per_instruction ? FOR_EXACT_INSTRUCTIONS
                                                 : FOR_EXACT_ROWS;
    for (size_t i = 0; i < G_N_ELEMENTS(usual_metrics); i++) {
        const char *name = usual_metrics[i].name;
        if (usual_metrics[i].occasion == occasion && !user_defines(query, name) &&
            ct_table_find_column(table, name) < 0)
            add_metric(metrics, table, name, usual_metrics[i].unit, usual_metrics[i].formula, NULL);
    }
}

static bool add_user_metric(CtMetrics *metrics, CtTable *table, const char *definition, GError **error)
{
    const char *equals = strchr(definition, '=');
    g_autofree char *name = name_of(definition);
    if (!equals || !*name)
        return ct_fail(error, CT_ERROR_USAGE,
                       "--metric takes NAME=FORMULA, such as ipc=instructions/cycles, not '%s'", definition);
    if (ct_table_find_column(table, name) >= 0 || ct_table_find_heading(table, name) >= 0)
        return ct_fail(error, CT_ERROR_USAGE, "there is already a column '%s'. Give the metric another name.",
                       name);
    return add_metric(metrics, table, name, "", equals + 1, error);
}

CtMetrics *ct_metrics_new(const CtQuery *query, CtTable *table, GError **error)
{
    g_autoptr(CtMetrics) metrics = g_new(CtMetrics, 1);
    metrics->metrics = g_array_new(FALSE, FALSE, sizeof(Metric));
    g_array_set_clear_func(metrics->metrics, clear_metric);
    add_usual_metrics(metrics, query, table);
    for (const char *const *definition = query->metrics; definition && *definition; definition++)
        if (!add_user_metric(metrics, table, *definition, error))
            return NULL;
    return g_steal_pointer(&metrics);
}

void ct_metrics_free(CtMetrics *metrics)
{
    g_array_unref(metrics->metrics);
    g_free(metrics);
}

static void evaluate_row(const Metric *metric, const CtTable *table, CtCell *cells, double *values)
{
    CtCell *cell = &cells[metric->column];
    unsigned count = ct_formula_input_count(metric->formula);
    for (unsigned i = 0; i < count; i++)
        values[i] = cells[metric->inputs[i]].self;
    cell->self = ct_formula_evaluate(metric->formula, values);
    for (unsigned i = 0; i < count; i++) {
        const CtCell *input = &cells[metric->inputs[i]];
        bool sampled = ct_table_column(table, metric->inputs[i])->method == CT_METHOD_SAMPLED;
        cell->few_samples |= input->few_samples || (sampled && input->samples < ENOUGH_SAMPLES);
        values[i] = input->value;
    }
    cell->value = ct_formula_evaluate(metric->formula, values);
    cell->few_samples &= !isnan(cell->value);
}

void ct_metrics_evaluate(const CtMetrics *metrics, CtTable *table)
{
    for (guint m = 0; m < metrics->metrics->len; m++) {
        const Metric *metric = &g_array_index(metrics->metrics, Metric, m);
        CtColumn *column = ct_table_column(table, metric->column);
        g_autofree double *values = g_new(double, ct_formula_input_count(metric->formula));
        for (unsigned i = 0; i < ct_formula_input_count(metric->formula); i++) {
            values[i] = ct_table_column(table, metric->inputs[i])->total;
            column->samples += ct_table_column(table, metric->inputs[i])->samples;
        }
        column->total = ct_formula_evaluate(metric->formula, values);
        for (guint i = 0; i < table->rows->len; i++)
            evaluate_row(metric, table, ((CtRow *)table->rows->pdata[i])->cells, values);
    }
}
