#include "analysis/verdicts/verdict.h"

#include <math.h>

#include "base/brief_name.h"
#include "base/number.h"
#include "base/text.h"

enum {
    NAMED_ROWS = 3,
};

/* A row with less of the whole than this is not worth naming. */
static const double notable_share = 0.1;

typedef struct {
    const CtFitting *fitting;
    const CtMetrics *metrics;
    const CtTable *table;
    double *values; /* room for one for each column */
} Evaluator;

static CtMetric *compile(const Evaluator *evaluator, const char *formula)
{
    g_autofree char *text = ct_fitting_expand(evaluator->fitting, formula);
    return text ? ct_metrics_compile(evaluator->metrics, evaluator->table, text) : NULL;
}

/* `row` is NULL for the totals. In a tree, a row stands for what is in none of its children. */
static double value_in(const Evaluator *evaluator, const CtMetric *formula, const CtRow *row)
{
    for (guint i = 0; i < evaluator->table->columns->len; i++)
        evaluator->values[i] = row ? row->cells[i].self : ct_table_column(evaluator->table, i)->total;
    return ct_metric_evaluate(formula, evaluator->values, ct_metrics_seconds(evaluator->metrics, formula));
}

/* The highest value in any bucket of time, with each bucket's rows summed. */
static double peak_of(const Evaluator *evaluator, const CtMetric *formula)
{
    const CtTable *table = evaluator->table;
    if (table->axis.buckets < 2 || table->axis.by_instructions)
        return NAN;
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_double_hash, g_double_equal, NULL, g_free);
    guint count = table->columns->len;
    for (guint r = 0; r < table->rows->len; r++) {
        CtRow *row = table->rows->pdata[r];
        double *sum = g_hash_table_lookup(sums, &row->labels[0].real);
        if (!sum)
            g_hash_table_insert(sums, &row->labels[0].real, sum = g_new0(double, count + 1));
        for (guint i = 0; i < count; i++)
            sum[i] += isnan(row->cells[i].value) ? 0 : row->cells[i].value;
        sum[count] = row->labels[1].real - row->labels[0].real;
    }
    double peak = NAN;
    GHashTableIter buckets;
    g_hash_table_iter_init(&buckets, sums);
    for (double *sum; g_hash_table_iter_next(&buckets, NULL, (void **)&sum);) {
        ct_metrics_derive(evaluator->metrics, sum[count], sum);
        peak = fmax(peak, ct_metric_evaluate(formula, sum, sum[count]));
    }
    return peak;
}

/* By its first key: "advect", "socket 1". NULL if that is missing. */
static char *name_of(const CtTable *table, const CtRow *row)
{
    const char *key = ct_table_heading(table, 0)->name;
    if (row->labels[0].type == CT_LABEL_MISSING || g_str_equal(key, "total"))
        return NULL;
    g_autofree char *label = ct_label_to_string(&row->labels[0]);
    if (g_str_equal(key, "function"))
        return ct_name_brief(label);
    int file = g_str_equal(key, "line") ? ct_table_find_heading(table, "file") : -1;
    if (file < 0 || row->labels[file].type != CT_LABEL_TEXT)
        return g_strconcat(key, " ", label, NULL);
    g_autofree char *base = g_path_get_basename(row->labels[file].text);
    return g_strconcat(base, ":", label, NULL);
}

/* Takes the name with the largest amount out of `amounts`, if that is at least `least`. */
static char *take_largest(GHashTable *amounts, double least, double *amount)
{
    GHashTableIter rows;
    g_hash_table_iter_init(&rows, amounts);
    const char *largest = NULL;
    *amount = least;
    for (void *name, *value; g_hash_table_iter_next(&rows, &name, &value);) {
        if (*(double *)value >= *amount) {
            largest = name;
            *amount = *(double *)value;
        }
    }
    char *taken = g_strdup(largest);
    if (taken)
        g_hash_table_remove(amounts, taken);
    return taken;
}

/* "advect (62%) and diffuse (21%)". False if no row stands out. */
static bool append_rows(const Evaluator *evaluator, const CtMetric *formula, GString *text)
{
    const CtTable *table = evaluator->table;
    g_autoptr(GHashTable) amounts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    double whole = 0;
    for (guint r = 0; !table->axis.buckets && r < table->rows->len; r++) {
        double value = value_in(evaluator, formula, table->rows->pdata[r]);
        char *name = value > 0 ? name_of(table, table->rows->pdata[r]) : NULL;
        whole += value > 0 ? value : 0;
        const double *before = name ? g_hash_table_lookup(amounts, name) : NULL;
        value += before ? *before : 0;
        if (name)
            g_hash_table_insert(amounts, name, g_memdup2(&value, sizeof value));
    }
    g_autoptr(GPtrArray) named = g_ptr_array_new_with_free_func(g_free);
    while (named->len < NAMED_ROWS) {
        double amount;
        g_autofree char *name = take_largest(amounts, notable_share * whole, &amount);
        if (!name)
            break;
        g_ptr_array_add(named, g_strdup_printf("%s (%.0f%%)", name, 100 * amount / whole));
    }
    g_autofree char *list = ct_text_list(named, NAMED_ROWS);
    g_string_append(text, list);
    return named->len > 0;
}

