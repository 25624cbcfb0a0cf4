/* What the readers in import/ are given. */
#pragma once

#include "import/import.h"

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
