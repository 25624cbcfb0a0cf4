/* One line of `perf stat` output that holds a count, in any of its three formats. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    CT_STAT_TEXT,
    CT_STAT_SEPARATED, /* -x */
    CT_STAT_JSON,
} CtStatFormat;

/* The strings are never NULL. */
typedef struct {
    CtStatFormat format;
    const char *separator; /* of -x */
    double time;           /* in seconds, of the end of its interval; NAN without -I */
    const char *place;     /* "S0", "S0-D0-C1", "CPU3", "N0", "model-4711" or "" */
    long double value;     /* NAN if it was not counted or not supported */
    bool is_unsupported;
    const char *unit;
    const char *event;
    double coverage; /* from 0 to 1 */
    bool is_certain; /* another program would hardly print it, as it might "100 iterations" */
} CtStatLine;

typedef struct CtStatParser CtStatParser;

CtStatParser *ct_stat_parser_new(void);
void ct_stat_parser_free(CtStatParser *parser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtStatParser, ct_stat_parser_free)

/* `text` is UTF-8 without outer spaces. False if it is no such line. The strings last until the next call. */
bool ct_stat_parse_line(CtStatParser *parser, const char *text, CtStatLine *line);

/* What the rest of the file says about a line. */
typedef struct {
    const char *separator;   /* of the file's -x rows, or "" */
    bool has_text_intervals; /* the file has text from -I */
    bool expects_text;       /* the line is under perf's heading, or the file is text that has none */
    bool follows_a_count;    /* or the heading */
} CtStatContext;

/* For a line that did not parse: whether it is perf's and holds a count, or is the program's own output. */
bool ct_stat_looks_like_a_count(const CtStatParser *parser, const char *text, const CtStatContext *context);

/* Reads "1,5 seconds time elapsed". */
bool ct_stat_parse_elapsed(const CtStatParser *parser, const char *text, double *seconds);