static bool append_placeholder(const Evaluator *evaluator, const char *placeholder, GString *text)
{
    g_autoptr(CtMetric) formula = compile(evaluator, ct_placeholder_formula(placeholder));
    if (!formula)
        return false;
    if (g_str_has_prefix(placeholder, CT_PLACEHOLDER_ROWS))
        return append_rows(evaluator, formula, text);
    double value = g_str_has_prefix(placeholder, CT_PLACEHOLDER_PEAK) ? peak_of(evaluator, formula)
                                                                      : value_in(evaluator, formula, NULL);
    g_string_append(text, ct_format_number(value, CT_NUMBERS_SI).text);
    return !isnan(value);
}

/* A sentence that needs a missing number is left unsaid. */
static void say(const Evaluator *evaluator, const CtSentence *sentence, GString *verdict)
{
    g_autoptr(GString) text = g_string_new(verdict->len > 0 ? " " : "");
    for (guint i = 0; sentence->pieces[i]; i++) {
        if (i % 2 == 0)
            g_string_append(text, sentence->pieces[i]);
        else if (!append_placeholder(evaluator, sentence->pieces[i], text))
            return;
    }
    g_string_append(verdict, text->str);
}

static void say_all(const Evaluator *evaluator, GString *verdict)
{
    const GPtrArray *sentences = evaluator->fitting->analysis->sentences;
    bool is_settled = false; /* an earlier condition of the chain held */
    bool is_unsure = false;  /* or could not be worked out, so that `else` would be a guess */
    for (guint i = 0; i < sentences->len; i++) {
        const CtSentence *sentence = sentences->pdata[i];
        if (sentence->kind == CT_SENTENCE_SAY || sentence->kind == CT_SENTENCE_IF)
            is_settled = is_unsure = false;
        if (is_settled || (is_unsure && !sentence->condition))
            continue;
        g_autoptr(CtMetric) condition = compile(evaluator, sentence->condition ?: "1");
        double truth = condition ? value_in(evaluator, condition, NULL) : NAN;
        is_unsure |= isnan(truth);
        if ((is_settled = !isnan(truth) && truth != 0))
            say(evaluator, sentence, verdict);
    }
}

/* What should come before the sentences, or "". */
static const char *warning_for(const Evaluator *evaluator)
{
    const double enough_samples = 100;
    double most_samples = -1;
    for (guint i = 0; i < evaluator->table->columns->len; i++) {
        const CtColumn *column = ct_table_column(evaluator->table, i);
        if (column->method == CT_METHOD_SAMPLED)
            most_samples = MAX(most_samples, column->samples);
    }
    for (guint i = 0; i < evaluator->table->columns->len; i++) {
        const CtColumn *column = ct_table_column(evaluator->table, i);
        if (ct_column_description(column) && column->samples > 0 && most_samples < enough_samples)
            return "This rests on too few samples to trust. ";
        if (ct_column_description(column) && g_str_equal(column->unit, "%") &&
            (column->total < -CT_SHARE_TOLERANCE || column->total > 100 + CT_SHARE_TOLERANCE))
            return "Do not trust this, since a share is below 0 or above 100%. ";
    }
    return "";
}

/* An analysis of the sockets holds whatever the program did. */
static const char *reservation_for(const CtFitting *fitting, const CtTable *table)
{
    if (g_strcmp0(fitting->analysis->by, "socket") == 0)
        return "";
    if (table->is_mostly_asleep)
        return "Most of the time is spent off the CPU, and what follows is only of the rest. ";
    if (table->is_mostly_in_kernel)
        return "Most of the time goes to the kernel, so look first at the system calls and page faults. ";
    return "";
}

/* Whether the verdict would rest on the kinds of instruction that were sampled, and most are not known. */
static bool sees_too_little(const CtTable *table)
{
    int index = ct_table_find_column(table, CT_TIME_DECODED);
    if (index < 0 || ct_table_column(table, index)->is_unused)
        return false;
    const CtColumn *decoded = ct_table_column(table, index);
    const CtColumn *time = ct_table_column(table, ct_table_find_column(table, decoded->part_of));
    return table->is_mostly_in_kernel || decoded->total < time->total / 2;
}

char *ct_verdict_new(const CtFitting *fitting, const CtMetrics *metrics, const CtTable *table)
{
    if (fitting->analysis->sentences->len == 0)
        return NULL;
    const char *caveat = reservation_for(fitting, table);
    if (sees_too_little(table))
        return g_strconcat(caveat,
                           "The result lacks the instructions that took most of the CPU time, so it "
                           "cannot tell what limits them.",
                           NULL);
    g_autofree double *values = g_new(double, table->columns->len);
    Evaluator evaluator = {fitting, metrics, table, values};
    g_autoptr(GString) verdict = g_string_new(NULL);
    say_all(&evaluator, verdict);
    if (verdict->len == 0)
        return g_strdup("Too little was measured to reach one.");
    return g_strconcat(warning_for(&evaluator), caveat, verdict->str, NULL);
}
