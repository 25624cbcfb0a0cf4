/* Gives the records of a plan's events to ingest, and keeps each stream's counts. */
#pragma once

#include "collect/records.h"
#include "collect/taps.h"

typedef struct CtFeed CtFeed;

/* `origin` is the time at which the run started. `plan` and `ingest` must outlive the feed. */
CtFeed *ct_feed_new(const CtPlan *plan, const CtTarget *target, CtIngest *ingest, uint64_t origin);
void ct_feed_free(CtFeed *feed);

/* Records come in time order, each with the tap that wrote it. */
void ct_feed_record(CtFeed *feed, const CtTap *tap, const CtRecord *record);
