#include "analysis/columns/metrics.h"

#include <math.h>
#include <string.h>

#include "analysis/columns/durations.h"
#include "analysis/runs/machine.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/number.h"
#include "base/text.h"
#include "events/catalogue/metric.h"

enum {
    /* With fewer, one input alone is uncertain by more than a quarter (1.96 over the square root). */
    ENOUGH_SAMPLES = 60,
    LISTED_COLUMNS = 6,
};

/* Rounding may carry a share this far past its limits. */
static const double slack = 1e-6;

typedef struct {
    guint column;
    CtMetric *formula;
    double seconds; /* its duration_time, except in a timeline's rows */
    bool is_usual;
    bool is_described; /* an analysis's */
} Metric;

struct CtMetrics {
    GArray *metrics;
    CtDurations *durations; /* NULL if no formula can need them */
    GArray *sources;        /* of unsigned: for each event's column, the PMUs that it sums */
    char *cpu;
    char *literals;
};

typedef enum {
    FOR_SAMPLED_OR_COUNTED,
    FOR_EXACT_PHASES, /* whose seconds stand beside them; it comes before the same name for other rows */
    FOR_EXACT_ROWS,
    FOR_EXACT_COUNTS_ALONE,
    FOR_EXACT_INSTRUCTIONS,
} MetricScope;

/* Each appears wherever its inputs do. */
static const struct {
    const char *name;
    const char *unit;
    const char *formula;
    MetricScope scope;
} usual_metrics[] = {
    {"ipc", "instructions/cycle", "instructions / cycles"},
    {"cpi", "cycles/instruction", "cycles / instructions"},
    {"ipc:u", "instructions/cycle", "instructions:u / cycles:u"},
    {"cpi:u", "cycles/instruction", "cycles:u / instructions:u"},
    {"gflops", "GFLOP/s", "flops / duration_time / 1e9", FOR_EXACT_PHASES},
    {"gflops", "GFLOP/s", "flops / cpu-clock", FOR_EXACT_ROWS},
    {"flops-per-byte", "FLOPs/byte", "flops / (load-bytes + store-bytes)", FOR_EXACT_COUNTS_ALONE},
    {"trip-count", "iterations/entry", "iterations / entries", FOR_EXACT_COUNTS_ALONE},
    {"ns-per-execution", "ns", "cpu-clock / instructions", FOR_EXACT_INSTRUCTIONS},
};

static void clear_metric(void *data)
{
    ct_metric_free(((Metric *)data)->formula);
}

static void note_missing(const CtMetric *formula, const char *name, CtTable *table)
{
    g_autoptr(GString) list = g_string_new(NULL);
    bool lacks_event = false;
    for (guint i = 0; i < formula->missing->len; i++) {
        const char *input = formula->missing->pdata[i];
        g_string_append_printf(list, "%s%s", i ? ", " : "", input);
        lacks_event |= *input != '#';
    }
    if (list->len > 0)
        ct_notes_add(table->notes, "%s needs what this result lacks: %s.%s", name, list->str,
                     lacks_event ? " Give a vendor's metric to -e to measure its events." : "");
}

/* The caller frees the list, but not the names. */
static const char **column_names(const CtTable *table)
{
    const char **names = g_new0(const char *, table->columns->len + 1);
    for (guint i = 0; i < table->columns->len; i++)
        names[i] = ct_table_column(table, i)->name;
    return names;
}

CtMetric *ct_metrics_compile(const CtMetrics *metrics, const CtTable *table, const char *text)
{
    g_autofree const char **names = column_names(table);
    CtMetricScope scope = {names, metrics->sources->len, (const unsigned *)metrics->sources->data, NULL,
                           metrics->literals};
    return ct_metric_from_formula("", text, &scope, NULL);
}

