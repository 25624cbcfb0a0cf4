/* Numbers as users type and read them. The same in every locale. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* 1000000, 0xf4240, 1e6, 1M or 1,000,000. False for anything else, or a fraction. */
bool ct_parse_count(const char *text, uint64_t *count);

/* 2, 0.5, 2s, 500ms, 10m or 1h, from zero up to some years. */
bool ct_parse_seconds(const char *text, double *seconds);

typedef enum {
    CT_NUMBERS_SI,      /* 13.0G */
    CT_NUMBERS_SCI,     /* 1.30e10 */
    CT_NUMBERS_GROUPED, /* 13,000,000,000 */
    CT_NUMBERS_PLAIN,   /* 13000000000 */
} CtNumberStyle;

typedef struct {
    char text[48];
} CtNumberText;

/* NAN, a missing value, gives "-". The text is returned by value, to be used within the expression. */
CtNumberText ct_format_number(double value, CtNumberStyle style);

/* "0-3,8" as an ascending array of int. NULL if it is not such a list. */
GArray *ct_parse_ranges(const char *text);
