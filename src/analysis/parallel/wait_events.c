#include "analysis/parallel/wait_events.h"

#include <math.h>

#include "analysis/parallel/delays.h"
#include "analysis/parallel/job_finder.h"
#include "analysis/runs/time_axis.h"
#include "base/notes.h"
#include "base/order.h"

enum {
    BATCH = 256,
    /* What a long measurement is charged varies along it, so it is cut into pieces of this many steps. */
    STEPS_IN_PIECE = 16,
};

const char *const ct_wait_event_names[CT_WAIT_EVENT_COUNT] = {CT_WAIT_CAUSED, CT_WAIT, CT_USEFUL};

typedef struct {
    CtSurvey *survey;
    CtBlameShift *blame; /* NULL until it is needed */
    CtDelays *delays;    /* likewise */
} Derivation;

typedef struct {
    Derivation *derivation;
    const CtParallelProcess *process; /* of the event's run, the one with the most threads */
    CtWaitEvent quantity;
    CtId event;
} Source;

typedef struct {
    const Derivation *derivation;
    guint result_index;
    CtId event;
    CtWaitEvent quantity;
    CtMeasurementVisitor *visit;
    void *data;
    size_t count;
    CtMeasurement batch[BATCH];
} Scan;

static void flush(Scan *scan)
{
    if (scan->count > 0)
        scan->visit(scan->batch, scan->count, scan->data);
    scan->count = 0;
}

/* The part of `time` from `from` to `to`, times `rate`. */
static void add_part(Scan *scan, const CtThreadTime *time, uint64_t from, uint64_t to, double rate)
{
    CtMeasurement *part = &scan->batch[scan->count];
    *part = *time->measurement;
    double value = rate * ct_thread_time_within(time, from, to);
    if (!(value >= 1 && value < (double)G_MAXINT64))
        return;
    part->event = scan->event;
    part->value = llround(value);
    part->time = to;
    part->span = part->span ? to - from : 0;
    part->flags &= ~CT_SAMPLE_AWAITS_WORK;
    if (time->class.activity != CT_IN_PROGRAM) {
        ct_classifier_move_to_site(scan->derivation->survey->classifier, time->class.call, part);
        part->stack_end = time->stack_end;
    }
    if (++scan->count == BATCH)
        flush(scan);
}

static void add_moved_part(Scan *scan, const CtThreadTime *time, uint64_t from, uint64_t to, double rate)
{
    CtMeasurement moved =
        *ct_delays_next_cause(scan->derivation->delays, time, rate * ct_thread_time_within(time, from, to));
    moved.span = time->measurement->span;
    moved.value = time->measurement->value;
    CtThreadTime in_cause = *time;
    in_cause.measurement = &moved;
    add_part(scan, &in_cause, from, to, rate);
}

static void add_charges(Scan *scan, const CtParallelProcess *process, const CtThreadTime *time, uint64_t from,
                        uint64_t to)
{
    const CtBlameShift *shift = scan->derivation->blame;
    double piece = STEPS_IN_PIECE * ct_blame_shift_step(shift, process);
    for (uint64_t end; from < to; from = end) {
        end = time->measurement->span && (double)(to - from) > piece ? from + (uint64_t)piece : to;
        CtWaitCharge blame = ct_blame_shift_of(shift, process, time->class.activity, from, end);
        double moved =
            blame.for_peers > 0 ? blame.for_peers * ct_delays_moved_share(scan->derivation->delays, time) : 0;
        add_part(scan, time, from, end, blame.charge - moved);
        if (moved > 0)
            add_moved_part(scan, time, from, end, moved);
    }
}

static void add_time(const CtThreadTime *time, void *data)
{
    Scan *scan = data;
    CtActivity activity = time->class.activity;
    if (scan->quantity == (activity == CT_IN_PROGRAM ? CT_OF_WAIT : CT_OF_USEFUL))
        return;
    const CtSurvey *survey = scan->derivation->survey;
    const CtParallelProcess *process =
        ct_survey_process(survey, scan->result_index, time->measurement->thread);
    uint64_t from = time->from, to = time->to;
    if (!process || !ct_survey_narrow(survey, process, activity, &from, &to))
        return;
    if (scan->quantity == CT_OF_WAIT_CAUSED)
        add_charges(scan, process, time, from, to);
    else
        add_part(scan, time, from, to, 1);
}