/* Without `text`, the name is the catalogue's. With a `unit`, the formula is clocktick's own. */
static bool add_metric(CtMetrics *metrics, CtTable *table, const char *name, const char *unit,
                       const char *text, GError **error)
{
    g_autofree const char **names = column_names(table);
    CtMetricScope scope = {names, metrics->sources->len, (const unsigned *)metrics->sources->data,
                           unit ? NULL : metrics->cpu, metrics->literals};
    CtMetric *formula =
        text ? ct_metric_from_formula(name, text, &scope, error) : ct_metric_from_name(name, &scope, error);
    if (!formula)
        return false;

    CtColumn column = {name, unit ?: formula->unit, CT_METHOD_DERIVED, .coverage = 1,
                       .metric = &(CtColumnMetric){formula->formula}};
    for (guint i = 0; i < formula->columns->len; i++) {
        const CtColumn *input = ct_table_column(table, g_array_index(formula->columns, guint, i));
        column.coverage = MIN(column.coverage, input->coverage);
        column.method = input->part_of ? CT_METHOD_ESTIMATED : column.method;
    }
    Metric metric = {ct_table_add_column(table, &column), formula, ct_metrics_seconds(metrics, formula),
                     .is_usual = unit != NULL};
    g_array_append_val(metrics->metrics, metric);
    if (!unit || !strstr(text, "#ceiling_")) /* an assessment says how to get those */
        note_missing(formula, name, table);
    return true;
}

bool ct_metrics_add_described(CtMetrics *metrics, CtTable *table, const CtColumn *column, GError **error)
{
    if (ct_table_find_column(table, column->name) >= 0 || ct_table_find_heading(table, column->name) >= 0)
        return ct_fail(error, CT_ERROR_USAGE, "there is already a column or key '%s'.", column->name);
    if (!add_metric(metrics, table, column->name, column->unit, column->metric->formula, error))
        return false;
    Metric *added = &g_array_index(metrics->metrics, Metric, metrics->metrics->len - 1);
    bool is_share = g_str_equal(column->unit, "%");
    added->is_described = true;
    added->formula->least = is_share ? -CT_SHARE_TOLERANCE : -INFINITY;
    added->formula->most = is_share ? 100 + CT_SHARE_TOLERANCE : INFINITY;
    ct_table_column(table, added->column)->metric->description =
        ct_table_text(table, column->metric->description).text;
    return true;
}

static char *name_of(const char *definition)
{
    return g_strstrip(g_strndup(definition, strcspn(definition, "=")));
}

bool ct_query_defines_metric(const CtQuery *query, const char *name)
{
    for (const char *const *definition = query->metrics; definition && *definition; definition++) {
        g_autofree char *defined = name_of(*definition);
        if (g_ascii_strcasecmp(defined, name) == 0)
            return true;
    }
    return false;
}

/* Among results of which only some are exact, a quotient could take its two sides from different programs. */
static bool suits(MetricScope scope, const CtQuery *query, guint exact_results, guint results)
{
    bool rows_keep_apart = g_strcmp0(query->by, "result") == 0;
    bool is_exact = rows_keep_apart ? exact_results > 0 : exact_results == results;
    switch (scope) {
    case FOR_SAMPLED_OR_COUNTED:
        return rows_keep_apart ? exact_results < results : exact_results == 0;
    case FOR_EXACT_PHASES:
        return is_exact && query->phase_table;
    case FOR_EXACT_ROWS:
        return is_exact && !query->per_instruction;
    case FOR_EXACT_COUNTS_ALONE:
        return exact_results > 0 && !query->per_instruction;
    default:
        return is_exact && query->per_instruction;
    }
}

static void add_usual_metrics(CtMetrics *metrics, const CtQuery *query, guint results, CtTable *table)
{
    for (size_t i = 0; i < G_N_ELEMENTS(usual_metrics); i++) {
        const char *name = usual_metrics[i].name;
        if (suits(usual_metrics[i].scope, query, table->exact_results, results) &&
            !ct_query_defines_metric(query, name) && ct_table_find_column(table, name) < 0)
            add_metric(metrics, table, name, usual_metrics[i].unit, usual_metrics[i].formula, NULL);
    }
}

