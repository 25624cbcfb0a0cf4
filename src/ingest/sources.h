/* Stores source files in the result, each once. */
#pragma once

#include "ingest/raw.h"
#include "result/writer.h"
#include "symbols/image.h"

typedef struct CtSources CtSources;

/* Without the option `sources`, only their paths are stored. */
CtSources *ct_sources_new(CtWriter *writer, const CtIngestOptions *options);
void ct_sources_free(CtSources *sources);

/* The file that the debug information of `image` calls `path`, in a unit that was compiled in that folder. */
CtId ct_sources_add(CtSources *sources, CtImage *image, const char *path, const char *compiled_in);
