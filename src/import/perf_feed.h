/* Gives a recording's records to ingest, and describes its events and its run in the result. */
#pragma once

#include "collect/perf/records.h"
#include "import/perf_header.h"

typedef struct CtPerfFeed CtPerfFeed;

/* Its arguments must outlive it, and the header must be complete. */
CtPerfFeed *ct_perf_feed_new(const CtInput *input, const CtPerfHeader *header, CtWriter *writer);
void ct_perf_feed_free(CtPerfFeed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtPerfFeed, ct_perf_feed_free)

/* Records come in time order. `data` is the feed, so that this can be a CtPerfVisitor. */
void ct_perf_feed_record(const CtPerfEvent *event, const CtRecord *record, void *data);

/* Gives the number of samples. */
uint64_t ct_perf_feed_finish(CtPerfFeed *feed);

/* The run that it adds to the result. */
CtId ct_perf_feed_run(const CtPerfFeed *feed);
