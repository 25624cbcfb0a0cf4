/* How completely each event was sampled: its coverage, and what was lost, throttled or never delivered. */
#pragma once

#include "collect/sample/sample_fds.h"
#include "result/writer.h"

/* Adds the plan's events to the result. */
void ct_sample_loss_add_events(CtSamplePlan *plan, CtWriter *writer, CtId run);

/* Once the rings have been read for the last time, finds the losses that no record has told of. */
void ct_sample_loss_add_last(CtSamplePlan *plan, const CtRings *rings);

/* Brings them up to date. `notes` is NULL until the last time, and then gets whatever went wrong. That time,
 * it returns the CPU time for which the descriptors were on their threads. */
uint64_t ct_sample_loss_update(const CtSamplePlan *plan, const CtSampleFds *sample_fds, CtWriter *writer,
                               CtId run, GPtrArray *notes);
