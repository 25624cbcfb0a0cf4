/* A recording's events as a result describes them. */
#pragma once

#include "import/perf_header.h"

/* False for one that has no samples to give: perf's own bookkeeping, or a hardware trace, which gets a note.
 */
bool ct_perf_event_is_sampled(const CtPerfEvent *event, CtWriter *writer);

/* Its strings are kept in `strings`. */
CtEvent ct_perf_event_describe(const CtPerfEvent *event, CtArch arch, GStringChunk *strings);

/* Events of one name would be summed, so a name that is in the set `taken` becomes "cycles#2", with a note.
 * The set owns the name that this gives. */
const char *ct_distinct_event_name(const char *name, GHashTable *taken, CtWriter *writer);
