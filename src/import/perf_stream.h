/* The records of one perf.data file in the order they were written, with compressed ones expanded. */
#pragma once

#include "import/perf_header.h"

typedef struct CtPerfStream CtPerfStream;

/* Reads from offset `start` to `end`, which lies past the end of a file that was cut off. */
CtPerfStream *ct_perf_stream_new(GBytes *file, size_t start, size_t end);
void ct_perf_stream_free(CtPerfStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtPerfStream, ct_perf_stream_free)

/* Whole, aligned, and valid until the next call. NULL at the end, or where nothing more can be read. */
const struct perf_event_header *ct_perf_stream_next(CtPerfStream *stream);

/* Where in the file the latest record, or the compressed one that held it, starts. */
size_t ct_perf_stream_offset(const CtPerfStream *stream);

/* Why it ended early, as in "is cut off", or NULL. */
const char *ct_perf_stream_problem(const CtPerfStream *stream);
