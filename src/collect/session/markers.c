#include "collect/session/markers.h"

#include "base/error.h"
#include "collect/perf/perf.h"
#include "markers/command_search.h"
#include "markers/logs.h"

struct CtRunMarkers {
    const CtTarget *target;
    CtMarkerChannel *channel; /* or NULL */
    GPtrArray *variables;
    CtPauses *pauses; /* or NULL */
    bool is_handed_over;
    CtMarkerLogs *logs; /* or NULL */
    CtIngest *ingest;   /* that has them */
    _Atomic uint64_t paused_at_start;
    _Atomic uint64_t paused_at_stop;
    _Atomic bool is_stopped;
};

static void list_variables(const CtTarget *target, const CtMarkerChannel *channel, GPtrArray *variables)
{
    g_autofree char *path = ct_marker_channel_path(channel);
    if (target->starts_paused || target->has_itt || ct_command_uses_itt(target->command))
        g_ptr_array_add(variables, g_strconcat("INTEL_LIBITTNOTIFY64=", path, NULL));
    const char *others = g_getenv("LD_PRELOAD");
    if (target->has_pcontrol)
        g_ptr_array_add(variables, g_strconcat("LD_PRELOAD=", path, others ? ":" : NULL, others, NULL));
}

CtRunMarkers *ct_run_markers_new(const CtTarget *target, GError **error)
{
    g_autoptr(GError) failure = NULL;
    CtMarkerChannel *channel = ct_target_takes_markers(target) ? ct_marker_channel_new(&failure) : NULL;
    if (failure && (target->starts_paused || target->has_itt || target->has_pcontrol)) {
        ct_fail(error, CT_ERROR_UNAVAILABLE, "the program's markers cannot reach the recorder, because %s.",
                failure->message);
        return NULL;
    }
    CtRunMarkers *markers = g_new0(CtRunMarkers, 1);
    markers->target = target;
    markers->channel = channel;
    markers->pauses = channel ? &ct_marker_channel_header(channel)->pauses : NULL;
    markers->variables = g_ptr_array_new_with_free_func(g_free);
    if (channel)
        list_variables(target, channel, markers->variables);
    return markers;
}

void ct_run_markers_free(CtRunMarkers *markers)
{
    if (markers->ingest)
        ct_ingest_use_markers(markers->ingest, NULL, 0);
    g_clear_pointer(&markers->logs, ct_marker_logs_free);
    g_clear_pointer(&markers->channel, ct_marker_channel_free);
    g_ptr_array_unref(markers->variables);
    g_free(markers);
}

CtMarkerChannel *ct_run_markers_channel(const CtRunMarkers *markers)
{
    return markers->channel;
}

const GPtrArray *ct_run_markers_variables(const CtRunMarkers *markers)
{
    return markers->variables;
}

void ct_run_markers_hand_over(CtRunMarkers *markers, CtPauses *pauses)
{
    markers->pauses = pauses;
    markers->is_handed_over = true;
    if (markers->channel)
        ct_marker_channel_ask(markers->channel, CT_MARKERS_WATCHED);
}

void ct_run_markers_begin(CtRunMarkers *markers, CtIngest *sampled, CtWriter *writer, uint64_t origin)
{
    if (markers->pauses)
        ct_pauses_set(markers->pauses, markers->target->starts_paused, origin);
    if (!markers->channel || markers->is_handed_over || !sampled)
        return;
    markers->logs = ct_marker_logs_new(markers->channel, writer);
    markers->ingest = sampled;
    ct_ingest_use_markers(sampled, markers->logs, origin);
}

static uint64_t paused_so_far(const CtRunMarkers *markers)
{
    return markers->pauses ? ct_pauses_total(markers->pauses, ct_perf_now()) : 0;
}

void ct_run_markers_start(CtRunMarkers *markers)
{
    markers->paused_at_start = markers->target->delay > 0 ? paused_so_far(markers) : 0;
}

void ct_run_markers_stop(CtRunMarkers *markers)
{
    if (markers->channel)
        ct_marker_channel_close(markers->channel);
    if (!markers->is_stopped)
        markers->paused_at_stop = paused_so_far(markers);
    markers->is_stopped = true;
}

void ct_run_markers_update(CtRunMarkers *markers)
{
    if (markers->logs)
        ct_marker_logs_trim(markers->logs, ct_perf_now());
}

uint64_t ct_run_markers_paused_time(const CtRunMarkers *markers)
{
    uint64_t paused = markers->is_stopped ? markers->paused_at_stop : paused_so_far(markers);
    return paused - MIN(paused, markers->paused_at_start);
}

bool ct_run_markers_saw_regions(const CtRunMarkers *markers)
{
    return markers->channel && ct_marker_channel_header(markers->channel)->has_regions;
}

void ct_run_markers_add_notes(CtRunMarkers *markers, bool is_whole, GPtrArray *notes)
{
    if (markers->channel)
        ct_marker_channel_add_notes(markers->channel, is_whole, notes);
    if (markers->logs)
        ct_marker_logs_add_notes(markers->logs, notes);
    if (markers->target->starts_paused && !markers->pauses->was_resumed)
        ct_notes_add(notes,
                     "Nothing was collected, because the program never resumed what --paused had paused. It "
                     "must call clocktick_resume or __itt_resume%s: see 'clocktick help regions'.",
                     markers->is_handed_over || markers->target->has_pcontrol
                         ? ", or MPI_Pcontrol(1)"
                         : ", since MPI_Pcontrol takes --exact unless the command's own program has it from "
                           "a shared library");
    else if (ct_run_markers_paused_time(markers) > 0)
        ct_notes_add(notes,
                     "The program paused collection for part of the run, which is left out of all but the "
                     "OS counters.");
}
