/* A trace in the JSON trace event format: a slice on its thread for each occurrence of a phase, and a counter
 * track for each column of `timeline`. Times are in microseconds. */
#include "analysis/axis.h"
#include "analysis/phases/find.h"
#include "analysis/phases/phases.h"
#include "analysis/query/run.h"
#include "analysis/tally/buckets.h"
#include "base/notes.h"
#include "render/document.h"
#include "render/export.h"

enum {
    MOST_BUCKETS = 1000,
    /* Shorter steps would show the noise of sampling. */
    SHORTEST_BUCKET = 20 * 1000 * 1000,
    /* Ranks on different hosts may share a process id, so results are numbered as processes from 2. */
    COUNTERS_PID = 1,
    FIRST_RESULT_PID = 2,
};

static void open_event(CtDocument *trace, const char *kind, const char *name, guint pid)
{
    ct_document_open(trace, NULL, '{');
    ct_document_text(trace, "ph", kind);
    ct_document_text(trace, "name", name);
    ct_document_number(trace, "pid", pid);
}

/* Leaves `args` open. */
static void open_arguments(CtDocument *trace, const char *name, double value)
{
    ct_document_number(trace, name, value);
    ct_document_open(trace, "args", '{');
}

static void close_event(CtDocument *trace)
{
    ct_document_close(trace, '}');
    ct_document_close(trace, '}');
    fputc('\n', trace->out);
}

static void write_name(CtDocument *trace, const char *of, guint pid, guint tid, const char *name)
{
    open_event(trace, "M", of, pid);
    open_arguments(trace, "tid", tid);
    ct_document_text(trace, "name", name);
    close_event(trace);
}

/* Threads go by their number in the result, after `first_tid`. */
static void write_phases(CtDocument *trace, const CtResult *result, guint index, guint first_tid,
                         const CtPhases *phases)
{
    guint pid = FIRST_RESULT_PID + index;
    const CtRun *run = ct_result_first_run(result);
    g_autofree char *title = g_strdup_printf("%s: %s", ct_result_path(result), run->command);
    write_name(trace, "process_name", pid, 0, title);
    const GArray *stretches = phases->maps[index]->stretches;
    for (guint i = 0; i < stretches->len; i++) {
        const CtPhaseStretch *stretch = &g_array_index(stretches, CtPhaseStretch, i);
        if (i == 0 || stretch[-1].thread != stretch->thread) {
            const CtThread *thread = ct_result_thread(result, stretch->thread);
            g_autofree char *name = g_strdup_printf("%s (%d)", thread->name, thread->tid);
            write_name(trace, "thread_name", pid, first_tid + stretch->thread, name);
        }
        if (!stretch->phase)
            continue;
        open_event(trace, "X", phases->phases[stretch->phase - 1].label, pid);
        ct_document_text(trace, "cat", "phase");
        ct_document_number(trace, "tid", first_tid + stretch->thread);
        ct_document_number(trace, "ts", stretch->start / 1e3);
        open_arguments(trace, "dur", (stretch->end - stretch->start) / 1e3);
        ct_document_number(trace, "phase", stretch->phase);
        close_event(trace);
    }
}

static char *counter_unit(const CtColumn *column)
{
    const char *method = ct_method_name(column->method);
    if (!ct_column_has_shares(column))
        return g_strdup_printf("(%s%s%s)", column->unit, *column->unit ? ", " : "", method);
    return g_str_equal(column->unit, "ns") ? g_strdup_printf("(CPUs, %s)", method)
                                           : g_strdup_printf("(%s/s, %s)", column->unit, method);
}

/* Counts become rates, which mean the same at any zoom. A missing value has no point. */
static void write_counter(CtDocument *trace, const CtTable *timeline, guint index)
{
    const CtColumn *column = ct_table_column(timeline, index);
    g_autofree char *unit = counter_unit(column);
    for (guint i = 0; i < timeline->rows->len; i++) {
        const CtRow *row = timeline->rows->pdata[i];
        double start = row->labels[0].real, seconds = row->labels[1].real - start;
        double value = row->cells[index].value;
        if (ct_column_has_shares(column))
            value /= g_str_equal(column->unit, "ns") ? seconds * 1e9 : seconds;
        if (!isfinite(value))
            continue;
        open_event(trace, "C", column->name, COUNTERS_PID);
        open_arguments(trace, "ts", start * 1e6);
        ct_document_number(trace, unit, value);
        close_event(trace);
    }
}

static CtTable *query_timeline(const CtExport *export, GError **error)
{
    g_autoptr(CtAxis) whole = ct_axis_new(export->results, 1, false, 0, G_MAXUINT64, error);
    if (!whole)
        return NULL;
    CtQuery query = export->query;
    query.buckets = CLAMP((whole->edges[1] - whole->edges[0]) / SHORTEST_BUCKET, 1, MOST_BUCKETS);
    query.sort = "start";
    return ct_query_run(&query, export->results, error);
}

bool ct_export_perfetto(const CtExport *export, FILE *out, GError **error)
{
    g_autoptr(CtTable) timeline = query_timeline(export, error);
    if (!timeline)
        return false;
    ct_notes_extend(export->notes, timeline->notes);
    g_autoptr(GError) no_phases = NULL;
    const CtPhases *phases = ct_phases_of(export->results, export->query.phases, &no_phases);
    if (!phases)
        ct_notes_add(export->notes, "The trace has no phases: %s", no_phases->message);
    else if (ct_query_has_under(&export->query))
        ct_notes_add(export->notes,
                     "--under chooses what the counters show. The phases are those of the whole run.");

    CtDocument trace = {out};
    ct_document_open(&trace, NULL, '{');
    ct_document_open(&trace, "traceEvents", '[');
    write_name(&trace, "process_name", COUNTERS_PID, 0, "counters");
    for (guint i = 0; i < timeline->columns->len; i++)
        write_counter(&trace, timeline, i);
    guint count = ct_results_count(export->results);
    for (guint index = 0, first_tid = FIRST_RESULT_PID + count; phases && index < count; index++) {
        const CtResult *result = ct_results_get(export->results, index, error);
        if (!result)
            return false;
        write_phases(&trace, result, index, first_tid, phases);
        first_tid += ct_result_count(result, CT_THREADS) + 1;
    }
    ct_document_close(&trace, ']');
    ct_document_close(&trace, '}');
    fputc('\n', out);
    return true;
}
