/* A reading often spans several phases, and dividing it by time alone would give the output phase's writes to
 * its neighbours. So each phase's rate is fitted to all the readings, by expectation maximisation of a
 * Poisson model, and a reading is divided by time and rate. */
#include "analysis/tally/phase_shares.h"

#include <math.h>

#include "analysis/code/spin_finder.h"
#include "base/order.h"

enum {
    FITTING_ROUNDS = 100,
};

static const double SETTLED = 1e-14; /* a change of a rate by this share is rounding */

typedef struct {
    guint reading;
    guint phase;
    double time; /* that threads spent in the phase during the reading */
    double share;
} Overlap;

static void keep_readings(const CtMeasurement *measurements, size_t count, void *readings)
{
    g_array_append_vals(readings, measurements, count);
}

static uint64_t start_of(const CtMeasurement *reading)
{
    return reading->time - MIN(reading->span, reading->time);
}

static int compare_readings(const void *left, const void *right)
{
    return CT_COMPARE(((const CtMeasurement *)left)->time, ((const CtMeasurement *)right)->time);
}

/* The first that ends after `time`. */
static guint reading_after(const GArray *readings, uint64_t time)
{
    return CT_PARTITION_POINT(i, readings->len, g_array_index(readings, CtMeasurement, i).time <= time);
}

/* For each reading, the time of each of the `width` phases from 0. */
static double *time_phases(const GArray *stretches, const GArray *readings, guint width)
{
    double *times = g_new0(double, (size_t)readings->len *width);
    for (guint s = 0; s < stretches->len; s++) {
        const CtPhaseStretch *stretch = &g_array_index(stretches, CtPhaseStretch, s);
        for (guint r = reading_after(readings, stretch->start); r < readings->len; r++) {
            const CtMeasurement *reading = &g_array_index(readings, CtMeasurement, r);
            if (start_of(reading) >= stretch->end)
                break;
            times[(size_t)r * width + stretch->phase] +=
                (double)(MIN(stretch->end, reading->time) - MAX(stretch->start, start_of(reading)));
        }
    }
    return times;
}

/* When the threads of a run were seen spin-waiting. The latest run's is kept, since all its OS counters ask.
 */
typedef struct {
    CtSpinFinder finder;
    CtId run;
    GArray *times; /* uint64_t */
} Spinning;

static void free_spinning(void *data)
{
    Spinning *spinning = data;
    ct_spin_finder_clear(&spinning->finder);
    g_array_unref(spinning->times);
    g_free(spinning);
}

static void add_spinning(const CtMeasurement *samples, size_t count, void *data)
{
    Spinning *spinning = data;
    for (const CtMeasurement *sample = samples; sample < samples + count; sample++)
        if (ct_spin_finder_next_sample(&spinning->finder, sample))
            g_array_append_val(spinning->times, sample->time);
}