static bool add_user_metric(CtMetrics *metrics, CtTable *table, const char *definition, GError **error)
{
    const char *equals = strchr(definition, '=');
    g_autofree char *name = name_of(definition);
    if (!*name)
        return ct_fail(error, CT_ERROR_USAGE,
                       "--metric takes NAME=FORMULA, such as ipc=instructions/cycles, not '%s'", definition);
    if (ct_table_find_column(table, name) >= 0 || ct_table_find_heading(table, name) >= 0)
        return ct_fail(error, CT_ERROR_USAGE, "there is already a column '%s'. Give the metric another name.",
                       name);
    return add_metric(metrics, table, name, NULL, equals ? equals + 1 : NULL, error);
}

static bool check_model(const char *name, GError **error)
{
    g_autoptr(CtCatalogue) catalogue = ct_catalogue_open(error);
    return catalogue && ct_catalogue_model(catalogue, name, error);
}

/* The machine is the first result's. */
static bool describe_machine(CtMetrics *metrics, const CtQuery *query, CtResults *results,
                             const CtTable *table, GError **error)
{
    const CtResult *result = ct_results_get(results, 0, error);
    if (!result || (query->cpu && !check_model(query->cpu, error)))
        return false;
    const CtRun *run = ct_result_first_run(result);
    metrics->cpu = g_strdup(query->cpu ?: *run->cpu_id ? run->cpu_id : "an unknown CPU");
    bool has_formulas = query->analysis || (query->metrics && *query->metrics);
    CtCeilings ceilings =
        has_formulas ? ct_run_ceilings(ct_simulated_machine(results).run ?: run, NULL) : (CtCeilings){0};
    g_autofree char *terms = ceilings.threads ? ct_ceilings_to_literals(&ceilings) : NULL;
    metrics->literals = terms ? g_strconcat(terms, ",", run->literals, NULL) : g_strdup(run->literals);
    for (guint i = 0; i < table->columns->len; i++) {
        unsigned sources = 0;
        for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
            const CtEvent *event = ct_result_event(result, id);
            sources += event->run == 1 && g_str_equal(event->name, ct_table_column(table, i)->name);
        }
        sources = MAX(sources, 1);
        g_array_append_val(metrics->sources, sources);
    }
    bool needs_durations = query->analysis || query->phase_table || (query->metrics && *query->metrics);
    if (!needs_durations)
        return true;
    metrics->durations = ct_durations_new(query, results, table, error);
    return metrics->durations != NULL;
}

CtMetrics *ct_metrics_new(const CtQuery *query, CtResults *results, CtTable *table, GError **error)
{
    g_autoptr(CtMetrics) metrics = g_new0(CtMetrics, 1);
    metrics->metrics = g_array_new(FALSE, FALSE, sizeof(Metric));
    metrics->sources = g_array_new(FALSE, FALSE, sizeof(unsigned));
    g_array_set_clear_func(metrics->metrics, clear_metric);
    if (!describe_machine(metrics, query, results, table, error))
        return NULL;
    add_usual_metrics(metrics, query, ct_results_count(results), table);
    return g_steal_pointer(&metrics);
}

bool ct_metrics_add_asked(CtMetrics *metrics, const CtQuery *query, CtTable *table, GError **error)
{
    for (const char *const *definition = query->metrics; definition && *definition; definition++)
        if (!add_user_metric(metrics, table, *definition, error))
            return false;
    return true;
}

double ct_metrics_seconds(const CtMetrics *metrics, const CtMetric *formula)
{
    return metrics->durations ? ct_durations_seconds(metrics->durations, formula->columns) : NAN;
}

void ct_metrics_derive(const CtMetrics *metrics, double seconds, double *values)
{
    for (guint m = 0; m < metrics->metrics->len; m++) {
        const Metric *metric = &g_array_index(metrics->metrics, Metric, m);
        values[metric->column] = ct_metric_evaluate(metric->formula, values, seconds);
    }
}

void ct_metrics_free(CtMetrics *metrics)
{
    g_array_unref(metrics->metrics);
    g_array_unref(metrics->sources);
    g_clear_pointer(&metrics->durations, ct_durations_free);
    g_free(metrics->cpu);
    g_free(metrics->literals);
    g_free(metrics);
}

