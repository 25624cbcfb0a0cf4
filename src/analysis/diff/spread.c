/* Welch's t-test. A row has as few false alarms as three standard errors give where the variance is known. */
#include "analysis/diff/spread.h"

#include <math.h>

#include "analysis/diff/noise.h"

enum {
    STEPS = 512,
};

static const double FALSE_ALARMS_OF_TOTALS = 0.05;

CtSpread ct_spread_of(const double *values, guint count)
{
    /* Taken from the first, so that equal values give exactly that mean and no deviation. */
    double excess = 0, squares = 0;
    for (guint i = 0; i < count; i++)
        excess += (values[i] - values[0]) / count;
    for (guint i = 0; i < count; i++)
        squares += pow(values[i] - values[0] - excess, 2);
    return (CtSpread){count, values[0] + excess, count > 1 ? sqrt(squares / (count - 1)) : NAN};
}

/* The chance that Student's t lies further from 0. With t = √ν tan θ, the density of θ is a multiple of
 * cos θ to the power ν - 1. */
static double chance_beyond(double t, double freedom)
{
    double from = atan(t / sqrt(freedom)), step = (G_PI_2 - from) / STEPS, tail = 0;
    for (int i = 0; i < STEPS; i++)
        tail += pow(cos(from + (i + 0.5) * step), freedom - 1) * step;
    return 2 * tail * exp(lgamma((freedom + 1) / 2) - lgamma(freedom / 2)) / sqrt(G_PI);
}

/* A single run is taken to vary as the other side's do. */
static double variance_of_mean(CtSpread side, CtSpread other)
{
    return pow(side.runs > 1 ? side.deviation : other.deviation, 2) / side.runs;
}

CtVerdict ct_spread_judge(CtSpread before, CtSpread after, bool is_total)
{
    double change = fabs(after.mean - before.mean);
    double old = variance_of_mean(before, after), new = variance_of_mean(after, before);
    if (isnan(change + old + new))
        return CT_VERDICT_UNKNOWN;
    /* A few runs with a few samples each may well agree by chance. */
    if (change <= CT_STANDARD_ERRORS * sqrt(before.sampling_variance + after.sampling_variance) ||
        change <= sqrt(old + new))
        return CT_VERDICT_NOISE;
    if (old + new == 0)
        return CT_VERDICT_SIGNIFICANT;
    double freedom = before.runs == 1 || after.runs == 1
                         ? before.runs + after.runs - 2
                         : pow(old + new, 2) / (old * old / (before.runs - 1) + new *new / (after.runs - 1));
    double false_alarms = is_total ? FALSE_ALARMS_OF_TOTALS : erfc(CT_STANDARD_ERRORS / G_SQRT2);
    return chance_beyond(change / sqrt(old + new), freedom) < false_alarms ? CT_VERDICT_SIGNIFICANT
                                                                           : CT_VERDICT_NOISE;
}
