#include "analysis/runs/repeats.h"

#include <math.h>

#include "result/simulated.h"

struct CtRunVariance {
    GHashTable *moments;
};

typedef struct {
    CtId run;
    double value; /* of that run so far */
    /* Of the runs before it, by Welford's method: raw squares of large counts would lose a small spread. */
    guint count;
    double mean;
    double squares;
} Moments;

static CtId first_of_series(const CtResult *result, CtId run)
{
    return run - MIN(ct_result_run(result, run)->repetition, run);
}

bool ct_run_is_timing(const CtResult *result, CtId run)
{
    return run > 1 && run <= ct_result_count(result, CT_RUNS) && ct_result_run(result, run)->repetition > 0 &&
           !ct_run_is_left_out(ct_result_run(result, run)) &&
           ct_result_event_of_kind(result, run - 1, CT_EVENT_BLOCKS) &&
           !ct_result_event_of_kind(result, run, CT_EVENT_BLOCKS);
}

bool ct_run_is_simulated(const CtResult *result, CtId run)
{
    return ct_result_event(result, ct_result_find_event(result, run, CT_L1_MISSES_NAME))->method ==
           CT_METHOD_SIMULATED;
}

bool ct_event_is_under_translator(const CtResult *result, const CtEvent *event)
{
    return event->method == CT_METHOD_SAMPLED && ct_result_event_of_kind(result, event->run, CT_EVENT_BLOCKS);
}

bool ct_event_is_left_out(const CtResult *result, const CtEvent *event)
{
    return ct_run_is_left_out(ct_result_run(result, event->run)) ||
           (event->method == CT_METHOD_SAMPLED &&
            (ct_run_is_timing(result, event->run + 1) || ct_run_is_simulated(result, event->run))) ||
           (event->is_background && ct_run_is_timing(result, event->run));
}

guint ct_event_repeats(const CtResult *result, const CtEvent *event)
{
    if (ct_event_is_left_out(result, event))
        return 0;
    CtId first = first_of_series(result, event->run);
    guint count = 0;
    for (CtId run = first; run <= ct_result_count(result, CT_RUNS) && first_of_series(result, run) == first;
         run++) {
        CtId id = ct_result_next_event(result, run, 0);
        while (id && (ct_result_event(result, id)->coverage == 0 ||
                      !g_str_equal(ct_result_event(result, id)->name, event->name)))
            id = ct_result_next_event(result, run, id);
        count += id && !ct_event_is_left_out(result, ct_result_event(result, id));
    }
    return MAX(count, 1);
}

double ct_event_weight(const CtResult *result, const CtEvent *event)
{
    if (event->is_level) /* averaged over time, in whichever run */
        return event->scale;
    guint repeats = ct_event_repeats(result, event);
    bool took_turns = event->method == CT_METHOD_SAMPLED && event->coverage > 0; /* counts come scaled */
    return repeats > 0 ? event->scale / repeats / (took_turns ? event->coverage : 1) : 0;
}

uint64_t ct_repeats_mean_duration(const CtResult *result, CtId first, guint *count)
{
    *count = ct_run_is_timing(result, first + 1);
    if (*count)
        return ct_result_run(result, first + 1)->duration;
    uint64_t nanoseconds = 0;
    for (CtId id = first; id <= ct_result_count(result, CT_RUNS) && first_of_series(result, id) == first;
         id++) {
        if (ct_run_is_left_out(ct_result_run(result, id)))
            continue;
        nanoseconds += ct_result_run(result, id)->duration;
        ++*count;
    }
    return nanoseconds / MAX(*count, 1);
}

CtRunVariance *ct_run_variance_new(void)
{
    CtRunVariance *run_variance = g_new(CtRunVariance, 1);
    run_variance->moments = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return run_variance;
}

void ct_run_variance_free(CtRunVariance *run_variance)
{
    g_hash_table_unref(run_variance->moments);
    g_free(run_variance);
}

static Moments with_run_closed(Moments moments)
{
    double step = moments.value - moments.mean;
    moments.mean += step / ++moments.count;
    moments.squares += step * (moments.value - moments.mean);
    moments.value = 0;
    return moments;
}

void ct_run_variance_add(CtRunVariance *run_variance, CtId run, guint runs, double part, double *deviation)
{
    Moments *moments = g_hash_table_lookup(run_variance->moments, deviation);
    if (!moments)
        g_hash_table_insert(run_variance->moments, deviation, moments = g_new0(Moments, 1));
    else if (moments->run != run)
        *moments = with_run_closed(*moments);
    moments->run = run;
    moments->value += part * runs;
    Moments all = with_run_closed(*moments);
    double absent = runs > all.count ? runs - all.count : 0; /* runs that gave it nothing */
    *deviation = sqrt((all.squares + all.mean * all.mean * all.count * absent / runs) / (runs - 1));
}
