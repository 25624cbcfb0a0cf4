/* The recorder's end of the marker file (marker_file.h), for one run. The program can overwrite the file, so
 * whatever is read there is checked before it is followed. The session's thread calls, except where it says
 * so. Times are on the monotonic clock. */
#pragma once

#include "markers/marker_file.h"
#include "markers/region_names.h"

typedef struct CtMarkerChannel CtMarkerChannel;

/* Make it before any thread, and before the command is forked. */
CtMarkerChannel *ct_marker_channel_new(GError **error);
void ct_marker_channel_free(CtMarkerChannel *channel);

/* Where another process can open the file, which is also a shared library for ITT. The caller frees it. */
char *ct_marker_channel_path(const CtMarkerChannel *channel);

/* If that is how a mapping names the file, where this process can open it; otherwise NULL. The caller frees
 * it.
 */
char *ct_marker_file_find(const char *mapped_path);

/* Adds to the CT_MARKERS_ bits, before the command is released. */
void ct_marker_channel_ask(CtMarkerChannel *channel, uint32_t wishes);

/* Any thread may call these three. The rest of the memory is NULL until a marker has used it. */
CtMarkerHeader *ct_marker_channel_header(const CtMarkerChannel *channel);
CtMarkerMemory *ct_marker_channel_memory(CtMarkerChannel *channel);

/* From now on markers do nothing, and none waits. */
void ct_marker_channel_close(CtMarkerChannel *channel);

/* The id of a region's name in the result. */
CtId ct_marker_channel_name(CtMarkerChannel *channel, CtWriter *writer, uint32_t region);

/* Any thread may call these two. Whether the thread has ended; and giving its place to another after that. */
bool ct_marker_thread_has_ended(const CtMarkerThread *thread);
void ct_marker_thread_free(CtMarkerMemory *memory, CtMarkerThread *thread);

/* At the end of the run. If `is_whole`, regions that are still open lack an end. */
void ct_marker_channel_add_notes(CtMarkerChannel *channel, bool is_whole, GPtrArray *notes);
