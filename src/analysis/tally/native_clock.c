/* The counted run is cut into steps. In each, the time in which something ran shrinks as its samples do. The
 * rest was waiting, and shares out whatever that leaves of the native run's length. */
#include "analysis/tally/native_clock.h"

#include <math.h>

#include "analysis/runs/repeats.h"
#include "analysis/tally/tally.h"
#include "base/clock.h"

enum {
    MOST_STEPS = 200,
    SHORTEST_STEP = 30 * CT_NS_PER_MS, /* of the native run: a shorter one has too few samples */
};

/* With less of the counted run spent waiting, the gaps between samples are mere chance. */
static const double LEAST_WAITING = 0.1;

struct CtNativeClock {
    CtAxis *axis;
    double *steps; /* native nanoseconds */
};

static double *sampled_time(CtResult *result, CtId run, const CtAxis *axis)
{
    double *steps = g_new0(double, axis->count);
    CtId event = ct_result_find_event(result, run, "cpu-clock");
    g_autoptr(GPtrArray) entries = event ? ct_tally(result, event, &(CtScope){.axis = axis}) : NULL;
    for (guint i = 0; entries && i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        steps[entry->key.bucket - 1] += entry->value;
    }
    return steps;
}

CtNativeClock *ct_native_clock_new(CtResult *result, CtId run)
{
    const CtRun *counted = ct_result_run(result, run),
                *native = ct_result_run(result, run + ct_run_is_timing(result, run + 1));
    if (native == counted || counted->duration <= counted->delay + MOST_STEPS ||
        native->duration <= native->delay)
        return NULL;
    double length = (double)(native->duration - native->delay);
    CtAxis *axis = ct_axis_new_even((guint)CLAMP(length / SHORTEST_STEP, 1, MOST_STEPS), counted->delay,
                                    counted->duration);
    g_autofree double *slow = sampled_time(result, run, axis);
    g_autofree double *waits = g_new(double, axis->count);
    double *steps = sampled_time(result, run + 1, axis);
    double working = 0, waiting = 0;
    for (guint i = 0; i < axis->count; i++) {
        double step = (double)(axis->edges[i + 1] - axis->edges[i]), busy = fmin(step, slow[i]);
        working += steps[i] = busy > 0 ? steps[i] * busy / slow[i] : 0;
        waiting += waits[i] = step - busy;
    }
    bool has_waits = waiting > LEAST_WAITING * (double)(counted->duration - counted->delay);
    double left = has_waits ? fmax(length - working, 0) : 0;
    for (guint i = 0; i < axis->count; i++)
        steps[i] = (working > 0 ? steps[i] * (length - left) / working : 0) +
                   (left > 0 ? waits[i] * left / waiting : 0);
    return g_memdup2(&(CtNativeClock){axis, steps}, sizeof(CtNativeClock));
}

void ct_native_clock_free(CtNativeClock *clock)
{
    ct_axis_free(clock->axis);
    g_free(clock->steps);
    g_free(clock);
}

double ct_native_clock_span(const CtNativeClock *clock, uint64_t from, uint64_t to)
{
    double sum = 0;
    for (guint i = 0; i < clock->axis->count; i++) {
        uint64_t start = clock->axis->edges[i], end = clock->axis->edges[i + 1];
        if (MIN(end, to) > MAX(start, from))
            sum += clock->steps[i] * (double)(MIN(end, to) - MAX(start, from)) / (double)(end - start);
    }
    return sum;
}
