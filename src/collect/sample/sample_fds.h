/* A plan's events, opened on a target. An inherited event can only write to a ring if it is tied to one CPU,
 * so there is a descriptor for each event on each CPU for each thread that was there at the start. */
#pragma once

#include "collect/sample/plan.h"
#include "collect/sample/rings.h"

typedef struct {
    int fd;
    uint64_t id; /* as its records, and those of its inherited copies, carry it */
    pid_t tid;
    CtStream *stream;
    uint64_t head_start; /* a tracker's time running when sampling began */
} CtSampleFd;

typedef struct CtSampleFds CtSampleFds;

/* Opens them disabled. For a command, `launched` is the process that is yet to exec it: tracking starts at
 * that exec, and so does sampling unless the target has a delay. The arguments must outlive them. */
CtSampleFds *ct_sample_fds_open(CtSamplePlan *plan, const CtTarget *target, pid_t launched,
                                const CtRings *rings, GPtrArray *notes, GError **error);
void ct_sample_fds_free(CtSampleFds *sample_fds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtSampleFds, ct_sample_fds_free)

/* Any thread may call the rest. */
void ct_sample_fds_start_tracking(const CtSampleFds *sample_fds);
void ct_sample_fds_start_sampling(const CtSampleFds *sample_fds);
void ct_sample_fds_stop(const CtSampleFds *sample_fds);

/* Of CtSampleFd; those of one thread are adjacent, and on each CPU the tracker's comes first. */
const GArray *ct_sample_fds_list(const CtSampleFds *sample_fds);

/* NULL for an id that is not one of these. */
const CtSampleFd *ct_sample_fds_find(const CtSampleFds *sample_fds, uint64_t id);
