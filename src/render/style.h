/* How the user wants a table shown. */
#pragma once

#include "base/number.h"

typedef enum {
    CT_FORMAT_TEXT,
    CT_FORMAT_CSV,
    CT_FORMAT_JSON,
    CT_FORMAT_MARKDOWN,
    CT_FORMAT_LATEX,
    CT_FORMAT_SVG,
} CtFormat;

typedef enum {
    CT_SHOW_EVENTS,
    CT_SHOW_SAMPLES,
    CT_SHOW_PERCENT,
    CT_SHOW_BAR,
} CtShow;

typedef enum {
    CT_ALIGN_RIGHT, /* never shortened */
    CT_ALIGN_LEFT,  /* may lose its end */
    CT_ALIGN_PATH,  /* left-aligned, and may lose its start */
} CtAlign;

typedef struct {
    CtFormat format;
    CtShow show;
    CtNumberStyle numbers;
    uint64_t top;     /* the most rows to show; 0 means all */
    bool top_was_set; /* by the user, so CSV and JSON obey it too */
    bool unfolds;     /* a tree in text keeps its kernel frames and its smallest rows */
    unsigned width;   /* of the terminal; 0 if there is none, and nothing is cut to fit */
    bool colour;
    bool no_headings;      /* for CSV rows that continue an earlier table */
    unsigned figure_width; /* millimetres */
    const char *selection; /* the filters as they were typed, for a figure's caption; or NULL */
} CtStyle;

static inline bool ct_style_is_markup(const CtStyle *style)
{
    return style->format == CT_FORMAT_MARKDOWN || style->format == CT_FORMAT_LATEX;
}

/* Whether it shows the rows and rounded numbers that text does. */
static inline bool ct_style_is_for_people(const CtStyle *style)
{
    return style->format == CT_FORMAT_TEXT || ct_style_is_markup(style);
}
