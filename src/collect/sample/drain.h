/* A thread that empties the rings, whatever else the recorder is busy with, and hands their records on in
 * time order. */
#pragma once

#include "collect/sample/sample_fds.h"
#include "collect/sample/stack_sampler.h"
#include "collect/sample/wait_watcher.h"

typedef struct CtDrain CtDrain;

/* Pins each mapping in `ingest`. `stack_sampler` and `watcher`, unless they are NULL, see the records early
 * and add their own, whose id is 0. The arguments must outlive it. */
CtDrain *ct_drain_start(const CtRings *rings, const CtSampleFds *sample_fds, CtIngest *ingest,
                        CtStackSampler *stack_sampler, CtWaitWatcher *watcher, GError **error);
void ct_drain_free(CtDrain *drain);

/* Asks for one last reading. Any thread may call. */
void ct_drain_stop(CtDrain *drain);

/* The next record, which lasts until the next call. NULL if none comes before `deadline` (on ct_perf_now's
 * clock), or the last has been taken. One thread at a time may call this and the rest. */
const CtRecord *ct_drain_next(CtDrain *drain, uint64_t deadline);
bool ct_drain_is_finished(const CtDrain *drain);

/* How many samples gave up their copy of the stack because too many were waiting. */
uint64_t ct_drain_trimmed(const CtDrain *drain);
