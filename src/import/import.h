/* Makes a result from what perf wrote: a perf.data recording, or the output of `perf stat`. The kind is told
 * by the contents. Damaged input gives what can be read, with a note, or a message with the offset. */
#pragma once

#include "result/reader.h"
#include "result/writer.h"

typedef struct {
    const char *path;         /* "-" is standard input */
    const char *symfs;        /* a folder that holds the recorded machine's files, or NULL */
    bool sources;             /* store source text */
    char *const *source_path; /* more folders to look for it in, up to a NULL; or NULL */
} CtImport;

/* Adds one run and its measurements. Publishing the writer is left to the caller. */
bool ct_import(const CtImport *import, CtWriter *writer, GError **error);

/* Opens a result, or imports one of perf's files into a temporary one that goes by the same name. */
CtResult *ct_import_open(const CtImport *import, GError **error);

/* Whether reading `path` uses it up, as with a pipe. */
bool ct_import_is_stream(const char *path);
