#include "analysis/tally/buckets.h"

#include <math.h>

#include "analysis/code/exact_columns.h"
#include "analysis/runs/repeats.h"
#include "analysis/runs/time_axis.h"
#include "analysis/tally/tally.h"
#include "base/error.h"

enum {
    /* Instructions are taken to run evenly within each of this many steps of time. */
    FINE_STEPS = 1 << 16,
};

static bool narrow_to_measured(CtResults *results, uint64_t *from, uint64_t *to, GError **error)
{
    uint64_t first = G_MAXUINT64;
    uint64_t last = 0;
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return false;
        ct_result_widen_to_times(result, &first, &last);
    }
    *from = MAX(*from, first);
    *to = MIN(*to, last + 1);
    if (first > last)
        return ct_fail(error, CT_ERROR_INPUT, "nothing was measured, so there is no timeline.");
    return *from < *to ||
           ct_fail(error, CT_ERROR_USAGE, "--time lies outside the run, which covers %.3f to %.3f s.",
                   first / 1e9, last / 1e9);
}

static bool counts_instructions(const CtResult *result, const CtEvent *event)
{
    if (event->kind == CT_EVENT_BLOCKS)
        return !ct_result_event_of_kind(result, event->run, CT_EVENT_INTERVALS);
    return event->kind == CT_EVENT_INTERVALS || g_str_equal(event->name, "instructions") ||
           g_str_has_prefix(event->name, "instructions:");
}

static void add_instructions(CtResult *result, const CtAxis *fine, double *steps)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
        const CtEvent *event = ct_result_event(result, id);
        if (!counts_instructions(result, event))
            continue;
        double weight = ct_event_weight(result, event);
        g_autoptr(GPtrArray) entries = ct_tally(result, id, &(CtScope){.axis = fine});
        for (guint i = 0; i < entries->len; i++) {
            const CtTallyEntry *entry = entries->pdata[i];
            steps[entry->key.bucket - 1] += weight * entry->value * MAX(entry->key.extent, 1);
        }
    }
}

static bool space_by_instructions(CtAxis *axis, CtResults *results, GError **error)
{
    g_autoptr(CtAxis) fine = ct_axis_new_even(FINE_STEPS, axis->edges[0], axis->edges[axis->count]);
    g_autofree double *steps = g_new0(double, FINE_STEPS);
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return false;
        add_instructions(result, fine, steps);
    }
    double total = 0;
    for (guint step = 0; step < FINE_STEPS; step++)
        total += steps[step];
    if (!(total > 0))
        return ct_fail(error, CT_ERROR_INPUT,
                       "--axis instructions needs a count of instructions, which this result lacks. "
                       "'clocktick record --exact' gives one on any x86-64 machine.");

    double before = 0;
    for (guint i = 0, step = 0; i <= axis->count; i++) {
        axis->marks[i] = round(total * i / axis->count);
        while (step + 1 < FINE_STEPS && before + steps[step] < axis->marks[i])
            before += steps[step++];
        double part = steps[step] > 0 ? CLAMP((axis->marks[i] - before) / steps[step], 0, 1) : 0;
        if (i > 0 && i < axis->count)
            axis->edges[i] =
                fine->edges[step] + (uint64_t)(part * (fine->edges[step + 1] - fine->edges[step]));
    }
    return true;
}

CtAxis *ct_axis_new(CtResults *results, guint count, bool by_instructions, uint64_t from, uint64_t to,
                    GError **error)
{
    if (!ct_time_axis_share(results, error) || !narrow_to_measured(results, &from, &to, error))
        return NULL;
    g_autoptr(CtAxis) axis = ct_axis_new_even(count, from, to);
    return !by_instructions || space_by_instructions(axis, results, error) ? g_steal_pointer(&axis) : NULL;
}
