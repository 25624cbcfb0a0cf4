/* Turns a sample's registers, stack copy and kernel chain into frames in the result. */
#pragma once

#include "ingest/locations.h"

typedef struct CtStacks CtStacks;

/* `writer` and `locations` must outlive it. */
CtStacks *ct_stacks_new(CtWriter *writer, CtLocations *locations, const CtIngestOptions *options);
void ct_stacks_free(CtStacks *stacks);

/* Writes the measurement with its `stack` and `stack_end` set: now, or else, returning true, once a reading
 * stands in for it. `space` is that of the sample's process. */
bool ct_stacks_add(CtStacks *stacks, CtSpace *space, const CtRawSample *sample,
                   const CtMeasurement *measurement);

/* Writes the measurements that are due or, with `last`, all that are waiting. */
void ct_stacks_flush(CtStacks *stacks, bool last);

/* The thread has exited or called exec, so nothing known of its stack holds any longer. */
void ct_stacks_forget(CtStacks *stacks, int32_t tid);
