#include "analysis/study.h"

#include <math.h>

#include "analysis/advice.h"
#include "analysis/phase_table.h"
#include "analysis/phases.h"
#include "base/notes.h"

enum {
    LEAST_BUCKETS_A_REPETITION = 8,
    CLOSE_UP_REPETITIONS = 3,
    SKIPPED_REPETITIONS = 10, /* past start-up, but where the stored timeline is still fine */
};

/* How often the phase that takes longest comes round. */
static double repetitions(const CtPhases *phases)
{
    const CtPhase *longest = &phases->phases[0];
    for (guint i = 1; i < phases->count; i++)
        longest = phases->phases[i].seconds > longest->seconds ? &phases->phases[i] : longest;
    return phases->count ? longest->occurrences : 0;
}

static bool add_strips(CtStudy *study, CtResults *results, guint wanted, guint buckets, GError **error)
{
    static const char *const instructions[] = {"instructions", NULL};
    CtQuery query = {.by = "phase", .columns = instructions, .phases = wanted, .buckets = buckets};
    const CtPhases *phases = ct_phases_of(results, wanted, error);
    if (!phases || !(study->strip = ct_query_run(&query, results, error)))
        return false;
    if (!(repetitions(phases) * LEAST_BUCKETS_A_REPETITION > buckets))
        return true;
    double length = study->strip->axis.end - study->strip->axis.start;
    double skipped = MIN(0.5, SKIPPED_REPETITIONS / repetitions(phases));
    query.from = llround((study->strip->axis.start + skipped * length) * 1e9);
    query.to = query.from + 1 + llround(CLOSE_UP_REPETITIONS * length / repetitions(phases) * 1e9);
    return (study->close_up = ct_query_run(&query, results, error)) != NULL;
}

CtStudy *ct_study_new(CtResults *results, guint phases, guint buckets, GError **error)
{
    const CtQuery extensions = {
        .by = "extension",
        .where = (const char *const[]){"activity=work", NULL},
        .columns = (const char *const[]){"instructions", NULL},
    };
    g_autoptr(CtStudy) study = g_new0(CtStudy, 1);
    study->advice = ct_notes_new();
    bool whole = (study->phases = ct_phase_table(&(CtQuery){.phases = phases}, results, error)) &&
                 (study->extensions = ct_query_run(&extensions, results, error)) &&
                 (study->timeline = ct_query_run(&(CtQuery){.buckets = buckets}, results, error)) &&
                 add_strips(study, results, phases, buckets, error) &&
                 ct_advise(results, study->advice, error);
    return whole ? g_steal_pointer(&study) : NULL;
}

void ct_study_free(CtStudy *study)
{
    g_clear_pointer(&study->phases, ct_table_free);
    g_clear_pointer(&study->extensions, ct_table_free);
    g_clear_pointer(&study->timeline, ct_table_free);
    g_clear_pointer(&study->strip, ct_table_free);
    g_clear_pointer(&study->close_up, ct_table_free);
    g_ptr_array_unref(study->advice);
    g_free(study);
}
