/* Gives the records of a plan's events to ingest, and keeps each stream's counts. */
#pragma once

#include "collect/perf/records.h"
#include "collect/sample/sample_fds.h"

typedef struct CtFeed CtFeed;

/* `origin` is the time at which the run started. `plan` and `ingest` must outlive the feed. */
CtFeed *ct_feed_new(const CtSamplePlan *plan, const CtTarget *target, CtIngest *ingest, uint64_t origin);
void ct_feed_free(CtFeed *feed);

/* Records come in time order, each with the descriptor that wrote it, or NULL for a reading. True for a
 * sample that waits for a reading of its thread. */
bool ct_feed_record(CtFeed *feed, const CtSampleFd *sample_fd, const CtRecord *record);
