/* What is to be imported, and what the readers in import/ are given of it. */
#pragma once

#include "result/writer.h"

typedef struct {
    const char *path;         /* "-" is standard input */
    const char *symfs;        /* a folder that holds the recorded machine's files, or NULL */
    bool sources;             /* store source text */
    char *const *source_path; /* more folders to look for it in, up to a NULL; or NULL */
} CtImport;

typedef struct {
    const CtImport *options;
    const char *name; /* for messages */
    int64_t written;  /* when the file was last changed, in nanoseconds since 1970 */
    /* The file's bytes (GBytes). `perf record --threads` writes a folder, whose other files follow. */
    GPtrArray *parts;
} CtInput;

bool ct_perf_data_recognise(GBytes *bytes);
bool ct_perf_data_import(const CtInput *input, CtWriter *writer, GError **error);
bool ct_stat_output_import(const CtInput *input, CtWriter *writer, GError **error);
