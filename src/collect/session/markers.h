/* The markers of one run: makes the channel for them, gives their logs to ingest, and keeps track of pauses.
 */
#pragma once

#include "collect/target/target.h"
#include "ingest/ingest.h"
#include "markers/channel.h"

typedef struct CtRunMarkers CtRunMarkers;

/* Make it before the command is forked. It fails only if the target needs markers and there can be none. */
CtRunMarkers *ct_run_markers_new(const CtTarget *target, GError **error);
void ct_run_markers_free(CtRunMarkers *markers);

/* NULL if there is none. */
CtMarkerChannel *ct_run_markers_channel(const CtRunMarkers *markers);

/* What to add to the command's environment, as NAME=VALUE. */
const GPtrArray *ct_run_markers_variables(const CtRunMarkers *markers);

/* For a source that sees the markers by itself. `pauses` must last as long as the source. */
void ct_run_markers_hand_over(CtRunMarkers *markers, CtPauses *pauses);

/* Just before the command is released. `sampled` is NULL unless the run takes samples. */
void ct_run_markers_begin(CtRunMarkers *markers, CtIngest *sampled, CtWriter *writer, uint64_t origin);

/* When measuring starts and stops. Any thread may call these. */
void ct_run_markers_start(CtRunMarkers *markers);
void ct_run_markers_stop(CtRunMarkers *markers);

/* Call it after each feeding. */
void ct_run_markers_update(CtRunMarkers *markers);

/* The nanoseconds for which measuring has been paused so far. */
uint64_t ct_run_markers_paused_time(const CtRunMarkers *markers);

bool ct_run_markers_saw_regions(const CtRunMarkers *markers);

/* After the run. `is_whole` says that the command has exited by itself. */
void ct_run_markers_add_notes(CtRunMarkers *markers, bool is_whole, GPtrArray *notes);
