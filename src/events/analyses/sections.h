/* The outline of an analysis's file: [sections] of "KEY WORDS = VALUE" lines, in which keys may repeat and
 * order matters. A section with lines such as "each N = 1 2" is given once for each value of $N. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    unsigned number;
    char *key;   /* the first word before the '=' */
    char *words; /* the others, or "" */
    char *value;
} CtIniLine;

typedef struct {
    unsigned number;
    char *name;
    GPtrArray *lines; /* of CtIniLine */
} CtIniSection;

/* An array that owns its CtIniSection pointers. An error starts with "line N: ". */
GPtrArray *ct_sections_parse(const char *text, GError **error);

/* Sets such an error, and returns false. */
bool ct_fail_at_line(GError **error, unsigned number, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Splits at any run of spaces. */
GStrv ct_split_words(const char *text);
