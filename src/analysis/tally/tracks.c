#include "analysis/tally/tracks.h"

#include <math.h>

#include "analysis/runs/repeats.h"
#include "analysis/tally/tally.h"

static void free_track(void *data)
{
    CtTrack *track = data;
    g_free(track->name);
    g_free(track->unit);
    g_free(track->values);
    g_free(track->weights);
    g_free(track);
}

static CtTrack *track_named(GPtrArray *tracks, const char *name, const CtEvent *event, const CtAxis *axis)
{
    for (guint i = 0; i < tracks->len; i++)
        if (g_str_equal(((const CtTrack *)tracks->pdata[i])->name, name))
            return tracks->pdata[i];
    CtTrack *track = g_new(CtTrack, 1);
    *track = (CtTrack){g_strdup(name),  g_strdup(event->unit),       event->method,
                       event->is_level, g_new0(double, axis->count), g_new0(double, axis->count)};
    g_ptr_array_add(tracks, track);
    return track;
}

static void add_entry(CtTrack *track, const CtTallyEntry *entry, double weight)
{
    track->values[entry->key.bucket - 1] += entry->value * weight;
    track->weights[entry->key.bucket - 1] += entry->count;
}

static void add_event(GPtrArray *tracks, CtResult *result, CtId id, const CtAxis *axis)
{
    const CtEvent *event = ct_result_event(result, id);
    g_autoptr(GPtrArray) entries = ct_tally(result, id, &(CtScope){CT_NEED_CPU, axis});
    double weight = ct_event_weight(result, event);
    bool several_sockets = false;
    for (guint i = 0; i < entries->len; i++)
        several_sockets |= ((const CtTallyEntry *)entries->pdata[i])->key.socket > 1;
    if (entries->len == 0)
        track_named(tracks, event->name, event, axis);
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        g_autofree char *name = several_sockets && entry->key.socket
                                    ? g_strdup_printf("%s, socket %u", event->name, entry->key.socket - 1)
                                    : g_strdup(event->name);
        add_entry(track_named(tracks, name, event, axis), entry, weight);
    }
}

/* The readings of all runs, which are of no socket. A job has too many to tally each run's apart. */
typedef struct {
    CtTrack *track;
    double weight;
    CtTally *tally;
} OsCounter;

static void add_os_counter(GArray *counters, CtTrack *track, CtResult *result, CtId id, const CtScope *scope)
{
    double weight = ct_event_weight(result, ct_result_event(result, id));
    guint at = 0;
    while (at < counters->len && (g_array_index(counters, OsCounter, at).track != track ||
                                  g_array_index(counters, OsCounter, at).weight != weight))
        at++;
    if (at == counters->len)
        g_array_append_vals(counters, &(OsCounter){track, weight, ct_tally_new(scope)}, 1);
    ct_tally_add(g_array_index(counters, OsCounter, at).tally, result, id);
}

static void finish_os_counter(const OsCounter *counter)
{
    g_autoptr(GPtrArray) entries = ct_tally_finish(counter->tally);
    for (guint i = 0; i < entries->len; i++)
        add_entry(counter->track, entries->pdata[i], counter->weight);
}

static bool is_track(const CtEvent *event)
{
    return event->kind == CT_EVENT_AMOUNTS && (event->is_background || ct_method_is_count(event->method));
}

GPtrArray *ct_tracks_new(CtResults *results, const CtAxis *axis, GError **error)
{
    g_autoptr(GPtrArray) tracks = g_ptr_array_new_with_free_func(free_track);
    if (!ct_results_get(results, 0, error))
        return NULL;
    g_autoptr(GArray) counters = g_array_new(FALSE, FALSE, sizeof(OsCounter));
    const CtScope scope = {0, axis};
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, NULL);
        for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
            const CtEvent *event = ct_result_event(result, id);
            if (!is_track(event) || ct_event_is_left_out(result, event))
                continue;
            if (event->is_background)
                add_os_counter(counters, track_named(tracks, event->name, event, axis), result, id, &scope);
            else
                add_event(tracks, result, id, axis);
        }
    }
    for (guint i = 0; i < counters->len; i++)
        finish_os_counter(&g_array_index(counters, OsCounter, i));
    for (guint i = 0; i < tracks->len; i++) {
        const CtTrack *track = tracks->pdata[i];
        for (guint bucket = 0; bucket < axis->count; bucket++) {
            double weight = track->weights[bucket];
            track->values[bucket] =
                weight == 0 ? NAN : track->values[bucket] / (track->is_level ? weight : 1);
        }
    }
    return g_steal_pointer(&tracks);
}
