/* Events opened for counting on a target. A meter is one descriptor: an event on a thread, a CPU or both. */
#pragma once

#include "collect/perf/perf.h"
#include "collect/target/target.h"
#include "events/spec.h"

typedef struct {
    int fd;
    guint spec; /* its index */
    CtPerfSite site;
    /* A thread's event that is tied to one CPU stops whenever the thread is elsewhere. This descriptor runs
     * for exactly the time that the event should have, to tell that from multiplexing. -1 if not needed. */
    int clock;
    bool needs_enabling;
} CtMeter;

typedef struct CtMeters CtMeters;

/* The CPUs that an event is opened on, as an array of int; NULL if it follows its threads to any. */
GArray *ct_meter_cpus(const CtEventSpec *spec, const CtTarget *target, bool per_cpu);

/* Opens them disabled; `launched` is as for ct_taps_open. An event that the kernel refuses gets no meter and
 * a note. With `needs_one`, it is an error if that leaves none. `specs` and `target` must outlive them. */
CtMeters *ct_meters_open(const GPtrArray *specs, const CtTarget *target, pid_t launched, bool per_cpu,
                         bool needs_one, GPtrArray *notes, GError **error);
void ct_meters_free(CtMeters *meters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtMeters, ct_meters_free)

/* Any thread may call the rest. */
void ct_meters_start(const CtMeters *meters);
void ct_meters_stop(const CtMeters *meters);

/* Of CtMeter. */
const GArray *ct_meters_list(const CtMeters *meters);

/* `enabled` is the time for which it should have run. False for a pinned event that found no counter. */
bool ct_meter_read(const CtMeter *meter, CtPerfReading *reading);
