#include "collect/count/readings.h"

#include "base/futex.h"
#include "collect/count/scaling.h"

typedef struct {
    CtMeasurement next; /* its `time` is that of the last, and its value what has been read since */
    bool has_run;       /* since the last */
    CtScaling scaling;
} FdState;

struct CtReadings {
    const GPtrArray *specs;
    const GArray *counter_fds;
    CtMarkerChannel *channel;
    CtRegionCounts *regions;
    FdState *fd_states;
    CtSpecTotals *totals;
    bool is_started;
    bool is_paused;
    uint64_t waits;
    int64_t own_switches; /* that markers have caused since the last measurement */
};

CtReadings *ct_readings_new(const GPtrArray *specs, const CtCounterFds *counter_fds,
                            const CtMeasurement *places, CtMarkerChannel *channel, CtRegionCounts *regions)
{
    const GArray *list = ct_counter_fds_list(counter_fds);
    CtReadings *readings = g_new(CtReadings, 1);
    *readings = (CtReadings){
        specs, list, channel, regions, g_new0(FdState, list->len), g_new0(CtSpecTotals, specs->len)};
    for (guint i = 0; i < list->len; i++)
        readings->fd_states[i].next = places[i];
    return readings;
}

void ct_readings_free(CtReadings *readings)
{
    g_free(readings->fd_states);
    g_free(readings->totals);
    g_free(readings);
}

static CtMarkerMemory *marker_memory(const CtReadings *readings)
{
    return readings->channel ? ct_marker_channel_memory(readings->channel) : NULL;
}

static bool is_collecting(const CtReadings *readings)
{
    return readings->is_started && !readings->is_paused;
}

/* The threads come first, so that the whole has all that its parts have. */
static void read_all(CtReadings *readings)
{
    if (readings->regions && marker_memory(readings))
        ct_region_counts_read_all(readings->regions, marker_memory(readings), is_collecting(readings));
    for (guint i = 0; i < readings->specs->len; i++)
        readings->totals[i].enabled = readings->totals[i].running = 0;
    for (guint i = 0; readings->is_started && i < readings->counter_fds->len; i++) {
        const CtCounterFd *counter_fd = &g_array_index(readings->counter_fds, CtCounterFd, i);
        CtSpecTotals *totals = &readings->totals[counter_fd->spec];
        FdState *fd_state = &readings->fd_states[i];
        CtPerfReading reading;
        if (!ct_counter_fd_read(counter_fd, &reading)) {
            totals->is_evicted = true;
            continue;
        }
        totals->enabled += reading.enabled;
        totals->running += reading.running;
        int64_t value;
        if (!ct_scaling_advance(&fd_state->scaling, &reading, &value))
            continue;
        fd_state->has_run = true;
        fd_state->next.value += readings->is_paused ? 0 : value;
    }
}

static bool markers_have_paused(const CtReadings *readings)
{
    return readings->channel &&
           g_atomic_int_get(&ct_marker_channel_header(readings->channel)->pauses.is_paused);
}

void ct_readings_start(CtReadings *readings, uint64_t time)
{
    read_all(readings);
    readings->is_started = true;
    readings->is_paused = markers_have_paused(readings);
    for (guint i = 0; i < readings->counter_fds->len; i++)
        readings->fd_states[i].next.time = time;
}

void ct_readings_serve_markers(CtReadings *readings)
{
    CtMarkerMemory *memory = marker_memory(readings);
    for (guint place = 0; memory && place < MIN(memory->header.thread_count, CT_MARKER_THREAD_LIMIT);
         place++) {
        uint32_t *is_waiting = &memory->threads[place].is_waiting;
        if (!g_atomic_int_get(is_waiting))
            continue;
        readings->waits++;
        readings->own_switches += is_collecting(readings);
        if (readings->regions)
            ct_region_counts_follow(readings->regions, memory, place, is_collecting(readings));
        if (markers_have_paused(readings) != readings->is_paused) {
            read_all(readings);
            readings->is_paused = !readings->is_paused;
        }
        g_atomic_int_set(is_waiting, false);
        ct_futex_wake(is_waiting);
    }
}

/* Regions are counted only where a spec has one descriptor. What they have beyond the whole, as estimates
 * may, is taken from its next measurement. */
static void take_regions(const GArray *sums, guint spec, CtMeasurement *whole, GArray *measurements)
{
    for (guint i = 0; sums && i < sums->len; i++) {
        const CtRegionCount *sum = &g_array_index(sums, CtRegionCount, i);
        if (sum->spec != spec)
            continue;
        CtMeasurement part = *whole;
        part.region = sum->region;
        part.value = sum->value;
        whole->value -= sum->value;
        g_array_append_val(measurements, part);
    }
}

void ct_readings_take(CtReadings *readings, uint64_t time, GArray *measurements)
{
    read_all(readings);
    g_autoptr(GArray) sums = readings->regions ? ct_region_counts_take(readings->regions) : NULL;
    g_autofree int64_t *discounted = g_new0(int64_t, readings->specs->len);
    for (guint i = 0; i < readings->counter_fds->len; i++) {
        guint spec = g_array_index(readings->counter_fds, CtCounterFd, i).spec;
        FdState *fd_state = &readings->fd_states[i];
        if (!fd_state->has_run)
            continue;
        CtMeasurement whole = fd_state->next;
        whole.span = time - whole.time;
        whole.time = time;
        if (ct_spec_counts_switches(readings->specs->pdata[spec])) {
            int64_t own = CLAMP(whole.value, 0, readings->own_switches - discounted[spec]);
            whole.value -= own;
            discounted[spec] += own;
        }
        readings->totals[spec].total += whole.value;
        take_regions(sums, spec, &whole, measurements);
        fd_state->has_run = false;
        fd_state->next.time = time;
        fd_state->next.value = MIN(whole.value, 0);
        readings->totals[spec].total -= fd_state->next.value;
        whole.value -= fd_state->next.value;
        g_array_append_val(measurements, whole);
    }
    readings->own_switches = 0;
}

const CtSpecTotals *ct_readings_totals(const CtReadings *readings, guint spec)
{
    return &readings->totals[spec];
}

uint64_t ct_readings_waits(const CtReadings *readings)
{
    return readings->waits;
}