static double seconds_of_row(const Metric *metric, const CtTable *table, const CtRow *row)
{
    if (!table->axis.buckets || row->seconds != 0)
        return row->seconds != 0 ? row->seconds : metric->seconds;
    return table->axis.by_instructions ? NAN : row->labels[1].real - row->labels[0].real;
}

static bool is_impossible(const Metric *metric, double value)
{
    return value < metric->formula->least - slack || value > metric->formula->most + slack;
}

/* The column whose samples an input rests on. */
static guint source_of(const Metric *metric, const CtTable *table, guint input)
{
    guint index = g_array_index(metric->formula->columns, guint, input);
    const char *whole = ct_table_column(table, index)->part_of;
    return whole ? (guint)ct_table_find_column(table, whole) : index;
}

static void evaluate_row(const Metric *metric, const CtTable *table, double seconds, CtCell *cells,
                         double *values)
{
    CtCell *cell = &cells[metric->column];
    const GArray *inputs = metric->formula->columns;
    for (guint i = 0; i < metric->column; i++)
        values[i] = cells[i].self;
    cell->self = ct_metric_evaluate(metric->formula, values, seconds);
    for (guint i = 0; i < metric->column; i++)
        values[i] = cells[i].value;
    cell->value = ct_metric_evaluate(metric->formula, values, seconds);
    for (guint i = 0; i < inputs->len && !isnan(cell->value); i++) {
        guint input = source_of(metric, table, i);
        bool sampled = ct_table_column(table, input)->method == CT_METHOD_SAMPLED;
        cell->few_samples |= cells[input].few_samples || (sampled && cells[input].samples < ENOUGH_SAMPLES);
    }
    /* Every profile has rows of a sample or two, whose IPC means nothing and is already marked. */
    cell->impossible = is_impossible(metric, cell->value) && !(metric->is_usual && cell->few_samples);
}

static void note_impossible(const Metric *metric, double example, CtTable *table)
{
    const CtMetric *formula = metric->formula;
    g_autofree char *range = isfinite(formula->most) ? g_strdup_printf("lies between 0 and %g", formula->most)
                                                     : g_strdup("cannot be negative");
    ct_notes_add(
        table->notes,
        "%s has impossible values, marked ! (such as %s): %s %s. Its events may have been measured at "
        "different times or too sparsely, or the formula may not suit them or this CPU.",
        ct_table_column(table, metric->column)->name, ct_format_number(example, CT_NUMBERS_GROUPED).text,
        formula->most == 100 ? "a share in percent" : "it", range);
}

void ct_metrics_evaluate(const CtMetrics *metrics, CtTable *table)
{
    g_autofree double *values = g_new(double, table->columns->len);
    g_autoptr(GPtrArray) described = g_ptr_array_new();
    for (guint m = 0; m < metrics->metrics->len; m++) {
        const Metric *metric = &g_array_index(metrics->metrics, Metric, m);
        CtColumn *column = ct_table_column(table, metric->column);
        for (guint i = 0; i < metric->column; i++)
            values[i] = ct_table_column(table, i)->total;
        for (guint i = 0; i < metric->formula->columns->len; i++)
            column->samples += ct_table_column(table, source_of(metric, table, i))->samples;
        column->total = ct_metric_evaluate(metric->formula, values, metric->seconds);
        for (guint i = 0; i < table->rows->len; i++) {
            CtRow *row = table->rows->pdata[i];
            evaluate_row(metric, table, seconds_of_row(metric, table, row), row->cells, values);
            if (row->cells[metric->column].impossible && !column->metric->has_impossible) {
                column->metric->has_impossible = true;
                if (metric->is_described)
                    g_ptr_array_add(described, (char *)column->name);
                else
                    note_impossible(metric, row->cells[metric->column].value, table);
            }
        }
    }
    g_autofree char *names = ct_text_list(described, LISTED_COLUMNS);
    if (*names)
        ct_notes_add(table->notes,
                     "some values of %s are below 0 or above 100%%, and are marked !. Their events may have "
                     "been measured at different times (try --multi-run) or too sparsely.",
                     names);
}
