/* How the series of a figure look. Any two differ in tone or hatching, in marker and in dashes, so they stay
 * apart in grey and to the colour-blind. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    CT_SERIES_COUNT = 14,
    CT_SERIES_REST = CT_SERIES_COUNT, /* pale grey, for whatever has no series of its own */
    CT_HATCH_TILE = 4,                /* points */
};

typedef struct {
    const char *colour;
    bool is_dark;       /* so its hatching is white */
    const char *hatch;  /* a path across a tile, or NULL */
    const char *marker; /* a path around the origin, of radius 1 */
    const char *ink;    /* for a line, which must be dark */
    const char *dashes;
} CtSeriesLook;

/* Any number past the last series gives the rest. */
CtSeriesLook ct_series_look(int series);
