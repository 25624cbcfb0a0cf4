/* How the user wants a table shown. */
#pragma once

#include "base/number.h"

typedef enum {
    CT_FORMAT_TEXT,
    CT_FORMAT_CSV,
    CT_FORMAT_JSON,
} CtFormat;

typedef enum {
    CT_SHOW_EVENTS,
    CT_SHOW_SAMPLES,
    CT_SHOW_PERCENT,
    CT_SHOW_BAR,
} CtShow;

typedef struct {
    CtFormat format;
    CtShow show;
    CtNumberStyle numbers;
    uint64_t top;     /* the most rows to show; 0 means all */
    bool top_was_set; /* by the user, so CSV and JSON obey it too */
    bool unfolds;     /* a tree in text keeps its kernel frames and its smallest rows */
    unsigned width;   /* of the terminal; 0 if there is none, and nothing is cut to fit */
    bool colour;
    bool no_headings; /* for CSV rows that continue an earlier table */
} CtStyle;
