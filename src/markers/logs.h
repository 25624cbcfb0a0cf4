/* Says which region a thread was in, and whether collection was paused, from the logs in the marker file.
 * Those are read where they lie, and freed some time after the samples have passed. One thread at a time may
 * call. Times are on the monotonic clock. */
#pragma once

#include "markers/channel.h"

typedef struct CtMarkerLogs CtMarkerLogs;

/* The arguments must outlive them. Call it once collection is paused, if it starts so. */
CtMarkerLogs *ct_marker_logs_new(CtMarkerChannel *channel, CtWriter *writer);
void ct_marker_logs_free(CtMarkerLogs *logs);

/* The id of the region's name, or 0. */
CtId ct_marker_logs_region(CtMarkerLogs *logs, int32_t tid, uint64_t time);
bool ct_marker_logs_is_paused(CtMarkerLogs *logs, uint64_t time);

/* The nanoseconds between those times for which it was not. */
uint64_t ct_marker_logs_unpaused(CtMarkerLogs *logs, uint64_t from, uint64_t to);

/* The thread executed another program then, and so left its regions. */
void ct_marker_logs_exec(CtMarkerLogs *logs, int32_t tid, uint64_t time);

/* Call it often, to free what no sample will need. */
void ct_marker_logs_trim(CtMarkerLogs *logs, uint64_t now);

void ct_marker_logs_add_notes(const CtMarkerLogs *logs, GPtrArray *notes);
