/* A pair of axes in a figure, with their ticks and labels. */
#pragma once

#include "render/figures/svg.h"

typedef struct {
    double low, high; /* both above 0 if it is logarithmic */
    bool is_log;
    const char *label; /* with the unit. Without one, the horizontal axis has no numbers either */
} CtScale;

typedef struct {
    CtSvgBox box; /* inside the axes */
    CtScale x, y;
} CtPlot;

/* Widens a scale to round ends, or to whole powers of ten. */
CtScale ct_scale_rounded(CtScale scale);

/* Takes room for a plot that is `height` high inside its axes, and draws them. */
CtPlot ct_plot_add(CtSvg *svg, double height, CtScale x, CtScale y);

/* Draws a horizontal axis alone, along the bottom of `box`, and takes the room below for its words. */
void ct_plot_add_x_axis(CtSvg *svg, CtSvgBox box, CtScale x);

/* Where values lie in the figure. Nothing is clipped. */
CtSvgPoint ct_plot_point(const CtPlot *plot, double x, double y);
