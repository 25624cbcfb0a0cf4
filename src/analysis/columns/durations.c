#include "analysis/columns/durations.h"

#include <math.h>

#include "analysis/runs/repeats.h"
#include "analysis/tally/native_clock.h"
#include "analysis/tally/own_time.h"
#include "base/clock.h"
#include "base/notes.h"
#include "base/order.h"

typedef struct {
    int64_t start;
    int64_t end;
    int column; /* of one of the run's events, or -1 for the run itself */
    bool is_unknown;
} Span;

struct CtDurations {
    GArray *spans; /* by start */
};

static int compare_spans(const void *a, const void *b)
{
    return CT_COMPARE(((const Span *)a)->start, ((const Span *)b)->start);
}

/* How much of an exact run's duration was the program's own, or NAN. */
static double own_share(CtResult *result, CtId run)
{
    const CtRun *whole = ct_result_run(result, run);
    double elapsed = (double)(whole->duration - MIN(whole->paused, whole->duration)) / CT_NS_PER_SECOND;
    double own = elapsed;
    ct_own_time_correct(result, run, NULL, &own);
    return own / elapsed;
}

static void shorten(Span *span, double share)
{
    span->is_unknown |= isnan(share);
    if (!span->is_unknown && span->end > span->start)
        span->end = span->start + llround((double)(span->end - span->start) * MIN(share, 1));
}

/* Only their sum is known, so a part of such a run has no duration. */
static void leave_out_pauses(Span *span, const CtRun *run, const CtQuery *query)
{
    if (run->paused == 0)
        return;
    bool is_whole = query->from <= run->delay && (!query->to || query->to >= run->duration);
    shorten(span, is_whole ? MAX(0, 1 - (double)run->paused / (double)(run->duration - run->delay)) : NAN);
}

static void add_spans(GArray *spans, const CtQuery *query, CtResult *result, const CtTable *table)
{
    CtId runs = ct_result_count(result, CT_RUNS);
    g_autofree Span *of_run = g_new0(Span, runs + 1);
    for (CtId id = 1; id <= runs; id++) {
        const CtRun *run = ct_result_run(result, id);
        if (run->repetition > 0) {
            of_run[id] = of_run[id - MIN(run->repetition, id)];
            continue;
        }
        uint64_t duration = ct_repeats_mean_duration(result, id, &(guint){0});
        uint64_t start = ct_result_run_start(result, id);
        uint64_t from = query->from - MIN(start, query->from);
        uint64_t to = query->to ? query->to - MIN(start, query->to) : duration;
        of_run[id] = (Span){.start = run->started + MAX(from, run->delay),
                            .end = run->started + MIN(duration, to),
                            .column = -1,
                            .is_unknown = duration == 0 && run->complete};
        g_autoptr(CtNativeClock) clock = query->from || query->to ? ct_native_clock_new(result, id) : NULL;
        if (clock)
            of_run[id].end = of_run[id].start +
                             llround(ct_native_clock_span(clock, query->from, query->to ?: G_MAXUINT64));
        leave_out_pauses(&of_run[id], run, query);
        if (ct_result_event_of_kind(result, id, CT_EVENT_BLOCKS) && !ct_run_is_timing(result, id + 1))
            shorten(&of_run[id], own_share(result, id));
        g_array_append_val(spans, of_run[id]);
    }
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
        const CtEvent *event = ct_result_event(result, id);
        Span span = of_run[event->run];
        span.column = ct_table_find_column(table, event->name);
        if (span.column >= 0)
            g_array_append_val(spans, span);
    }
}

CtDurations *ct_durations_new(const CtQuery *query, CtResults *results, const CtTable *table, GError **error)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(Span));
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return NULL;
        add_spans(spans, query, result, table);
    }
    g_array_sort(spans, compare_spans);
    CtDurations *durations = g_new(CtDurations, 1);
    durations->spans = g_steal_pointer(&spans);
    return durations;
}

void ct_durations_free(CtDurations *durations)
{
    g_array_unref(durations->spans);
    g_free(durations);
}

void ct_durations_time_steps(CtResults *results, const CtAxis *axis, CtTable *table)
{
    g_autofree double *seconds = g_new0(double, axis->count);
    bool is_native = false, is_withheld = false;
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, NULL);
        for (CtId run = 1; result && run <= ct_result_count(result, CT_RUNS); run++) {
            g_autoptr(CtNativeClock) clock = ct_native_clock_new(result, run);
            for (guint i = 0; clock && i < axis->count; i++)
                seconds[i] =
                    fmax(seconds[i],
                         ct_native_clock_span(clock, axis->edges[i], axis->edges[i + 1]) / CT_NS_PER_SECOND);
            is_native |= clock != NULL;
            is_withheld |= !clock && ct_run_is_simulated(result, run);
        }
    }
    for (guint r = 0; (is_native || is_withheld) && r < table->rows->len; r++) {
        CtRow *row = table->rows->pdata[r];
        size_t step = CT_PARTITION_POINT(i, axis->count - 1, axis->marks[i + 1] <= row->labels[0].real);
        row->seconds = seconds[step] > 0 && !is_withheld ? seconds[step] : NAN;
    }
    if (is_native && !table->axis.by_instructions)
        ct_notes_add(table->notes,
                     "The axis has the seconds of the counted run, which was slower. A rate is for the "
                     "time that the native run took over the same work.");
}

static bool is_among(int column, const GArray *columns)
{
    for (guint i = 0; i < columns->len; i++)
        if ((int)g_array_index(columns, guint, i) == column)
            return true;
    return false;
}

double ct_durations_seconds(const CtDurations *durations, const GArray *columns)
{
    const GArray *spans = durations->spans;
    bool has_event = false;
    for (guint i = 0; i < spans->len && !has_event; i++)
        has_event = is_among(g_array_index(spans, Span, i).column, columns);

    double nanoseconds = 0;
    int64_t covered = INT64_MIN;
    for (guint i = 0; i < spans->len; i++) {
        const Span *span = &g_array_index(spans, Span, i);
        if (has_event && !is_among(span->column, columns))
            continue;
        if (span->is_unknown)
            return NAN;
        int64_t start = MAX(span->start, covered);
        nanoseconds += span->end > start ? (double)((uint64_t)span->end - (uint64_t)start) : 0;
        covered = MAX(covered, span->end);
    }
    return nanoseconds / CT_NS_PER_SECOND;
}
