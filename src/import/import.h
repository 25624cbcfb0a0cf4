/* Makes a result from what perf wrote: a perf.data recording, or the output of `perf stat`. The kind is told
 * by the contents. Damaged input gives what can be read, with a note, or a message with the offset. */
#pragma once

#include "import/input.h"
#include "result/reader.h"
#include "result/writer.h"

/* Adds one run and its measurements. Publishing the writer is left to the caller. */
bool ct_import(const CtImport *import, CtWriter *writer, GError **error);

/* Opens a result, or imports one of perf's files into a temporary one that goes by the same name. */
CtResult *ct_import_open(const CtImport *import, GError **error);

/* Whether reading `path` uses it up, as with a pipe. */
bool ct_import_is_stream(const char *path);
