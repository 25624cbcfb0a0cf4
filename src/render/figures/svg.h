/* A figure for a paper, in SVG. Lengths are points, from the top left. It is laid out from the top down, and
 * is as high as what was taken. Any text is safe to pass. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/figures/lettering.h"
#include "render/figures/series.h"
#include "render/style.h"

enum {
    CT_SVG_LINE_HEIGHT = 9,
};

typedef struct {
    double x, y;
} CtSvgPoint;

typedef struct {
    double x, y, width, height;
} CtSvgBox;

typedef enum {
    CT_ANCHOR_START,
    CT_ANCHOR_MIDDLE,
    CT_ANCHOR_END,
} CtAnchor;

typedef struct {
    CtAnchor anchor;
    double angle; /* degrees, anticlockwise */
    double room;  /* wider text loses its middle; 0 for no limit */
    bool is_bold;
} CtSvgFont;

typedef struct {
    const char *colour; /* NULL is black */
    double width;       /* 0 is a thin line */
    const char *dashes; /* as "3 2", or NULL */
} CtSvgPen;

typedef enum {
    CT_SYMBOL_FILL,
    CT_SYMBOL_MARKER,
    CT_SYMBOL_LINE,
} CtLegendSymbol;

typedef struct {
    const char *name;
    int series;
    const char *colour; /* a plain fill instead of the series' own, or NULL */
} CtLegendEntry;

typedef struct CtSvg CtSvg;

/* As wide as the style says, with the title at its top. */
CtSvg *ct_svg_new(const char *title, const CtStyle *style);
void ct_svg_free(CtSvg *svg);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtSvg, ct_svg_free)

/* The next band across the figure, between its margins. */
CtSvgBox ct_svg_take(CtSvg *svg, double height);

/* `at` is on the baseline. */
void ct_svg_text(CtSvg *svg, CtSvgPoint at, CtSvgFont font, const char *text);

void ct_svg_line(CtSvg *svg, CtSvgPoint from, CtSvgPoint to, CtSvgPen pen);

/* A point that is not finite leaves a gap. */
void ct_svg_polyline(CtSvg *svg, const CtSvgPoint *points, size_t count, CtSvgPen pen);
CtSvgPen ct_svg_series_pen(int series);

/* `tip` shows under the pointer, and may be NULL. */
void ct_svg_polygon(CtSvg *svg, const CtSvgPoint *points, size_t count, int series, const char *tip);
void ct_svg_rect(CtSvg *svg, CtSvgBox box, int series, const char *tip);
void ct_svg_plain_rect(CtSvg *svg, CtSvgBox box, const char *colour, const char *tip);
void ct_svg_marker(CtSvg *svg, CtSvgPoint centre, double radius, int series, const char *tip);

/* These take the room that they need. */
void ct_svg_legend(CtSvg *svg, CtLegendSymbol symbol, const CtLegendEntry *entries, size_t count);
void ct_svg_paragraph(CtSvg *svg, const char *text);

/* Ends with a caption: `explanation`, what was measured, and why that is not the whole program if it is not.
 * The table's notes go in the description, which is not drawn. */
void ct_svg_write(CtSvg *svg, const CtTable *table, const char *explanation, FILE *out);
