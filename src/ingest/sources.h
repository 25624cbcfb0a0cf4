/* Stores source files in the result, each once. */
#pragma once

#include "result/writer.h"
#include "symbols/image.h"

typedef struct CtSources CtSources;

/* Without `store_text`, only their paths are stored. */
CtSources *ct_sources_new(CtWriter *writer, bool store_text);
void ct_sources_free(CtSources *sources);

/* The file that the debug information of `image` calls `path`. */
CtId ct_sources_add(CtSources *sources, CtImage *image, const char *path);
