/* Events opened for counting on a target. Each descriptor is an event on a thread, a CPU or both. */
#pragma once

#include "collect/perf/perf.h"
#include "collect/target/target.h"
#include "events/spec.h"

typedef struct {
    int fd;
    guint spec; /* its index */
    CtPerfScope scope;
    /* A thread's event that is tied to one CPU stops whenever the thread is elsewhere. This descriptor runs
     * for exactly the time that the event should have, to tell that from multiplexing. -1 if not needed. */
    int clock;
    bool needs_enabling;
} CtCounterFd;

typedef struct CtCounterFds CtCounterFds;

/* The CPUs that an event is opened on, as an array of int; NULL if it follows its threads to any. */
GArray *ct_counter_fd_cpus(const CtEventSpec *spec, const CtTarget *target, bool per_cpu);

/* Opens them disabled; `launched` is as for ct_sample_fds_open. An event that the kernel refuses gets no
 * descriptor and a note. With `needs_one`, it is an error if that leaves none. `specs` and `target` must
 * outlive them. */
CtCounterFds *ct_counter_fds_open(const GPtrArray *specs, const CtTarget *target, pid_t launched,
                                  bool per_cpu, bool needs_one, GPtrArray *notes, GError **error);
void ct_counter_fds_free(CtCounterFds *counter_fds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtCounterFds, ct_counter_fds_free)

/* Any thread may call the rest. */
void ct_counter_fds_start(const CtCounterFds *counter_fds);
void ct_counter_fds_stop(const CtCounterFds *counter_fds);

/* Of CtCounterFd. */
const GArray *ct_counter_fds_list(const CtCounterFds *counter_fds);

/* `enabled` is the time for which it should have run. False for a pinned event that found no counter. */
bool ct_counter_fd_read(const CtCounterFd *counter_fd, CtPerfReading *reading);
