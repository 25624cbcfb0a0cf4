/* Each formula that a metric needs is one step, and a step comes after those that it uses. So a metric that
 * twenty others share is worked out once, and evaluating is one pass. */
#include "events/catalogue/metric.h"

#include <math.h>
#include <string.h>

#include "base/data.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/suggest.h"
#include "events/catalogue/unknown_names.h"
#include "events/generic.h"
#include "events/syntax/name.h"
#include "formula/formula.h"
#include "result/ceilings.h"

enum {
    DEEPEST_METRIC = 50,
};

/* An input is `factor` alone, or times a column, an earlier step or the duration. */
typedef struct {
    enum {
        FROM_CONSTANT,
        FROM_COLUMN,
        FROM_STEP,
        FROM_DURATION,
    } source;
    unsigned index;
    double factor;
} Binding;

typedef struct {
    char *name; /* of the catalogue's metric; NULL for the user's formula */
    CtFormula *formula;
    Binding *bindings;
    double scale; /* applied to the last step only: the vendors' formulas use each other unscaled */
} Step;

typedef struct {
    const CtMetricScope *scope;
    CtMetric *metric;
    CtCatalogue *catalogue; /* NULL until it is needed */
    const CtModel *model;
    unsigned depth;
    GError **error;
} Binder;

static const char *const literal_names[] = {
    "#smt_on",       "#core_wide", "#num_cpus", "#num_cpus_online", "#num_cores", "#num_dies",
    "#num_packages", "#slots",     "#has_pmem", "#system_tsc_freq", NULL};

static void step_free(Step *step)
{
    g_free(step->name);
    ct_formula_free(step->formula);
    g_free(step->bindings);
    g_free(step);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Step, step_free)

