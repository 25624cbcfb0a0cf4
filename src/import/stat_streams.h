/* Sorts the text of a `perf stat` file by who printed it. A launcher that gathers its ranks' output labels
 * each line, or each piece of a line, with the rank or the host. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *text;      /* UTF-8, without its label and outer spaces */
    guint number;    /* of the file's line that it starts on */
    bool is_unended; /* the file stops before its line break */
} CtStreamLine;

typedef struct {
    int rank;      /* or -1 */
    char *host;    /* or NULL */
    GArray *lines; /* of CtStreamLine; blank ones are left out */
} CtStatStream;

/* The ways to read a file, to be tried in this order until one gives counts. */
typedef enum {
    CT_LABELS_OPEN_MPI, /* "[1,0]<STREAM>:", with or without a time */
    CT_LABELS_HYDRA,    /* "[0] " */
    CT_LABELS_SLURM,    /* "0: ", and PALS's "host 0: " */
    CT_LABELS_HOST,     /* "node7: ", from pdsh and clush */
    CT_LABELS_TIME,     /* "2026-01-31T12:00:00.1Z ", from a CI system's log */
    CT_LABELS_NONE,
} CtLabelStyle;

/* The CtStatStream of each label in UTF-8 `text`, and one for what has none. NULL if the style is not
 * CT_LABELS_NONE and no line starts with such a label. */
GPtrArray *ct_stat_streams_split(const char *text, CtLabelStyle style);
