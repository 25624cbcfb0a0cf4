/* The Viterbi algorithm, with one cost for every change of phase. */
#include "phases/sequence.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* In natural logarithms. A sample that fits only another phase is worth a little over 2.3, so it takes four
 * in a row to leave a phase and come back. */
static const float CHANGE_COST = 4.5F;
static const double STRAY_SHARE = 0.1;

void ct_phase_fit_init(CtPhaseFit *fit, guint phase_count, guint symbol_count)
{
    size_t size = (size_t)phase_count * symbol_count;
    *fit = (CtPhaseFit){phase_count, symbol_count, g_new0(double, size), g_new0(float, size)};
}

void ct_phase_fit_clear(CtPhaseFit *fit)
{
    g_free(fit->seen);
    g_free(fit->fits);
}

static double x_log_x(double x)
{
    return x > 0 ? x * log(x) : 0;
}

/* The G-test. By chance G is about the number of symbols; the labelling, which chose the split that fits
 * best, adds to that, hence the wide margin. */
static bool are_alike(const CtPhaseFit *fit, guint a, guint b)
{
    double totals[2] = {0};
    double half_g = 0;
    guint symbols = 0;
    for (guint symbol = 0; symbol < fit->symbol_count; symbol++) {
        const double *seen = &fit->seen[(size_t)symbol * fit->phase_count];
        half_g += x_log_x(seen[a]) + x_log_x(seen[b]) - x_log_x(seen[a] + seen[b]);
        totals[0] += seen[a];
        totals[1] += seen[b];
        symbols += seen[a] + seen[b] > 0;
    }
    half_g += x_log_x(totals[0] + totals[1]) - x_log_x(totals[0]) - x_log_x(totals[1]);
    return totals[0] > 0 && totals[1] > 0 && half_g < symbols + 2 * CHANGE_COST;
}

void ct_phase_fit_merge_alike(CtPhaseFit *fit)
{
    for (guint from = 1; from < fit->phase_count; from++) {
        guint into = 0;
        while (into < from && !are_alike(fit, from, into))
            into++;
        for (guint symbol = 0; into < from && symbol < fit->symbol_count; symbol++) {
            double *seen = &fit->seen[(size_t)symbol * fit->phase_count];
            seen[into] += seen[from];
            seen[from] = 0;
        }
    }
}

void ct_phase_fit_settle(CtPhaseFit *fit, double least_share)
{
    double totals[CT_PHASE_LIMIT] = {0};
    double total = 0;
    double largest = 0;
    for (size_t i = 0; i < (size_t)fit->phase_count * fit->symbol_count; i++) {
        totals[i % fit->phase_count] += fit->seen[i];
        total += fit->seen[i];
        largest = MAX(largest, totals[i % fit->phase_count]);
    }
    for (guint symbol = 0; symbol < fit->symbol_count; symbol++) {
        double *seen = &fit->seen[(size_t)symbol * fit->phase_count];
        float *fits = &fit->fits[(size_t)symbol * fit->phase_count];
        double anywhere = 0;
        for (guint phase = 0; phase < fit->phase_count; phase++)
            anywhere += seen[phase];
        for (guint phase = 0; phase < fit->phase_count; phase++) {
            if (totals[phase] == 0 || totals[phase] < MIN(least_share * total, largest))
                fits[phase] = -INFINITY;
            else if (anywhere > 0)
                fits[phase] = (float)log(seen[phase] / totals[phase] + STRAY_SHARE * anywhere / total);
            else
                fits[phase] = 0;
        }
        memset(seen, 0, fit->phase_count * sizeof *seen);
    }
}

void ct_phase_fit_label(const CtPhaseFit *fit, const uint32_t *symbols, size_t count, uint8_t *phases)
{
    g_autofree uint64_t *changed =
        g_new0(uint64_t, count);        /* a bit for each phase best reached by a change */
    float scores[CT_PHASE_LIMIT] = {0}; /* relative to the best */
    guint best = 0;
    for (size_t i = 0; i < count; i++) {
        const float *fits = &fit->fits[(size_t)symbols[i] * fit->phase_count];
        for (guint phase = 0; phase < fit->phase_count; phase++) {
            changed[i] |= (uint64_t)(scores[phase] < -CHANGE_COST) << phase;
            scores[phase] = MAX(scores[phase], -CHANGE_COST) + fits[phase];
        }
        for (guint phase = 0; phase < fit->phase_count; phase++)
            best = scores[phase] > scores[best] ? phase : best;
        float top = scores[best];
        for (guint phase = 0; phase < fit->phase_count; phase++)
            scores[phase] -= top;
        phases[i] = best;
    }
    for (size_t i = count; i-- > 1;)
        if (!(changed[i] >> phases[i] & 1))
            phases[i - 1] = phases[i];
}
