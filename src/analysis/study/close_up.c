#include "analysis/study/close_up.h"

#include <math.h>

#include "base/order.h"

enum {
    SHOWN_REPETITIONS = 3,
    CANDIDATES = 24,
    /* The stored timeline's steps at time t are t/512 long, so up to this many periods it has eight to one.
     */
    FINE_PERIODS = 64,
};

/* This much of the repeating phase is left out at each end, since start-up may run its code too. */
static const double TRIMMED_SHARE = 0.05;
/* A later stretch is stored more coarsely, so it has to be this much more typical. */
static const double NOTABLY_NEARER = 0.03;

/* Of those that come round more often than a close-up shows, the one that takes longest; or 0. */
static guint repeating_phase(const CtPhases *phases)
{
    double most = 0;
    for (guint i = 0; i < phases->count; i++)
        most = fmax(most, phases->phases[i].occurrences);
    guint found = 0;
    for (guint i = 0; i < phases->count; i++) {
        const CtPhase *phase = &phases->phases[i];
        if (phase->occurrences > MAX(SHOWN_REPETITIONS, sqrt(most)) &&
            (!found || phase->seconds > phases->phases[found - 1].seconds))
            found = i + 1;
    }
    return found;
}

static int compare_starts(const void *left, const void *right)
{
    return CT_COMPARE(((const CtPhaseStretch *)left)->start, ((const CtPhaseStretch *)right)->start);
}

/* The time by which that share of the phase had run. The stretches are in order of time. */
static double time_of_share(const GArray *stretches, guint phase, double share)
{
    const CtPhaseStretch *all = (const CtPhaseStretch *)stretches->data;
    double due = 0;
    for (guint i = 0; i < stretches->len; i++)
        due += all[i].phase == phase ? share * (double)(all[i].end - all[i].start) : 0;
    for (guint i = 0; i < stretches->len; i++) {
        double length = all[i].phase == phase ? (double)(all[i].end - all[i].start) : 0;
        if (length > due)
            return (double)all[i].start + due;
        due -= length;
    }
    return 0;
}

/* Each phase's time in that range, over its length. */
static void find_mix(const GArray *stretches, double from, double to, double mix[CT_PHASE_NUMBER_LIMIT])
{
    for (guint i = 0; i < stretches->len; i++) {
        const CtPhaseStretch *stretch = &g_array_index(stretches, CtPhaseStretch, i);
        mix[stretch->phase] +=
            MAX(MIN((double)stretch->end, to) - MAX((double)stretch->start, from), 0) / (to - from);
    }
}

CtCloseUp ct_close_up(const CtPhases *phases)
{
    guint phase = repeating_phase(phases);
    g_autoptr(GArray) stretches = g_array_copy(phases->maps[0]->stretches);
    g_array_sort(stretches, compare_starts);
    double first = time_of_share(stretches, phase, TRIMMED_SHARE);
    double last = time_of_share(stretches, phase, 1 - TRIMMED_SHARE);
    if (!phase || last <= first)
        return (CtCloseUp){0};
    double period = (last - first) / ((1 - 2 * TRIMMED_SHARE) * phases->phases[phase - 1].occurrences);
    double length = SHOWN_REPETITIONS * period;
    double typical[CT_PHASE_NUMBER_LIMIT] = {0};
    find_mix(stretches, first, last, typical);

    /* In a run of very many repetitions, only the first are stored finely enough. */
    double earliest = MIN(first, time_of_share(stretches, phase, 0) + 2 * period);
    double latest = MAX(MIN(last - length, MAX(FINE_PERIODS * period, first + length)), earliest);
    double chosen = earliest, least = INFINITY;
    for (int i = 0; i <= CANDIDATES; i++) {
        double from = earliest + (latest - earliest) * i / CANDIDATES;
        double mix[CT_PHASE_NUMBER_LIMIT] = {0};
        find_mix(stretches, from, from + length, mix);
        double distance = 0;
        for (guint other = 1; other <= phases->count; other++)
            distance += fabs(mix[other] - typical[other]);
        if (distance < least - NOTABLY_NEARER) {
            least = distance;
            chosen = from;
        }
    }
    return (CtCloseUp){llround(chosen), llround(chosen + length) + 1, period};
}
