/* A roofline as a figure. */
#pragma once

#include <stdio.h>

#include "analysis/roofline/roofline.h"
#include "render/style.h"

/* Fails, with nothing written, if no row did any FLOPs. */
bool ct_figure_roofline(const CtRoofline *roofline, const CtStyle *style, FILE *out, GError **error);
