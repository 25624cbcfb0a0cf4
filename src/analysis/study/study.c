#include "analysis/study/study.h"

#include "analysis/loops/loop_table.h"
#include "analysis/phases/find.h"
#include "analysis/phases/phases.h"
#include "analysis/query/run.h"
#include "analysis/study/close_up.h"
#include "analysis/study/phase_table.h"
#include "base/notes.h"

enum {
    LEAST_BUCKETS_A_REPETITION = 8,
    SHOWN_LOOPS = 3,
};

static bool add_strips(CtStudy *study, CtResults *results, guint wanted, guint buckets, GError **error)
{
    static const char *const instructions[] = {"instructions", NULL};
    CtQuery query = {.by = "phase", .columns = instructions, .phases = wanted, .buckets = buckets};
    const CtPhases *phases = ct_phases_of(results, wanted, error);
    if (!phases || !(study->strip = ct_query_run(&query, results, error)))
        return false;
    CtCloseUp close_up = ct_close_up(phases);
    double bucket = (study->strip->axis.end - study->strip->axis.start) * 1e9 / buckets;
    if (close_up.period == 0 || close_up.period >= LEAST_BUCKETS_A_REPETITION * bucket)
        return true;
    query.from = close_up.from;
    query.to = close_up.to;
    return (study->close_up = ct_query_run(&query, results, error)) != NULL;
}

CtStudy *ct_study_new(CtResults *results, guint phases, guint buckets, GError **error)
{
    const CtQuery extensions = {
        .by = "extension",
        .where = (const char *const[]){"activity=work", NULL},
        .columns = (const char *const[]){"instructions", NULL},
    };
    const CtQuery phase_table = {.phases = phases, .no_samples = true};
    g_autoptr(CtStudy) study = g_new0(CtStudy, 1);
    study->findings = ct_notes_new();
    study->phases = ct_phase_table(&phase_table, results, error);
    if (!study->phases)
        return NULL;
    study->extensions = ct_query_run(&extensions, results, error);
    if (!study->extensions)
        return NULL;
    study->timeline = ct_query_run(&(CtQuery){.buckets = buckets}, results, error);
    if (!study->timeline)
        return NULL;
    if (!add_strips(study, results, phases, buckets, error))
        return NULL;
    g_autoptr(CtTable) loops = ct_loop_table(&(CtQuery){0}, results, NULL, error);
    if (!loops)
        return NULL;
    ct_loop_table_summarise(loops, SHOWN_LOOPS, study->findings);
    return g_steal_pointer(&study);
}

void ct_study_free(CtStudy *study)
{
    g_clear_pointer(&study->phases, ct_table_free);
    g_clear_pointer(&study->extensions, ct_table_free);
    g_clear_pointer(&study->timeline, ct_table_free);
    g_clear_pointer(&study->strip, ct_table_free);
    g_clear_pointer(&study->close_up, ct_table_free);
    g_ptr_array_unref(study->findings);
    g_free(study);
}
