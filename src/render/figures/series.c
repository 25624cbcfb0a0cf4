#include "render/figures/series.h"

#define RISING "M-1 5L5-1M-1 1L1-1M3 5L5 3"
#define FALLING "M-1-1L5 5M3-1L5 1M-1 3L1 5"
#define LEVEL "M0 2H4"
#define UPRIGHT "M2 0V4"
#define CIRCLE "M-1 0A1 1 0 0 0 1 0A1 1 0 0 0-1 0Z"

/* A dark and a light one take turns. The hues avoid telling red from green. */
static const char *const colours[CT_SERIES_COUNT] = {
    "#0b5394", "#f2b134", "#b8480b", "#a6d8f5", "#086b55", "#f4e96b", "#7a3b7e",
    "#f3c1d9", "#3d3d3d", "#b9e2c8", "#6b4a1b", "#c9c6f2", "#2e6f8e", "#f7c9a3",
};

static const char *const hatches[CT_SERIES_COUNT] = {
    NULL,   NULL,    RISING, FALLING,        LEVEL,         UPRIGHT,       FALLING,
    RISING, UPRIGHT, LEVEL,  RISING FALLING, LEVEL UPRIGHT, LEVEL UPRIGHT, RISING FALLING,
};

/* An odd number, so that each comes once dark and once light. */
static const char *const markers[] = {
    CIRCLE,
    "M-.9-.9H.9V.9H-.9Z",
    "M0-1.25L1.15 .8H-1.15Z",
    "M0-1.25L1.25 0L0 1.25L-1.25 0Z",
    "M0 1.25L1.15-.8H-1.15Z",
    "M-.4-1.2H.4V-.4H1.2V.4H.4V1.2H-.4V.4H-1.2V-.4H-.4Z",
    "M1.25 0L-.8 1.15V-1.15Z",
};

static const char *const dashes[CT_SERIES_COUNT] = {
    NULL,  "4 1.5", "1 1.2",   "5 1.2 1 1.2", "8 2",     "2 2",      "5 1 1 1 1 1",
    "1 3", "4 4",   "8 1 3 1", "1 1 1 4",     "3 1 3 4", "10 1 1 1", "2 5",
};

CtSeriesLook ct_series_look(int series)
{
    if (series >= CT_SERIES_REST)
        return (CtSeriesLook){"#eeeeee", .marker = CIRCLE, .ink = "#999999"};
    return (CtSeriesLook){
        .colour = colours[series],
        .is_dark = series % 2 == 0,
        .hatch = hatches[series],
        .marker = markers[series % G_N_ELEMENTS(markers)],
        .ink = colours[2 * series % CT_SERIES_COUNT],
        .dashes = dashes[series],
    };
}