static void scan_event(uint64_t from G_GNUC_UNUSED, uint64_t to G_GNUC_UNUSED,
                       CtMembers ignored G_GNUC_UNUSED, CtMeasurementVisitor *visit, void *visit_data,
                       void *data)
{
    const Source *source = data;
    Derivation *derivation = source->derivation;
    const CtParallelProcess *process = source->process;
    if (ct_result_event(process->result, source->event)->coverage == 0)
        return;
    if (source->quantity == CT_OF_WAIT_CAUSED) {
        derivation->blame = derivation->blame ?: ct_blame_shift_new(derivation->survey);
        derivation->delays = derivation->delays ?: ct_delays_new(derivation->survey, derivation->blame);
        ct_blame_shift_start_run(derivation->blame, process);
        ct_delays_start_run(derivation->delays, process);
    }
    Scan scan = {derivation, process->result_index, source->event, source->quantity, visit, visit_data};
    ct_wall_scan(derivation->survey->classifier, process->result, process->event, add_time, &scan);
    flush(&scan);
}

/* For each of the result's runs that takes part, its process with the most threads. */
static GPtrArray *runs_of(const CtSurvey *survey, guint index)
{
    void **all = survey->processes->pdata;
    guint count = survey->processes->len;
    GPtrArray *runs = g_ptr_array_new();
    guint at = CT_PARTITION_POINT(i, count, ((const CtParallelProcess *)all[i])->result_index < index);
    for (; at < count && ((const CtParallelProcess *)all[at])->result_index == index; at++) {
        const CtParallelProcess *process = all[at], *before = runs->len ? runs->pdata[runs->len - 1] : NULL;
        if (!before || before->run != process->run)
            g_ptr_array_add(runs, all[at]);
        else if (process->threads > before->threads)
            runs->pdata[runs->len - 1] = all[at];
    }
    return runs;
}

static void add_events(CtResult *result, guint index, void *data)
{
    Derivation *derivation = data;
    g_autoptr(GPtrArray) runs = runs_of(derivation->survey, index);
    for (guint i = 0; i < runs->len; i++) {
        const CtParallelProcess *process = runs->pdata[i];
        for (CtWaitEvent quantity = 0; quantity < CT_WAIT_EVENT_COUNT; quantity++) {
            CtEvent event = *ct_result_event(result, process->event);
            event.name = event.encoding = ct_wait_event_names[quantity];
            event.lost = event.throttled = 0;
            if (quantity == CT_OF_WAIT_CAUSED && !ct_survey_job(derivation->survey, process->job)->is_whole)
                event.coverage = 0;
            Source *source = g_memdup2(&(Source){derivation, process, quantity}, sizeof *source);
            source->event =
                ct_result_derive_event(result, &event, (CtEventSource){scan_event, source, g_free});
        }
    }
}

static void free_derivation(void *data)
{
    Derivation *derivation = data;
    g_clear_pointer(&derivation->delays, ct_delays_free);
    g_clear_pointer(&derivation->blame, ct_blame_shift_free);
    ct_survey_free(derivation->survey);
    g_free(derivation);
}

static const CtAmendment amendment = {add_events, free_derivation};

const CtSurvey *ct_wait_events_survey(const CtResults *results)
{
    const Derivation *derivation = ct_results_amended(results, &amendment);
    return derivation ? derivation->survey : NULL;
}

const CtSurvey *ct_wait_events_derive(CtResults *results, GError **error)
{
    if (ct_wait_events_survey(results))
        return ct_wait_events_survey(results);
    CtSurvey *survey = ct_survey_new(results, error);
    if (!survey)
        return NULL;
    ct_classifier_derive_sites(survey->classifier);
    ct_results_amend(results, &amendment, g_memdup2(&(Derivation){survey}, sizeof(Derivation)));
    ct_time_axis_drop_note(results);
    ct_notes_extend(ct_results_notes(results), survey->notes);
    return survey;
}
