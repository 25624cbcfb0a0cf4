/* Gives the records of a plan's events to ingest, and keeps each stream's counts. */
#pragma once

#include "collect/perf/records.h"
#include "collect/sample/sample_fds.h"
#include "collect/wall/wall_clock.h"

typedef struct CtFeed CtFeed;

/* `origin` is the time at which the run started. `plan`, `ingest` and `wall_clock`, which may be NULL, must
 * outlive the feed. */
CtFeed *ct_feed_new(const CtSamplePlan *plan, const CtTarget *target, CtIngest *ingest,
                    CtWallClock *wall_clock, uint64_t origin);
void ct_feed_free(CtFeed *feed);

/* Records come in time order, each with the descriptor that wrote it, or NULL for the recorder's own. True
 * for a sample that waits for a reading of its thread. */
bool ct_feed_record(CtFeed *feed, const CtSampleFd *sample_fd, const CtRecord *record);