static void binder_clear(Binder *binder)
{
    g_clear_pointer(&binder->catalogue, ct_catalogue_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Binder, binder_clear)

static bool open_catalogue(Binder *binder)
{
    if (!binder->catalogue && (binder->catalogue = ct_catalogue_open(binder->error)))
        binder->model = ct_catalogue_model(binder->catalogue, binder->scope->cpu, NULL)
                            ?: ct_catalogue_model_of_id(binder->catalogue, binder->scope->cpu);
    return binder->catalogue != NULL;
}

/* A hybrid CPU defines a metric for each core type. `pmu` chooses, and otherwise the large cores' is taken.
 */
static const CtEntry *choose_metric(const GPtrArray *entries, const char *pmu)
{
    const CtEntry *chosen = NULL;
    for (unsigned i = 0; i < entries->len; i++) {
        const CtEntry *entry = entries->pdata[i];
        if (entry->is_metric && g_str_equal(entry->pmu, *pmu ? pmu : "cpu_core"))
            return entry;
        if (entry->is_metric && !chosen && (!*pmu || g_str_equal(entry->pmu, "cpu")))
            chosen = entry;
    }
    return chosen;
}

/* Among the first `count` columns: by its very name if there is one, or else by any spelling. Or -1. */
static int find_column(const CtMetricScope *scope, unsigned count, const char *name)
{
    for (unsigned i = 0; i < count; i++)
        if (g_str_equal(scope->columns[i], name))
            return i;
    g_auto(CtEventName) wanted = ct_event_name_read(name);
    for (unsigned i = 0; i < count; i++) {
        g_auto(CtEventName) column = ct_event_name_read(scope->columns[i]);
        if (g_str_equal(column.identity, wanted.identity))
            return i;
    }
    return -1;
}

int ct_metric_find_column(const char *const *columns, const char *name)
{
    return find_column(&(CtMetricScope){columns}, g_strv_length((char **)columns), name);
}

static double literal_value(const CtMetricScope *scope, const char *name)
{
    g_autoptr(GPtrArray) terms = ct_terms_parse(scope->literals);
    for (unsigned i = 0; i < terms->len; i++) {
        const CtTerm *term = terms->pdata[i];
        uint64_t value;
        if (g_str_equal(term->key, name + 1) && ct_term_number(term, &value, NULL))
            return value;
    }
    return NAN;
}

static double is_cpu(const CtMetricScope *scope, const char *id)
{
    g_autofree char *pattern = ct_cpu_id_pattern(id);
    return ct_cpu_id_matches(pattern, scope->cpu ?: "");
}

/* NAN for an input that is not a constant, or not known. */
static double constant_of(const CtMetricScope *scope, const CtFormulaInput *input)
{
    if (input->kind == CT_INPUT_LITERAL)
        return literal_value(scope, input->name);
    if (input->kind == CT_INPUT_IS_CPU)
        return is_cpu(scope, input->name);
    if (input->kind == CT_INPUT_NAME || !scope->columns)
        return NAN;
    int column = find_column(scope, scope->event_count, input->name);
    if (input->kind == CT_INPUT_HAS_EVENT)
        return column >= 0;
    return column >= 0 ? scope->sources[column] : NAN;
}

static bool add_step(Binder *binder, const CtEntry *entry, const char *text);

static bool bind_metric(Binder *binder, const CtEntry *entry, bool scaled, Binding *binding)
{
    const GPtrArray *steps = binder->metric->steps;
    g_autofree char *name = g_strconcat(entry->pmu, "/", entry->key, NULL);
    unsigned index = 0;
    while (index < steps->len && g_strcmp0(((Step *)steps->pdata[index])->name, name) != 0)
        index++;
    if (index == steps->len) {
        if (!add_step(binder, entry, entry->definition))
            return false;
        index = steps->len - 1;
        ((Step *)steps->pdata[index])->name = g_steal_pointer(&name);
    }
    *binding = (Binding){FROM_STEP, index, scaled ? ((Step *)steps->pdata[index])->scale : 1};
    return true;
}

static bool refuse_name(Binder *binder, const CtFormula *formula, unsigned index)
{
    const char *name = ct_formula_input(formula, index)->name;
    g_autofree char *sentence = ct_suggest(name, binder->scope->columns);
    g_autofree char *columns = g_strjoinv(", ", (char **)binder->scope->columns);
    g_autofree char *problem =
        g_strdup_printf("'%s' was not measured.%s The columns are %s.%s", name, sentence, columns,
                        strchr(name, '-') ? " To subtract, put spaces round the '-'." : "");
    return ct_formula_refuse_input(formula, index, problem, binder->error);
}

/* `owner` is the catalogue's metric whose formula this is, or NULL for the user's. */
static bool bind_name(Binder *binder, const CtEntry *owner, Step *step, unsigned index)
{
    const CtMetricScope *scope = binder->scope;
    const char *name = ct_formula_input(step->formula, index)->name;
    /* Seconds, even where perf counted an event of that name, which is in nanoseconds. */
    if (g_str_equal(name, "duration_time")) {
        step->bindings[index] = (Binding){FROM_DURATION, .factor = 1};
        return true;
    }
    int column =
        find_column(scope, owner ? scope->event_count : g_strv_length((char **)scope->columns), name);
    if (column >= 0) {
        step->bindings[index] = (Binding){FROM_COLUMN, column, 1};
        g_array_append_val(binder->metric->columns, column);
        return true;
    }
    if (!scope->cpu)
        return refuse_name(binder, step->formula, index);
    if (!open_catalogue(binder))
        return false;
    g_auto(CtEventName) parts = ct_event_name_read(name);
    g_autoptr(GPtrArray) entries = ct_catalogue_find(binder->catalogue, binder->model, parts.name);
    const CtEntry *entry =
        choose_metric(entries, owner && !*parts.pmu && ct_entry_is_core(owner) ? owner->pmu : parts.pmu);
    /* A metric may be named after the event that it shows. */
    if (entry && !(owner && g_str_equal(entry->key, owner->key)))
        return bind_metric(binder, entry, !owner, &step->bindings[index]);
    if (owner)
        ct_notes_add(binder->metric->missing, "%s", name);
    return owner || refuse_name(binder, step->formula, index);
}

static bool refuse_literal(const Binder *binder, const CtFormula *formula, unsigned index)
{
    const char *name = ct_formula_input(formula, index)->name;
    g_autofree char *sentence = ct_suggest(name, literal_names);
    g_autofree char *list = g_strjoinv(", ", (char **)literal_names);
    g_autofree char *problem =
        g_strdup_printf("there is no literal '%s'.%s The literals are %s.", name, sentence, list);
    return ct_formula_refuse_input(formula, index, problem, binder->error);
}

static bool bind_inputs(Binder *binder, const CtEntry *owner, Step *step)
{
    unsigned count = ct_formula_input_count(step->formula);
    g_autofree double *constants = g_new(double, count);
    g_autofree bool *needed = g_new(bool, count);
    for (unsigned i = 0; i < count; i++)
        constants[i] = step->bindings[i].factor =
            constant_of(binder->scope, ct_formula_input(step->formula, i));
    ct_formula_find_needed(step->formula, constants, needed);
    for (unsigned i = 0; i < count; i++) {
        const CtFormulaInput *input = ct_formula_input(step->formula, i);
        if (input->kind == CT_INPUT_LITERAL && !owner && !g_strv_contains(literal_names, input->name) &&
            !ct_is_ceiling_literal(input->name + 1))
            return refuse_literal(binder, step->formula, i);
        if (needed[i] && input->kind == CT_INPUT_NAME && !bind_name(binder, owner, step, i))
            return false;
        if (needed[i] && isnan(constants[i]) &&
            (input->kind == CT_INPUT_LITERAL || input->kind == CT_INPUT_SOURCE_COUNT))
            ct_notes_add(binder->metric->missing, "%s", input->name);
    }
    return true;
}

static bool add_step(Binder *binder, const CtEntry *entry, const char *text)
{
    if (binder->depth++ > DEEPEST_METRIC)
        return ct_fail(binder->error, CT_ERROR_INPUT, "the imported metric %s is defined by way of itself.",
                       entry->name);
    CtFormula *formula = ct_formula_parse(text, entry ? NULL : binder->scope->columns, binder->error);
    if (!formula)
        return false;
    const char *unit;
    g_autoptr(Step) step = g_new(Step, 1);
    *step = (Step){NULL, formula, g_new0(Binding, ct_formula_input_count(formula)),
                   entry ? ct_entry_scale(entry, &unit) : 1};
    if (!bind_inputs(binder, entry, step))
        return false;
    g_ptr_array_add(binder->metric->steps, g_steal_pointer(&step));
    binder->depth--;
    return true;
}

static void release_step(void *step)
{
    step_free(step);
}

/* By a word of its name, or by being 100 times a ratio. */
static bool looks_like_share(const char *key, const char *formula)
{
    return g_regex_match_simple("%|(^|_)(PCT|PERCENT|PERCENTAGE|SHARE)($|_)", key, G_REGEX_RAW, 0) ||
           g_regex_match_simple("^ *100 *\\*.*/|/.*\\* *100 *$", formula, G_REGEX_RAW, 0);
}

static CtMetric *metric_new(const char *name, const char *formula, const char *unit, bool is_vendors)
{
    g_autofree char *key = ct_name_key(name);
    g_autofree char *upper = g_ascii_strup(name, -1);
    g_autoptr(GKeyFile) own = ct_data_load(ct_data_metrics);
    bool is_share =
        is_vendors ? *unit == '%' || g_str_has_prefix(unit, "percent") : looks_like_share(key, formula);
    double most = is_share ? 100 : g_key_file_get_double(own, upper, "most", NULL);
    CtMetric *metric = g_new(CtMetric, 1);
    *metric = (CtMetric){
        .formula = g_strdup(formula),
        .unit = g_strdup(unit),
        .least = is_vendors || most > 0 ? 0 : -INFINITY,
        .most = most > 0 ? most : INFINITY,
        .columns = g_array_new(FALSE, FALSE, sizeof(unsigned)),
        .missing = ct_notes_new(),
        .steps = g_ptr_array_new_with_free_func(release_step),
    };
    return metric;
}

CtMetric *ct_metric_from_formula(const char *name, const char *text, const CtMetricScope *scope,
                                 GError **error)
{
    g_autoptr(CtMetric) metric = metric_new(name, text, "", false);
    g_auto(Binder) binder = {scope, metric, .error = error};
    return add_step(&binder, NULL, text) ? g_steal_pointer(&metric) : NULL;
}

CtMetric *ct_metric_from_name(const char *name, const CtMetricScope *scope, GError **error)
{
    g_auto(Binder) binder = {scope, .error = error};
    if (!open_catalogue(&binder))
        return NULL;
    g_auto(CtEventName) parts = ct_event_name_read(name);
    g_autoptr(GPtrArray) entries = ct_catalogue_find(binder.catalogue, binder.model, parts.name);
    const CtEntry *entry = choose_metric(entries, parts.pmu);
    if (!entry) {
        ct_refuse_unknown_metric(binder.catalogue, binder.model, name, error);
        return NULL;
    }
    const char *unit;
    ct_entry_scale(entry, &unit);
    g_autoptr(CtMetric) metric = binder.metric = metric_new(entry->name, entry->definition, unit, true);
    return add_step(&binder, entry, entry->definition) ? g_steal_pointer(&metric) : NULL;
}

void ct_metric_free(CtMetric *metric)
{
    g_free(metric->formula);
    g_free(metric->unit);
    g_array_unref(metric->columns);
    g_ptr_array_unref(metric->missing);
    g_ptr_array_unref(metric->steps);
    g_free(metric);
}

static double evaluate_step(const Step *step, const double *values, const double *earlier, double seconds)
{
    unsigned count = ct_formula_input_count(step->formula);
    double *inputs = g_newa(double, count + 1);
    for (unsigned i = 0; i < count; i++) {
        const Binding *binding = &step->bindings[i];
        inputs[i] = binding->factor;
        if (binding->source == FROM_COLUMN)
            inputs[i] *= values[binding->index];
        else if (binding->source == FROM_STEP)
            inputs[i] *= earlier[binding->index];
        else if (binding->source == FROM_DURATION)
            inputs[i] *= seconds;
    }
    return ct_formula_evaluate(step->formula, inputs);
}

double ct_metric_evaluate(const CtMetric *metric, const double *values, double seconds)
{
    unsigned last = metric->steps->len - 1;
    g_autofree double *results = g_new(double, last + 1);
    for (unsigned i = 0; i <= last; i++)
        results[i] = evaluate_step(metric->steps->pdata[i], values, results, seconds);
    return results[last] * ((const Step *)metric->steps->pdata[last])->scale;
}

static bool formula_names(const char *text, const CtEntry *event)
{
    g_autoptr(CtFormula) formula = ct_formula_parse(text, NULL, NULL);
    const CtGenericEvent *generic = ct_generic_find(event->name);
    for (unsigned i = 0; formula && i < ct_formula_input_count(formula); i++) {
        g_auto(CtEventName) input = ct_event_name_read(ct_formula_input(formula, i)->name);
        g_autofree char *key = ct_name_key(input.name);
        if (g_str_equal(key, event->key) || (generic && generic == ct_generic_find(input.name)))
            return true;
    }
    return false;
}

GPtrArray *ct_metrics_using(CtCatalogue *catalogue, const CtModel *model, const CtEntry *event)
{
    GPtrArray *users = ct_catalogue_metrics(catalogue, model);
    for (unsigned i = users->len; i-- > 0;)
        if (!formula_names(((const CtEntry *)users->pdata[i])->definition, event))
            g_ptr_array_remove_index(users, i);
    return users;
}