static const GArray *spinning_times(CtResult *result, CtId run)
{
    Spinning *spinning = g_datalist_get_data(ct_result_derived_from_code(result), "spinning");
    if (spinning && spinning->finder.result == result && spinning->run == run)
        return spinning->times;
    spinning = g_new(Spinning, 1);
    *spinning = (Spinning){ct_spin_finder(result), run, g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    CtId id = ct_result_next_event(result, run, 0);
    while (id && ct_result_event(result, id)->method != CT_METHOD_SAMPLED)
        id = ct_result_next_event(result, run, id);
    if (id)
        ct_result_scan(result, id, 0, G_MAXUINT64, add_spinning, spinning);
    g_datalist_set_data_full(ct_result_derived_from_code(result), "spinning", spinning, free_spinning);
    return spinning->times;
}

/* For each reading, whether a thread was seen spin-waiting in it. */
static bool *find_spinning(const CtPhaseMap *map, CtResult *result, CtId run, const GArray *readings)
{
    bool *spins = g_new0(bool, readings->len + 1);
    const GArray *times = map->spin ? spinning_times(result, run) : NULL;
    for (guint i = 0; times && i < times->len; i++)
        spins[reading_after(readings, g_array_index(times, uint64_t, i))] = true;
    return spins;
}

/* In order of reading. One in which no phase ran has a single overlap, of no time. */
static GArray *find_overlaps(const CtPhaseMap *map, CtResult *result, CtId run, const GArray *readings)
{
    g_autofree bool *spins = find_spinning(map, result, run, readings);
    g_autoptr(GArray) stretches = ct_phase_map_run(map, run);
    guint width = 1;
    for (guint s = 0; s < stretches->len; s++)
        width = MAX(width, g_array_index(stretches, CtPhaseStretch, s).phase + 1);
    g_autofree double *times = time_phases(stretches, readings, width);
    GArray *overlaps = g_array_new(FALSE, FALSE, sizeof(Overlap));
    for (guint r = 0; r < readings->len; r++) {
        guint before = overlaps->len;
        for (guint phase = 0; phase < width; phase++)
            if (times[(size_t)r * width + phase] > 0)
                g_array_append_vals(overlaps, &(Overlap){r, phase, times[(size_t)r * width + phase]}, 1);
        if (overlaps->len > before)
            continue;
        CtMeasurement moment = {.time = g_array_index(readings, CtMeasurement, r).time};
        guint phase = spins[r] ? map->spin : ct_phase_map_find(map, run, &moment);
        g_array_append_vals(overlaps, &(Overlap){r, phase}, 1);
    }
    return overlaps;
}

/* By time and rate. */
static void divide(GArray *overlaps, const double *rates)
{
    Overlap *all = (Overlap *)overlaps->data;
    for (guint first = 0, end = 0; first < overlaps->len; first = end) {
        double sum = 0;
        for (; end < overlaps->len && all[end].reading == all[first].reading; end++)
            sum += all[end].time * rates[all[end].phase];
        for (guint i = first; i < end; i++)
            all[i].share = sum > 0 ? all[i].time * rates[all[i].phase] / sum : 1.0 / (end - first);
    }
}

static double count_of(const GArray *readings, const Overlap *overlap)
{
    return (double)MAX(g_array_index(readings, CtMeasurement, overlap->reading).value, 0);
}

/* Only the readings that counted something in several phases are divided anew in each round. */
static void fit_rates(const GArray *overlaps, const GArray *readings, double *rates)
{
    double certain[CT_PHASE_NUMBER_LIMIT] = {0};
    double times[CT_PHASE_NUMBER_LIMIT] = {0};
    guint width = 0;
    g_autoptr(GArray) shared = g_array_new(FALSE, FALSE, sizeof(Overlap));
    for (guint i = 0; i < overlaps->len; i++) {
        const Overlap *overlap = &g_array_index(overlaps, Overlap, i);
        bool is_alone = (i == 0 || overlap[-1].reading != overlap->reading) &&
                        (i + 1 == overlaps->len || overlap[1].reading != overlap->reading);
        times[overlap->phase] += overlap->time;
        width = MAX(width, overlap->phase + 1);
        if (is_alone)
            certain[overlap->phase] += overlap->time > 0 ? count_of(readings, overlap) : 0;
        else if (count_of(readings, overlap) > 0)
            g_array_append_vals(shared, overlap, 1);
    }
    bool has_changed = true;
    for (int round = 0; round < FITTING_ROUNDS && has_changed; round++) {
        divide(shared, rates);
        double counts[CT_PHASE_NUMBER_LIMIT];
        memcpy(counts, certain, width * sizeof *counts);
        for (guint i = 0; i < shared->len; i++) {
            const Overlap *overlap = &g_array_index(shared, Overlap, i);
            counts[overlap->phase] += overlap->share * count_of(readings, overlap);
        }
        has_changed = false;
        for (guint phase = 0; phase < width; phase++) {
            double rate = times[phase] > 0 ? counts[phase] / times[phase] : 0;
            has_changed |= fabs(rate - rates[phase]) > SETTLED * rate;
            rates[phase] = rate;
        }
    }
}

GArray *ct_phase_shares(const CtPhaseMap *map, CtResult *result, CtId event)
{
    bool is_level = ct_result_event(result, event)->is_level;
    g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(CtMeasurement));
    ct_result_scan(result, event, 0, G_MAXUINT64, keep_readings, readings);
    g_array_sort(readings, compare_readings);
    g_autoptr(GArray) overlaps = find_overlaps(map, result, ct_result_event(result, event)->run, readings);

    double rates[CT_PHASE_NUMBER_LIMIT];
    for (guint phase = 0; phase < CT_PHASE_NUMBER_LIMIT; phase++)
        rates[phase] = 1;
    if (!is_level)
        fit_rates(overlaps, readings, rates);
    divide(overlaps, rates);

    GArray *shares = g_array_new(FALSE, FALSE, sizeof(CtPhaseShare));
    double reached = 0;
    for (guint i = 0; i < overlaps->len; i++) {
        const Overlap *overlap = &g_array_index(overlaps, Overlap, i);
        CtPhaseShare share = {g_array_index(readings, CtMeasurement, overlap->reading), overlap->phase,
                              overlap->share};
        double before = i > 0 && overlap[-1].reading == overlap->reading ? reached : 0;
        reached = before + overlap->share * (double)share.reading.value;
        if (!is_level)
            share.reading.value = llround(reached) - llround(before);
        if (!is_level || overlap->time > 0)
            g_array_append_val(shares, share);
    }
    return shares;
}
