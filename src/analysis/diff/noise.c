/* Samples arrive at random, so a sum of periods has a variance of about itself times the period; where
 * periods differ, the one that counts is the sum of their squares over their sum. If nothing has changed,
 * both results estimate the same value, and their pooled estimate gives the variance even of a side that has
 * no samples. */
#include "analysis/diff/noise.h"

#include <math.h>

#include "formula/formula.h"

static const CtColumn *column_of(CtObservation seen)
{
    return ct_table_column(seen.table, seen.column);
}

double ct_observation_value(CtObservation seen)
{
    return seen.cells ? seen.cells[seen.column].value : column_of(seen)->total;
}

/* 0 for exact counts. NAN for a counter, whose noise one run cannot show. */
static double period_of(const CtColumn *column)
{
    if (column->method != CT_METHOD_SAMPLED)
        return column->method == CT_METHOD_EXACT ? 0 : NAN;
    if (column->sampling->effective_samples > 0)
        return column->total / column->sampling->effective_samples;
    return column->sampling->period ? column->sampling->period : NAN;
}

/* A metric's variance is the sum of what each input's standard error moves it by, squared. */
double ct_observation_variance(CtObservation seen)
{
    const CtColumn *column = column_of(seen);
    if (column->geometry)
        return pow((seen.cells ? seen.cells[seen.column].margin : column->margin) / CT_MARGIN_ERRORS, 2);
    if (!column->metric)
        return ct_observation_value(seen) * period_of(column);
    g_autofree const char **names = g_new0(const char *, seen.table->columns->len + 1);
    for (guint i = 0; i < seen.table->columns->len; i++)
        names[i] = ct_table_column(seen.table, i)->name;
    g_autoptr(CtFormula) formula = ct_formula_parse(column->metric->formula, names, NULL);
    if (!formula)
        return NAN;
    unsigned count = ct_formula_input_count(formula);
    g_autofree double *values = g_new(double, count);
    g_autofree double *errors = g_new(double, count);
    for (unsigned i = 0; i < count; i++) {
        int index = ct_table_find_column(seen.table, ct_formula_input(formula, i)->name);
        if (index < 0 || (guint)index >= seen.column)
            return NAN;
        CtObservation input = {seen.table, index, seen.cells};
        values[i] = ct_observation_value(input);
        errors[i] = sqrt(ct_observation_variance(input));
    }
    double variance = 0;
    for (unsigned i = 0; i < count; i++) {
        double value = values[i];
        values[i] += errors[i];
        variance += pow(ct_formula_evaluate(formula, values) - ct_observation_value(seen), 2);
        values[i] = value;
    }
    return variance;
}

static double pooled_variance(CtObservation before, CtObservation after)
{
    double old_period = period_of(column_of(before)), new_period = period_of(column_of(after));
    /* A result with no samples at all has no period of its own to go by. */
    if (isnan(old_period) && column_of(before)->method == CT_METHOD_SAMPLED)
        old_period = new_period;
    if (isnan(new_period) && column_of(after)->method == CT_METHOD_SAMPLED)
        new_period = old_period;
    return ct_observation_value(before) * new_period + ct_observation_value(after) * old_period;
}

bool ct_observation_has_few_samples(CtObservation seen)
{
    return seen.cells && seen.cells[seen.column].few_samples;
}

CtVerdict ct_noise_judge(CtObservation before, CtObservation after)
{
    double change = fabs(ct_observation_value(after) - ct_observation_value(before));
    if (isnan(change))
        return CT_VERDICT_UNKNOWN;
    if (change == 0 || ct_observation_has_few_samples(before) || ct_observation_has_few_samples(after))
        return CT_VERDICT_NOISE;
    double variance = column_of(after)->metric || column_of(after)->geometry
                          ? ct_observation_variance(before) + ct_observation_variance(after)
                          : pooled_variance(before, after);
    if (isnan(variance))
        return CT_VERDICT_UNKNOWN;
    return change > CT_STANDARD_ERRORS * sqrt(variance) ? CT_VERDICT_SIGNIFICANT : CT_VERDICT_NOISE;
}
